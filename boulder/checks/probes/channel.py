"""What Boulder asked of a probe, and how the probe answers. channel.cjs is its twin."""

from __future__ import annotations

import json
import os
import re
import sys
import time
from contextlib import suppress
from functools import lru_cache
from typing import Any

FOLDER = os.path.dirname(sys.modules[str(__package__)].__path__[0])
with open(os.path.join(FOLDER, "options.json"), encoding="utf-8") as _file:
    OPTIONS = json.load(_file)
_DETAIL_SIZE = 8000
_RUNNING = os.path.join(FOLDER, "running")  # a file for each process that is running tests
_PARAMETERS = re.compile(r"$|::|[\[@]")
_ROW_NUMBER = re.compile(r"_\d+(?:_|$)")


def is_nested() -> bool:
    """Return whether a test started this runner. Its results are that test's business."""
    if OPTIONS["busy"] in os.environ:
        return True
    # The test may have cleared the environment.
    running = os.listdir(_RUNNING)
    return bool(running) and any(pid in running for pid in _this_process_and_its_ancestors())


def _this_process_and_its_ancestors() -> list[str]:
    """Return their ids. Without /proc, as on macOS, only the parent is known."""
    pids = [str(os.getpid()), str(os.getppid())]
    while True:
        try:
            with open(f"/proc/{pids[-1]}/stat", "rb") as stat:
                pids.append(stat.read().rpartition(b")")[2].split()[1].decode())
        except (OSError, IndexError):
            return pids


def is_wanted(path: str) -> bool:
    path = os.path.realpath(path)
    is_among_files = not OPTIONS["files"] or path in OPTIONS["files"]
    return is_among_files and (not OPTIONS["tests"] or bool(tests_asked_in(path)))


def tests_asked_in(path: str) -> list[str]:
    """Return the rest of each asked id that starts with this file."""
    return list(OPTIONS["tests"].get(_from_root(path), ()))


def is_test_wanted(path: str, titles: list[str]) -> bool:
    """Return whether a Python test was asked for, with any parameters."""
    if not (OPTIONS["tests"] and titles and is_wanted(path)):
        return is_wanted(path)
    name = "::".join(titles)
    rests = [name[len(test) :] for test in tests_asked_in(path) if name.startswith(test)]
    if name in rests or any(map(_PARAMETERS.match, rests)):
        return True
    if not any(map(_ROW_NUMBER.match, rests)):
        return False
    with open(path, "rb") as source:  # or is it a function of its own?
        return f"def {titles[-1]}(".encode() not in source.read()


def is_presumed(path: str, titles: list[str]) -> bool:
    """Return whether a Python test need only be found, and not run."""
    return (
        bool(OPTIONS["presumed"]) and "::".join([_from_root(path), *titles]) in OPTIONS["presumed"]
    )


@lru_cache(maxsize=1)
def _from_root(path: str) -> str:
    return os.path.relpath(os.path.realpath(path), OPTIONS["root"])


def _new_file(folder: str, source: str) -> int:
    """Return a descriptor and no file object, since tests replace `open` and fake files."""
    name = f"{source}@{time.time():.6f}-{os.getpid()}-{os.urandom(4).hex()}"
    return os.open(os.path.join(FOLDER, folder, name), os.O_WRONLY | os.O_CREAT | os.O_APPEND)


def write_lines(source: str, **found: Any) -> None:
    """Write the lines that `ran` and were `missed` by file, or why they are `unknown`."""
    descriptor = _new_file("lines", source)
    os.write(descriptor, json.dumps(found).encode())
    os.close(descriptor)


class ReportWriter:
    """One run of a runner, written a line at a time so that a crash leaves what came before."""

    def __init__(self, runner: str) -> None:
        self._descriptor = _new_file("reports", runner)
        self._write, self._encode = os.write, json.JSONEncoder().encode
        self._add(folder=os.getcwd())
        os.environ[OPTIONS["busy"]] = "1"
        self._mark, self._unlink = os.path.join(_RUNNING, str(os.getpid())), os.unlink
        os.close(os.open(self._mark, os.O_WRONLY | os.O_CREAT))

    def case(
        self, file: str | None, titles: list[str], status: str, detail: str = "", **more: Any
    ) -> None:
        if len(detail) > _DETAIL_SIZE:
            detail = f"{detail[: _DETAIL_SIZE // 2]}\n...\n{detail[-_DETAIL_SIZE // 2 :]}"
        self._add(file=file, titles=titles, status=status, detail=detail, **more)

    def load_error(self, file: str | None, detail: str, **more: Any) -> None:
        self.case(file, [], "failed", detail, is_load_error=True, **more)

    def end(self, is_complete: bool, problem: str | None = None) -> None:
        self._add(is_complete=is_complete, problem=problem)
        os.close(self._descriptor)
        os.environ.pop(OPTIONS["busy"], None)
        with suppress(FileNotFoundError):
            self._unlink(self._mark)

    def _add(self, **entry: Any) -> None:
        self._write(self._descriptor, (self._encode(entry) + "\n").encode())


if OPTIONS["keep_going"] and not is_nested():
    for _name in filter(re.compile(OPTIONS["snapshot_variables"]).match, list(os.environ)):
        del os.environ[_name]
