"""Runs as every Python in a check starts. It loads a probe once its runner is imported."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:  # importing these would slow every Python's start
    from typing import Any

# The sitecustomize sets these two.
HERE: str = globals().get("HERE", "")
PROBE_OF_MODULE: dict[str, str] = globals().get("PROBE_OF_MODULE", {})
FOLDER = os.path.dirname(HERE)
LOADS = os.path.join(FOLDER, "python-loads")


def load_probe(name: str, *imports: str) -> Any:
    """Load a probe as code with no file, or the project's own coverage would count it."""
    package = os.path.basename(FOLDER).replace("-", "_")  # a check's tests may run Boulder
    sys.modules.setdefault(package, type(sys)(package)).__path__ = [os.path.join(FOLDER, "probes")]
    for needed in (*imports, name):
        if f"{package}.{needed}" not in sys.modules:
            module = type(sys)(f"{package}.{needed}")
            module.__package__ = package
            with open(os.path.join(FOLDER, "probes", needed + ".py"), "rb") as source:
                exec(compile(source.read(), "<boulder>", "exec"), module.__dict__)
            sys.modules[module.__name__] = module
    return sys.modules[f"{package}.{name}"]


class ImportWatcher:
    def __init__(self) -> None:
        self._finding: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in PROBE_OF_MODULE or name in self._finding:
            return None
        from importlib.util import find_spec

        self._finding.add(name)
        try:
            spec: Any = find_spec(name)
        finally:
            self._finding.discard(name)
        if spec is not None:
            spec.loader = AttachingLoader(spec.loader, PROBE_OF_MODULE[name])
        return spec


class AttachingLoader:
    def __init__(self, loader: Any, probe: str) -> None:
        self._loader, self._probe = loader, probe

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        self._loader.exec_module(module)
        if os.path.isdir(FOLDER):  # a daemon may outlive its check
            load_probe(self._probe, "channel", "python_failures").attach(module)
            if os.path.exists(os.path.join(FOLDER, "mutants")):
                load_probe("python_forks", "mutants")


def run_next_sitecustomize() -> None:
    sys.path[:] = [entry for entry in sys.path if entry != HERE]
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)


if HERE:
    sys.meta_path.insert(0, ImportWatcher())
    if os.path.exists(os.path.join(FOLDER, "mutants")):
        load_probe("python_switches").install(os.path.join(FOLDER, "mutants"))
    try:
        run_next_sitecustomize()
    finally:
        if os.path.exists(LOADS):
            load_probe("python_loads").start(LOADS)
        if os.path.exists(os.path.join(FOLDER, "measured")):
            load_probe("python_lines", "channel").start()
