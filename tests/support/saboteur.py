"""Runs one Boulder command again and again, failing at its first write, its second, and so on.

Usage: saboteur.py kill|full COPIES ARGS... Each attempt is a fork that works in a fresh copy of
the current folder, which holds `work` and `home`. It prints one JSON line for each attempt.
"""

import builtins
import errno
import io
import json
import os
import pkgutil
import shutil
import signal
import sys
from importlib import import_module
from itertools import count
from pathlib import Path

import boulder
from boulder.commands.argv import run_argv
from boulder.redaction import kingfisher


def sabotage(how, countdown, scene, note):
    """A file that is opened is made or emptied before the fault, as on a real disk."""

    def strike(path):
        nonlocal countdown
        if isinstance(path, int) or Path(os.fsdecode(path)).absolute().is_relative_to(scene):
            countdown -= 1
            # A disk that is full stays full.
            if countdown <= 0:
                os.write(note, b"x")
                if how == "kill":
                    os.kill(os.getpid(), signal.SIGKILL)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def before(function, position):
        def wrapper(*args, **options):
            strike(args[position])
            return function(*args, **options)

        return wrapper

    def opening(file, mode="r", *args, real=io.open, **options):
        opened = real(file, mode, *args, **options)
        if set(mode) & set("wax") and (not isinstance(file, int) or os.path.isfile(file)):
            strike(file)
        return opened

    def making(path, *args, real=os.mkdir, **options):
        if not os.path.exists(path):
            strike(path)
        return real(path, *args, **options)

    builtins.open = io.open = opening
    os.mkdir, os.link = making, before(os.link, 1)
    if how == "kill":  # these need no space
        os.replace, os.unlink = before(os.replace, 1), before(os.unlink, 0)


def attempt(how, number, scene, argv):
    shutil.copytree(".", scene, symlinks=True)
    read_note, note = os.pipe()
    with (scene / "stderr").open("w+") as stderr:
        if (child := os.fork()) == 0:
            os.chdir(scene / "work")
            os.environ["BOULDER_HOME"] = str(scene / "home")
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            os.dup2(stderr.fileno(), 2)
            sabotage(how, number, scene, note)
            os._exit(run_argv(argv))
        os.close(note)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    with open(read_note, "rb") as struck:
        return {"scene": str(scene), "code": code, "struck": bool(struck.read(1))}


def main(how, copies, *argv):
    # Loaded once here, so that each fork is quick.
    for module in pkgutil.walk_packages(boulder.__path__, "boulder."):
        # The probes run only inside a check.
        if not module.name.startswith(("boulder.__main__", "boulder.checks.probes.")):
            import_module(module.name)
    kingfisher.load()
    for number in count(1):
        outcome = attempt(how, number, Path(copies, str(number)), argv)
        print(json.dumps(outcome), flush=True)
        if not outcome["struck"]:
            return


if __name__ == "__main__":
    main(*sys.argv[1:])
