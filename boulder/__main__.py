"""`python -m boulder`."""

from boulder.cli import main

raise SystemExit(main())
