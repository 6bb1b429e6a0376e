"""`completion`: a script for each shell, made from the commands themselves."""

from typing import Annotated

from boulder.commands.command import COMMANDS, Call, command
from boulder.console.report import Report
from boulder.errors import wrong_usage


@command("completion", safe=True)
def completion(call: Call, shell: Annotated[str, "SHELL", "bash, zsh or fish."]) -> Report:
    """Print a script that completes commands and flags."""
    from boulder.commands.shells import SHELLS, menus_of

    if shell.lower() not in SHELLS:
        raise wrong_usage("completion takes bash, zsh or fish.")
    script = SHELLS[shell.lower()](menus_of(COMMANDS))
    return Report({"shell": shell.lower(), "script": script}).block(script, indent="")
