"""`completion`: a script for each shell, made from the commands themselves."""

from collections.abc import Callable, Iterable, Mapping
from shlex import quote
from typing import Annotated, NamedTuple

from boulder.commands.command import COMMANDS, COMMON, Call, Command, Option, command
from boulder.commands.report import Report
from boulder.errors import wrong_usage


@command("completion", safe=True)
def completion(call: Call, shell: Annotated[str, "SHELL", "bash, zsh or fish."]) -> Report:
    """Print a script that completes commands and flags."""

    if shell.lower() not in SHELLS:
        raise wrong_usage("completion takes bash, zsh or fish.")
    script = SHELLS[shell.lower()](menus_of(COMMANDS))
    return Report({"shell": shell.lower(), "script": script}).block(script, indent="")


_HELP = Option("help", "switch", "", "List the flags.")
_VERSION = Option("version", "switch", "", "Print the version.")

_BASH = """\
_boulder() {
    local word=${COMP_WORDS[COMP_CWORD]} name= words= flags= valued= i
    for ((i = 1; i < COMP_CWORD; i++)); do
        case ${COMP_WORDS[i]} in
        --cwd | =) [[ ${COMP_WORDS[i + 1]} == = ]] || ((i++)) ;;
        -*) ;;
        *) case $name in %(groups)s) name=${name:+$name }${COMP_WORDS[i]} ;; esac ;;
        esac
    done
    case $name in
%(menus)s
    esac
    COMPREPLY=()
    [[ " $valued = " == *" ${COMP_WORDS[COMP_CWORD - 1]} "* ]] && return
    [[ $word == -* ]] && words=$flags
    COMPREPLY=($(compgen -W "$words" -- "$word"))
}
complete -o default -F _boulder boulder
"""
_ZSH = """\
#compdef boulder
_boulder() {
    local name= i
    local -a offered flags valued
    for ((i = 2; i < CURRENT; i++)); do
        case $words[i] in
        --cwd) ((i++)) ;;
        -*) ;;
        *) case $name in %(groups)s) name=${name:+$name }$words[i] ;; esac ;;
        esac
    done
    case $name in
%(menus)s
    esac
    if (( ${valued[(Ie)$words[CURRENT-1]]} )); then
        _files
    elif [[ $PREFIX == -* ]]; then
        _describe flag flags
    elif (( $#offered )); then
        _describe command offered
    else
        _files
    fi
}
if [[ $funcstack[1] == _boulder ]]; then _boulder "$@"; else compdef _boulder boulder; fi
"""
_FISH = """\
function __boulder_at
    set -l name ''
    set -l before ''
    for word in (commandline -opc)[2..-1]
        if test "$before" != --cwd; and not string match -q -- '-*' $word
            contains -- "$name" %(groups)s; and set name (string trim -- "$name $word")
        end
        set before $word
    end
    test "$name" = "$argv[1]"
end
complete -c boulder -e
%(menus)s
"""


class Menu(NamedTuple):
    """What may follow `name`: `words` with their descriptions, and flags."""

    name: str
    words: dict[str, str]
    options: list[Option]

    @property
    def valued(self) -> list[str]:
        return [option.flag for option in self.options if option.value]


def menus_of(commands: Mapping[str, Command]) -> list[Menu]:
    menus = {"": Menu("", {}, [*COMMON, _HELP, _VERSION])}
    for name, task in commands.items():
        group, _, word = name.rpartition(" ")
        if group not in menus:
            menus[group] = Menu(group, {}, [*COMMON, _HELP])
            menus[""].words[group] = f"The {group} commands."
        menus[group].words[word] = task.summary
        flags = [option for option in task.options if not option.positional]
        menus[name] = Menu(name, {}, [*flags, _HELP])
    menus["completion"].words.update({shell: f"A script for {shell}." for shell in SHELLS})
    return list(menus.values())


def bash(menus: list[Menu]) -> str:
    def case(menu: Menu) -> str:
        flags = [option.flag for option in menu.options]
        lists = {"words": list(menu.words), "flags": flags, "valued": menu.valued}
        settings = " ".join(f"{name}={quote(' '.join(items))}" for name, items in lists.items())
        return f"    {quote(menu.name)}) {settings} ;;"

    return _BASH % {"groups": " | ".join(_groups(menus)), "menus": "\n".join(map(case, menus))}


def zsh(menus: list[Menu]) -> str:
    def array(items: Iterable[str]) -> str:
        return f"({' '.join(map(quote, items))})"

    def case(menu: Menu) -> str:
        offered = array(f"{word}:{text}" for word, text in menu.words.items())
        flags = array(f"{option.flag}:{option.help}" for option in menu.options)
        settings = f"offered={offered} flags={flags} valued={array(menu.valued)}"
        return f"    {quote(menu.name)}) {settings} ;;"

    return _ZSH % {"groups": " | ".join(_groups(menus)), "menus": "\n".join(map(case, menus))}


def fish(menus: list[Menu]) -> str:
    lines = []
    for menu in menus:
        start = f'complete -c boulder -n "__boulder_at {quote(menu.name)}"'
        lines += [f"{start} -f -a {word} -d {quote(text)}" for word, text in menu.words.items()]
        for option in menu.options:
            takes_value = " -r" * bool(option.value)
            lines.append(f"{start} -l {option.flag[2:]}{takes_value} -d {quote(option.help)}")
    return _FISH % {"groups": " ".join(_groups(menus)), "menus": "\n".join(lines)}


def _groups(menus: list[Menu]) -> list[str]:
    """The names that another word goes on from."""
    return [quote(menu.name) for menu in menus if menu.words]


SHELLS: dict[str, Callable[[list[Menu]], str]] = {"bash": bash, "zsh": zsh, "fish": fish}
