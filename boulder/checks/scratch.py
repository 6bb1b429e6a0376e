"""The folder through which Boulder and the probes in one check talk, and the check's variables."""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from boulder.checks.commands import programs_of
from boulder.checks.inheritance import SNAPSHOT_VARIABLES
from boulder.checks.outcomes import Ask
from boulder.config.project import Check

_PROBES = Path(__file__).with_name("probes")
# Each is given as a variable, and names a folder in which processes list the files they load.
_LOADS = ("python-loads", "node-loads")
_SEPARATORS = {"PATH": os.pathsep, "PYTHONPATH": os.pathsep, "NODE_OPTIONS": " "}
# A shim leaves PATH before it starts the real program, so version managers' shims cannot loop.
_SHIM = """\
#!/bin/sh
shims={folder}
PATH=:$PATH:
while :; do
  case $PATH in *":$shims:"*) PATH=${{PATH%%":$shims:"*}}:${{PATH#*":$shims:"}};; *) break;; esac
done
PATH=${{PATH#:}}; PATH=${{PATH%:}}
{body}
exec {program} "$@"
"""


class Scratch:
    """Runners add to it before the check starts, and read from it afterwards."""

    def __init__(
        self, folder: Path, root: Path, check: Check, ask: Ask, env: Mapping[str, str]
    ) -> None:
        self.folder, self.root = folder.resolve(), root.resolve()
        self.disk = self.root  # where Boulder finds the files that the check sees at the root
        self.check, self.ask = check, ask
        self.programs = programs_of(check.command)
        self.env = dict(env)
        self.settings: dict[str, Any] = {
            "root": str(self.root),
            "files": [str(self.root / file) for file in ask.files],
            "measure": [str(self.root / file) for file in ask.measure],
            "tests": ask.tests_by_scope,
            "is_narrowed": bool(ask.files or ask.tests),
            "keep_going": ask.keep_going,
            "stop_at_first_failure": ask.stop_at_first_failure,
            "snapshot_variables": f"^(?:{SNAPSHOT_VARIABLES})$",
            "busy": "_" + self.folder.name.upper().replace("-", "_"),
        }
        self.probes = self.folder / "probes"
        shutil.copytree(_PROBES, self.probes, ignore=shutil.ignore_patterns("__pycache__"))
        self.probes.chmod(0o700)  # Boulder may be installed read-only
        for name in ("reports", "lines", "running"):
            (self.folder / name).mkdir()

    def add_variables(self, variables: Mapping[str, str]) -> None:
        """A list such as PYTHONPATH gains the value at its front. Any other variable is set."""
        for name, value in variables.items():
            if name not in _SEPARATORS or (name == "PATH" and value.endswith(self.env["PATH"])):
                self.env[name] = value
            elif value:
                self.env[name] = _SEPARATORS[name].join(filter(None, [value, self.env.get(name)]))

    def add_shims(self, group: str, programs: Sequence[str], body: str) -> None:
        """Run the shell lines `body` whenever the check starts one of these programs by name."""
        folder = self.folder / f"{group}-shims"
        present = [name for name in programs if shutil.which(name, path=self.env["PATH"])]
        if not present:
            return
        folder.mkdir()
        for name in present:
            text = _SHIM.format(folder=shlex.quote(str(folder)), body=body, program=name)
            (folder / name).write_bytes(os.fsencode(text))
            (folder / name).chmod(0o700)
        self.add_variables({"PATH": str(folder)})

    def add_stand_in(self, program: str, subcommands: Sequence[str], probe: str) -> None:
        """Run the probe in place of the program, when it is given one of these words."""
        code = f"import sys; sys.path[:0] = [{str(self.folder)!a}]; import probes.{probe} as p"
        start = shlex.join([sys.executable, "-IS", "-c", f"{code}; sys.exit(p.main())"])
        words = "|".join(subcommands)
        body = f'for word; do case $word in {words}) exec {start} "$@";; esac; done'
        self.add_shims(program, [program], body)

    def publish_settings(self) -> None:
        (self.folder / "ask.json").write_text(json.dumps(self.settings))
        # As links, since a task runner may keep a variable from what it starts.
        for name in _LOADS:
            if folder := self.env.pop(name, None):
                (self.folder / name).symlink_to(folder)

    def answers(self, kind: str, source: str) -> list[list[dict[str, Any]]]:
        """The entries of each file that one probe wrote, oldest first."""
        files = [_entries(path) for path in sorted((self.folder / kind).glob(f"{source}@*"))]
        return [entries for entries in files if entries]

    def from_root(self, path: str | None) -> str | None:
        """None for a path outside the repo."""
        if not path:
            return None
        for candidate in (os.path.normpath(path), os.path.realpath(path)):
            if Path(candidate).is_relative_to(self.root):
                return Path(candidate).relative_to(self.root).as_posix()
        return None


def restoring(name: str, ours: str) -> str:
    """Shell lines that put Boulder's part back in a list of values that the check overwrote."""
    ours = shlex.quote(ours)
    restore = f'export {name}={ours}"${{{name}:+{_SEPARATORS[name]}${name}}}"'
    return f'case "${name}" in {ours}*) ;; *) {restore};; esac'


def _entries(path: Path) -> list[dict[str, Any]]:
    entries = []
    for line in path.read_bytes().splitlines():
        try:
            entries.append(json.loads(line))
        except ValueError:  # torn by a crash
            break
    return entries
