"""The `completion` command. Each script asks `boulder --complete WORDS` for `word:help` lines."""

from typing import Annotated

from boulder.commands.command import Call, command
from boulder.commands.report import Report
from boulder.errors import wrong_usage

_BASH = r"""
_boulder() {
    COMPREPLY=($(command boulder --complete "${COMP_WORDS[@]:1:COMP_CWORD}" | cut -d: -f1))
}
complete -o default -F _boulder boulder
"""
_ZSH = r"""
#compdef boulder
_boulder() {
    local -a offered=(${(f)"$(command boulder --complete "${(@)words[2,CURRENT]}")"})
    if (( $#offered )); then _describe word offered; else _files; fi
}
if [[ $funcstack[1] == _boulder ]]; then _boulder "$@"; else compdef _boulder boulder; fi
"""
_FISH = r"""
function __boulder_offers
    set -l typed (commandline -ct)
    command boulder --complete (commandline -opc)[2..-1] "$typed" | string replace : \t
    or __fish_complete_path "$typed"
end
complete -c boulder -e
complete -c boulder -f -a '(__boulder_offers)'
"""
_SCRIPTS = {"bash": _BASH, "zsh": _ZSH, "fish": _FISH}


@command("completion", safe=True)
def completion(call: Call, shell: Annotated[str, "bash|zsh|fish", "Your shell."]) -> Report:
    """Print a script that completes commands and flags."""
    if shell.lower() not in _SCRIPTS:
        raise wrong_usage("completion takes bash, zsh or fish.")
    script = _SCRIPTS[shell.lower()].lstrip()
    return Report({"shell": shell.lower(), "script": script}).block(script, indent="")
