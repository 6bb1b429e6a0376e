"""Stands in for `go test`: runs it with `-json`, reports each test, and prints what it would."""

import os
import re
import subprocess
import sys
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

from .channel import ASK, SCRATCH, ReportWriter, is_nested, write_lines
from .go_events import Listener

_SWITCHES = {
    *("a", "n", "x", "v", "c", "i", "h", "help", "race", "msan", "asan", "cover", "work", "json"),
    *("trimpath", "linkshared", "modcacherw", "buildvcs", "short", "failfast", "benchmem"),
    *("fullpath", "artifacts"),
}
_UPDATES_SNAPSHOTS = re.compile(r"(?i)update(?:[-_]?(?:snap|golden)\w*)?")
_RUNS_NO_TEST = {"c", "n", "list", "h", "help"}
_BLOCK = re.compile(r"(?m)^(.+)/([^/]+):(\d+)\.\d+,(\d+)\.\d+ [1-9]\d* (\d+)$")


class GoCommand:
    """`go [-C DIR] test [flags] [packages] [flags and the test binary's words]`, taken apart."""

    def __init__(self, words: list[str]) -> None:
        self.before: list[list[str]] = []
        self.packages: list[str] = []
        self.subcommand = ""
        while words and words[0] not in ("-args", "--args", "--"):
            if words[0].startswith("-") and self.packages:
                break
            words = words[self._take(words) :]
        self.after = words

    def value(self, name: str) -> str | None:
        """That of a flag; for a switch, any text."""
        words = [*(word for flag in self.before for word in flag), *self.after, ""]
        for word, following in pairwise(words):
            if _flag_name(word) == name:
                return word.partition("=")[2] or following
        return None

    def rewritten(self, packages: list[str], added: list[str], dropped: set[str]) -> list[str]:
        before = [word for flag in self.before if _flag_name(flag[0]) != "C" for word in flag]
        kept, words = [], iter([*before, *packages, *self.after])
        for word in words:
            if _flag_name(word) not in dropped:
                kept.append(word)
            elif _takes_next(word):
                next(words, None)
        return ["go", "test", *added, *kept]

    def _take(self, words: list[str]) -> int:
        if words[0].startswith("-"):
            self.before.append(words[: 1 + _takes_next(words[0])])
            return len(self.before[-1])
        if self.subcommand:
            self.packages.append(words[0])
        self.subcommand = self.subcommand or words[0]
        return 1


def _flag_name(word: str) -> str | None:
    if not word.startswith("-"):
        return None
    return word.lstrip("-").partition("=")[0].removeprefix("test.")


def _takes_next(flag: str) -> bool:
    return "=" not in flag and _flag_name(flag) not in _SWITCHES and not _updates_snapshots(flag)


def _updates_snapshots(word: str) -> bool:
    return bool(_UPDATES_SNAPSHOTS.fullmatch(_flag_name(word) or ""))


def main() -> int:
    words = [word for word in sys.argv[1:] if not (ASK["keep_going"] and _updates_snapshots(word))]
    command = GoCommand(words)
    if command.subcommand != "test" or is_nested():
        os.execvp("go", ["go", *sys.argv[1:]])
    if any(command.value(flag) is not None for flag in _RUNS_NO_TEST):
        ReportWriter("go").end(is_complete=True)
        os.execvp("go", ["go", *sys.argv[1:]])
    os.chdir(command.value("C") or ".")
    report = ReportWriter("go")
    folders = _folders(command, command.packages or ["."])
    packages = command.packages
    if ASK["is_narrowed"] and folders and not any(word.endswith(".go") for word in packages):
        packages = [name for name, folder in folders.items() if _is_wanted(name, folder)]
        if not packages:
            report.end(is_complete=True)
            return 0
    return _run(command, packages, Listener(report, folders, _style(command)))


def _run(command: GoCommand, packages: list[str], listener: Listener) -> int:
    added, dropped = ["-json", "-count=1"], {"json"}
    if ASK["keep_going"] or ASK["stop_at_first_failure"]:
        dropped.add("failfast")
    if ASK["stop_at_first_failure"]:
        added.append("-failfast")
    # A `-run` of the check's own comes later, and so overrules this one.
    names = [name for package in packages for name in ASK["tests"].get(package, ())]
    if names and all(names):
        added.append(f"-run=^({'|'.join(names)})$")
    measured = _measured_packages(command)
    profile = command.value("coverprofile") or os.path.join(SCRATCH, f"go-{os.getpid()}.cover")
    if measured:
        added += [f"-coverprofile={profile}", f"-coverpkg={','.join(measured)}"]
        dropped |= {"coverprofile", "coverpkg"}
    argv = command.rewritten(packages, added, dropped)
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as child:
        for line in child.stdout or ():
            listener.hear(line.decode(errors="replace"))
    listener.end()
    if measured and os.path.exists(profile):
        _record_lines(profile, measured)
    return child.returncode


def _style(command: GoCommand) -> str:
    return next((flag for flag in ("json", "v") if command.value(flag) is not None), "plain")


def _folders(command: GoCommand, patterns: list[str]) -> dict[str, str]:
    """The folder of each package, by its import path."""
    flags = [f"-{flag}={value}" for flag in ("tags", "mod") if (value := command.value(flag))]
    argv = ["go", "list", "-e", "-find", "-f", "{{.ImportPath}}\t{{.Dir}}", *flags, *patterns]
    listed = os.fsdecode(subprocess.run(argv, capture_output=True, check=False).stdout)
    pairs = [line.partition("\t") for line in listed.splitlines()]
    return {name: os.path.realpath(folder) for name, _, folder in pairs if folder}


def _is_wanted(package: str, folder: str) -> bool:
    if ASK["tests"] and package not in ASK["tests"]:
        return False
    return not ASK["files"] or any(
        os.path.dirname(file) == folder or file.startswith(f"{folder}/testdata/")
        for file in ASK["files"]
    )


def _measured_packages(command: GoCommand) -> dict[str, str]:
    folders = sorted({os.path.dirname(file) for file in ASK["measure"] if file.endswith(".go")})
    if not folders:
        return {}
    found = _folders(command, folders)
    return {name: folder for name, folder in found.items() if not name.startswith(("/", "."))}


def _record_lines(profile: str, measured: dict[str, str]) -> None:
    ran: dict[str, set[int]] = defaultdict(set)
    missed: dict[str, set[int]] = defaultdict(set)
    for package, name, first, last, count in _BLOCK.findall(Path(profile).read_text()):
        lines = ran if int(count) else missed
        lines[os.path.join(measured.get(package, ""), name)].update(
            range(int(first), int(last) + 1)
        )
    write_lines(
        "go",
        folders=list(measured.values()),
        ran={file: sorted(lines) for file, lines in ran.items()},
        missed={file: sorted(lines) for file, lines in missed.items()},
    )
