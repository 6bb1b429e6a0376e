"""Runs the command as `python -m boulder`."""

from boulder.cli import main

raise SystemExit(main())
