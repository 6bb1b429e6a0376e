"""Runs first in each Python of a copy's check: imports of the project go to the copy.

An install, editable or not, gives the work tree's code, so the base's tests would test the
change. This runs in the project's own Python, which may be old and has no Boulder, and it
imports little, since every process pays for that.
"""

from __future__ import annotations

import os
import site
import sys
from _thread import get_ident
from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Both are set by the module that Boulder writes for each copy, which then runs this text.
HERE: str = globals().get("HERE", "")
SETTINGS: dict[str, Any] = globals().get("SETTINGS", {})
# A build writes these, so an installed package may have them where its source does not.
GENERATED = ("_version", "version", "__version__", "__about__")

real_folders: dict[str, str] = {}
installs: dict[tuple[str, str], tuple[str | None, str]] = {}


def within(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)


def real(path: str) -> str:
    folder, name = os.path.split(os.path.abspath(path))
    if folder not in real_folders:
        real_folders[folder] = os.path.realpath(folder)
    path = os.path.join(real_folders[folder], name)
    return os.path.realpath(path) if os.path.islink(path) else path


def is_installed(path: str) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.split(os.sep))


def twin(path: str) -> str | None:
    """The copy's counterpart of a source path in the work tree. None for any other path."""
    path = real(path)
    work_tree: str = SETTINGS["work_tree"]
    if not within(path, work_tree) or is_installed(path[len(work_tree) :]):
        return None
    for folder in (SETTINGS["copy"], HERE, sys.base_prefix, *SETTINGS["shared"]):
        if within(path, folder) and not within(work_tree, folder):
            return None
    return str(SETTINGS["copy"]) + path[len(work_tree) :]


def source_folder(module: str, location: str) -> str | None:
    """Where the copy keeps a module that was found at `location`, if the project installed that.

    A name alone does not tell: the repo's `packaging/` folder is not the library.
    """
    top = module.partition(".")[0]
    if top not in SETTINGS["modules"] or not is_installed(location):
        return None
    packages = location[: location.rindex("-packages") + len("-packages")]
    if within(packages, SETTINGS["copy"]) and not is_installed(SETTINGS["copy"]):
        return None  # the check installed it just now, from the copy
    if (top, packages) not in installs:
        installs[top, packages] = find_install(top, packages)
    folder, record = installs[top, packages]
    # In a namespace package, the next file may be another project's.
    if record and f"\n{location[len(packages) + 1 :]}," not in f"\n{record}":
        return None
    return folder


def find_install(top: str, packages: str) -> tuple[str | None, str]:
    """The module's folder in the copy, and the list of files that the project installed."""
    for entry in os.listdir(packages):
        if not entry.endswith((".dist-info", ".egg-info")):
            continue
        info = os.path.join(packages, entry)
        for folder, *names in SETTINGS["modules"][top]:
            is_named = plain(entry.partition("-")[0]) in map(plain, names)
            if (is_named or is_from_work_tree(info)) and provides(info, top):
                source = os.path.normpath(os.path.join(SETTINGS["copy"], folder))
                return source, read(info, "RECORD")
    return None, ""


def is_from_work_tree(info: str) -> bool:
    origin = read(info, "direct_url.json")
    return any("//" + SETTINGS["work_tree"] + end in origin for end in '/"')


def provides(info: str, top: str) -> bool:
    files = "\n" + read(info, "RECORD")
    if f"\n{top}/" in files or f"\n{top}.py," in files:
        return True
    return top in read(info, "top_level.txt").split()


def plain(name: str) -> str:
    return name.lower().replace("-", "_").replace(".", "_")


def read(folder: str, name: str) -> str:
    try:
        with open(os.path.join(folder, name), encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


class Redirector:
    """Asks the other finders, and exchanges what they find of the project for the copy's."""

    def __init__(self) -> None:
        self.asking: set[tuple[int, str]] = set()  # another finder may ask all the others too
        self.installed: dict[str, list[str]] = {}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        question = (get_ident(), name)
        if question in self.asking:
            return None
        self.asking.add(question)
        try:
            spec = self.ask_others(name, path, target)
        finally:
            self.asking.discard(question)
        self.stand_behind_pytest()
        if spec is None:
            return self.generated(name)
        return self.redirected(spec)

    def stand_behind_pytest(self) -> None:
        """It puts its own finder first, and that one would find an installed plugin by itself."""
        rewrite = sys.modules.get("_pytest.assertion.rewrite")
        finder = getattr(rewrite, "AssertionRewritingHook", None)
        if finder is not None:
            finder._find_spec = self.find_on_path

    def find_on_path(self, name: str, path: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path)
        return spec and self.redirected(spec)

    def ask_others(self, name: str, path: Any, target: Any) -> ModuleSpec | None:
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec: ModuleSpec | None = getattr(finder, "find_spec", no_spec)(name, path, target)
            if spec is not None:
                return spec
        return None

    def redirected(self, spec: ModuleSpec) -> ModuleSpec:
        if not spec.has_location or spec.origin is None:
            return spec  # built in, or a namespace, whose modules come here one by one
        in_copy = twin(spec.origin)
        if in_copy is not None:
            folder = os.path.dirname(in_copy)
            if spec.submodule_search_locations is not None:
                folder = os.path.dirname(folder)
            return found_at(spec.name, in_copy) or found_in(spec.name, folder)
        source = source_folder(spec.name, spec.origin)
        if source is None:
            return spec
        if isinstance(spec.loader, ExtensionFileLoader):
            return spec
        self.installed[spec.name] = list(spec.submodule_search_locations or ())
        return found_in(spec.name, os.path.join(source, *spec.name.split(".")[:-1]))

    def generated(self, name: str) -> ModuleSpec | None:
        """What only the installed package can have: a compiled module, or its version."""
        top, *middle, last = name.split(".") if "." in name else ("", name)
        folders = [os.path.join(folder, *middle) for folder in self.installed.get(top, ())]
        spec = PathFinder.find_spec(name, folders)
        if spec is not None and isinstance(spec.loader, ExtensionFileLoader):
            return spec
        return spec if last in GENERATED else None


def no_spec(*_: object) -> None:
    return None


def found_at(name: str, path: str) -> ModuleSpec | None:
    from importlib.util import spec_from_file_location

    return spec_from_file_location(name, path) if os.path.isfile(path) else None


def found_in(name: str, folder: str) -> ModuleSpec:
    spec = PathFinder.find_spec(name, [folder])
    if spec is None:
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)
    return spec


def add_sites(sites: list[str] | None) -> None:
    """The real package folders behind a proxy. None stands for the user's own."""
    if sites is None:
        sites = [site._get_path(SETTINGS["user_base"])]  # type: ignore[attr-defined]
    for folder in sites:
        if folder not in sys.path and os.path.isdir(folder):
            site.addsitedir(folder)


def start() -> None:
    """Safe to call again, once more has been added to the search path."""
    for position, entry in enumerate(sys.path):
        in_copy = twin(entry) if entry else None
        if in_copy is not None and os.path.exists(in_copy):
            sys.path[position] = in_copy
    if REDIRECTOR in sys.meta_path:
        sys.meta_path.remove(REDIRECTOR)
    sys.meta_path.insert(0, REDIRECTOR)


def run_next_sitecustomize() -> None:
    """The one that ours hides, such as the project's own."""
    after = sys.path[sys.path.index(HERE) + 1 :] if HERE in sys.path else []
    spec = PathFinder.find_spec("sitecustomize", [entry for entry in after if entry != HERE])
    if spec is not None and spec.loader is not None:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


REDIRECTOR = Redirector()
