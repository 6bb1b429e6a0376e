"""The nox session, which runs `boulder verify`."""

import sys
from contextlib import chdir, suppress
from pathlib import Path

import nox
import nox.registry

from boulder.errors import EXIT_INTERRUPTED


def register(name: str) -> None:
    _ignore_the_noxfiles_bytecode()
    if name in nox.registry.get():
        fix = 'Boulder\'s was left out. Give it another name: add_session("boulder-verify")'
        print(f'The noxfile has its own "{name}" session, so {fix}', file=sys.stderr)
        return
    # Not a default session: a check that runs a bare `nox` would start it again.
    nox.session(name=name, python=False, default=False)(_verify)


def _ignore_the_noxfiles_bytecode() -> None:
    """Have its folder ignore itself, so that a repo with no other Python needs no line for it."""
    if any(Path("__pycache__").glob("noxfile.*")):
        with suppress(OSError), open("__pycache__/.gitignore", "x") as file:
            file.write("*\n")


def _verify(session: nox.Session) -> None:
    """Run Boulder's checks and write the evidence. Its flags go after `--`."""
    from boulder.commands.argv import run_argv

    # nox has moved to the noxfile's folder, but typed paths mean where the user stands.
    here, stood = Path.cwd(), Path(session.invoked_from).resolve()
    with chdir(stood if stood.is_relative_to(here) else here):
        code = run_argv(["verify", *session.posargs])
    if code == EXIT_INTERRUPTED:
        raise KeyboardInterrupt
    if code:
        session.error(f"verify ended with exit code {code}")
