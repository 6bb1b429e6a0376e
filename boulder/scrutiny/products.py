"""Which ignored files were built from a source, as `django.mo` and `dist/` are, and when."""

import hashlib
import json
import mmap
import os
import posixpath
import re
from collections import defaultdict, deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from glob import escape
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from boulder.languages import is_test
from boulder.repo.cache import Cache
from boulder.repo.files import peek
from boulder.repo.git import Git
from boulder.repo.limits import CONFIG
from boulder.repo.patterns import TOOL_CACHES
from boulder.repo.workspace import LOCAL_FOLDERS, State
from boulder.scrutiny.diff import Diff

SCRIPTS = (".js", ".jsx", ".mjs", ".cjs")
_LIBRARIES = (".so", ".dylib", ".pyd", ".node", ".wasm")
_TRANSPILED = (".ts", ".tsx", ".mts", ".cts", ".coffee")
_BUNDLED = (*_TRANSPILED, *SCRIPTS, ".vue", ".svelte", ".json")
_COMPILED = (
    *(".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".m", ".mm", ".s", ".cu"),
    *(".pyx", ".pxd", ".pxi", ".f", ".f90", ".rs", ".go", ".zig"),
)
_BINDINGS = (".py", ".go", ".rs", ".rb", ".cc", ".h", ".ts", *SCRIPTS)
# What a tool reads, and what it then writes under the same name.
_WRITTEN_FROM = {
    **dict.fromkeys(_TRANSPILED, SCRIPTS),
    **dict.fromkeys((".pyx", ".y", ".l"), (".c", ".cpp", ".h")),
    **dict.fromkeys((".proto", ".thrift", ".fbs", ".graphql", ".templ", ".ui", ".qrc"), _BINDINGS),
    **dict.fromkeys((".g4", ".pegjs", ".peggy", ".jison", ".ne"), _BINDINGS),
    **dict.fromkeys((".scss", ".sass", ".less"), (".css",)),
    **dict.fromkeys((".java", ".kt", ".scala"), (".class",)),
    ".po": (".mo", ".gmo"),
    ".py": _LIBRARIES,
}
_TEMPLATES = (".in", ".j2", ".jinja", ".tmpl")
_AFFIXES = re.compile(r"^ui_|(?:_pb2?|_grpc|_templ|_rc|_generated|Parser|Lexer)+$")
_NOT_SHIPPED = re.compile(
    r"(?:^|/)(?:docs?|examples?|bench\w*|scripts|e2e|__\w+__|\.[^/]+)/"
    r"|(?:^|/)\.|\.(?:d|config|stories|bench|test-d)\.\w+$"
)
_MANIFESTS = ("package.json", "pyproject.toml", "setup.py", "Cargo.toml", "go.mod")
_OUTPUT_FOLDERS = {"dist", "build", "lib", "out", "esm", "cjs", ".next", ".output"}
_ENTRY_KEYS = ("main", "module", "browser", "exports", "bin")
_DEPENDENCY_KEYS = ("dependencies", "devDependencies", "peerDependencies")
_NOT_BUILT_HERE = {
    *(pattern.rstrip("/") for pattern in TOOL_CACHES),
    *("site-packages", "vendor", "bower_components", "coverage", "cache"),
    *(".cache", ".turbo", ".nx", ".gradle", ".yarn", ".pnpm-store"),
}
_MARKS_OF_ANOTHER_PROJECT = {"pyvenv.cfg", "conda-meta", ".git"}
# Cargo keeps these current by itself. What others load lies beside them.
_INSIDE_CARGO = re.compile(r"(?:^|/)target/(?:.+/)?(?:debug|release)/[^/]+$")
_PROGRAM_MARKS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
# An ignored folder of data must not cost seconds. Products lie near the top.
_MOST_IN_A_FOLDER = 20_000


@dataclass(frozen=True)
class Build:
    """What one run of a build makes from a source.

    The products are files or folders, and the files are those in them that can be loaded. A build
    is certain if its product bears the source's name, or holds it.
    """

    source: str
    products: tuple[str, ...]
    files: tuple[str, ...]
    is_certain: bool = False


def products_of(git: Git, sources: Collection[str]) -> dict[str, list[str]]:
    """Map each ignored file or folder that exists to the sources that it is derived from."""
    found = defaultdict(set)
    for build in builds_of(git, sources):
        for product in build.products:
            found[product].add(build.source)
    return {
        product: sorted(its_sources)
        for product, its_sources in sorted(found.items())
        if found.keys().isdisjoint(_folders_above(product))
    }


def builds_of(git: Git, sources: Collection[str]) -> list[Build]:
    """Return the builds of these paths, which need not exist. Most paths cost no call of git."""
    ignored = _Ignored(git)
    return [
        build
        for source in sources
        if not is_test(source)
        for rule in (_namesakes, _binaries, _bundles)
        for build in rule(source, ignored)
    ]


def ignored_entries(git: Git) -> list[str]:
    """Return the ignored files, and the topmost folders that hold nothing else, with a slash."""
    caches = [f"--exclude={pattern}" for pattern in TOOL_CACHES]
    listing = ("ls-files", "-z", "--others", "--ignored", "--directory", "--exclude-standard")
    entries: list[str] = []
    for entry in sorted(git.paths(*listing, *caches)):
        if not (entries and entries[-1].endswith("/") and entry.startswith(entries[-1])):
            entries.append(entry)
    return entries


def _name_of(path: str) -> str:
    """Return what a source and its product share: `api` for `api.proto` and `api_pb2.py`."""
    folder, _, file = path.rpartition("/")
    if file.endswith((".po", ".mo")) and folder.endswith("/LC_MESSAGES"):
        return folder.split("/")[-2]  # the language, as in `po/de.po`
    return _AFFIXES.sub("", file.partition(".")[0])


def is_linked(source: str) -> bool:
    """Return whether a source is of the kind that goes into its package's native libraries."""
    is_compiled = _suffix(source) in _COMPILED and _suffix(source) != ".go"
    return is_compiled and not is_test(source) and not _NOT_SHIPPED.search(source)


def package_json(root: Path, folder: str) -> dict[str, Any]:
    """Return a folder's manifest, or nothing if it is broken: the check itself will say so."""
    try:
        found = json.loads(peek(root, posixpath.join(folder, "package.json"), CONFIG.size))
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


class _Ignored:
    """The ignored files that a build may have written. Each list is made when it is first used."""

    def __init__(self, git: Git) -> None:
        self.root, self._git = git.root, git
        self._named: dict[tuple[str, str], set[str]] = {}

    @cached_property
    def entries(self) -> list[str]:
        own = tuple(f"{folder}/" for folder in LOCAL_FOLDERS)
        return [entry for entry in ignored_entries(self._git) if not entry.startswith(own)]

    @cached_property
    def by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for entry in self.entries:
            for path in self._walk(entry[:-1]) if entry.endswith("/") else [entry]:
                found[_name_of(path)].append(path)
        return found

    @cached_property
    def binaries(self) -> list[str]:
        paths = (path for paths in self.by_name.values() for path in paths)
        return sorted(path for path in paths if is_library(path) or self._is_program(path))

    @cached_property
    def outputs(self) -> dict[str, dict[str, list[str]]]:
        """For each folder, what a Node build wrote directly below it, with the scripts in that."""
        found: dict[str, dict[str, list[str]]] = defaultdict(dict)
        for entry in self.entries:
            path = entry.removesuffix("/")
            # A `dist` that holds a tracked file is listed by its parts.
            above, is_in_dist, _ = f"/{path}".rpartition("/dist/")
            if is_in_dist or (path != entry and is_output(self.root, path)):
                package = above[1:] if is_in_dist else posixpath.dirname(path)
                files = self._walk(path) if path != entry else [path]
                if scripts := [file for file in files if file.endswith(SCRIPTS)]:
                    found[package][path] = scripts
        return found

    def sources_named_in(self, binary: str, suffix: str) -> set[str]:
        """Return the file names that a compiler left in a binary, with and without their folder."""
        if (binary, suffix) not in self._named:
            names = self._named[binary, suffix] = set()
            with (
                suppress(OSError, ValueError),  # unreadable, or empty
                (self.root / binary).open("rb") as file,
                mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
            ):
                ends = [
                    each.end() for each in re.finditer(rb"\%b(?=\0)" % suffix.encode(), content)
                ]
                for end in ends:
                    path = os.fsdecode(content[content.rfind(b"\0", 0, end) + 1 : end])
                    names |= {posixpath.basename(path), "/".join(path.split("/")[-2:])}
        return self._named[binary, suffix]

    def _walk(self, top: str) -> Iterator[str]:
        pending, seen = deque([top]), 0
        while pending and seen < _MOST_IN_A_FOLDER:
            folder = pending.popleft()
            if posixpath.basename(folder) in _NOT_BUILT_HERE or _INSIDE_CARGO.search(folder):
                continue
            _, folders, files = next(os.walk(self.root / folder), ("", [], []))
            if _MARKS_OF_ANOTHER_PROJECT.isdisjoint([*folders, *files]):
                seen += len(folders) + len(files)
                inner = (f"{folder}/{name}" for name in sorted(folders))
                pending += (path for path in inner if not (self.root / path).is_symlink())
                yield from (f"{folder}/{name}" for name in sorted(files))

    def _is_program(self, path: str) -> bool:
        return not _suffix(path) and peek(self.root, path, 4) in _PROGRAM_MARKS


def _namesakes(source: str, ignored: _Ignored) -> Iterator[Build]:
    """Yield the products that go by the source's name."""
    path, root = PurePosixPath(source), ignored.root
    if path.suffix == ".py" and not any((root / path.parent).glob(f"{escape(path.stem)}.*so")):
        return  # only mypyc or Cython would have put a product there
    if path.suffix in _TEMPLATES:
        found = [
            p for p in ignored.by_name.get(_name_of(source), []) if p.endswith(f"/{path.stem}")
        ]
        found += [p for p in ignored.entries if p == path.stem]
    elif suffixes := _WRITTEN_FROM.get(_suffix(source)):
        found = [p for p in ignored.by_name.get(_name_of(source), []) if p.endswith(suffixes)]
    else:
        return
    if path.parent.name == "LC_MESSAGES" or path.suffix in _TRANSPILED:
        found = [product for product in found if PurePosixPath(product).stem == path.stem]
    beside = [product for product in found if PurePosixPath(product).parent == path.parent]
    if beside or path.suffix in (*_TRANSPILED, ".py"):
        found = beside
    else:
        # One that lies beside another source of this name is that one's.
        found = [p for p in found if not (root / p).with_name(path.name).exists()]
    shared = {product: len({*product.split("/")} & {*path.parent.parts}) for product in found}
    for product in found:
        if shared[product] == max(shared.values()):
            yield Build(source, (product,), (product,), is_certain=True)


def _binaries(source: str, ignored: _Ignored) -> Iterator[Build]:
    """Yield the binaries that name the source, or else its package's libraries as one build."""
    if _suffix(source) not in _COMPILED:
        return
    root = ignored.root
    certain = [path for path in ignored.binaries if _is_made_from(path, source, ignored)]
    for path in certain:
        yield Build(source, (path,), (path,), is_certain=True)
    # What Cargo built says nothing of the copy that maturin or napi put in a package.
    if not all(map(_INSIDE_CARGO.search, certain)) or not is_linked(source):
        return
    package = _package_of(root, source, _MANIFESTS)
    if _suffix(source) == ".rs":  # a crate is often one part of the project that loads it
        package = _package_of(root, package, _MANIFESTS)
    near = [path for path in ignored.binaries if package in _folders_above(path)]
    libraries = tuple(p for p in near if is_library(p) and not _INSIDE_CARGO.search(p))
    if libraries:
        yield Build(source, libraries, libraries)


def _is_made_from(binary: str, source: str, ignored: _Ignored) -> bool:
    """Whether it has the source's name, or holds it as compilers leave it in what they write."""
    path = ignored.root / source
    if path.suffix == ".rs":  # every crate has a `lib.rs`, but Cargo lists what it read
        listed = peek(ignored.root, f"{posixpath.splitext(binary)[0]}.d", CONFIG.size)
        return os.fsencode(f"/{source}".replace(" ", "\\ ")) in listed
    if _name_of(binary) in (path.stem, f"_{path.stem}", f"lib{path.stem}"):
        return True
    name = f"{path.parent.name}/{path.name}" if path.suffix == ".go" else path.name
    return name in ignored.sources_named_in(binary, path.suffix)


def _bundles(source: str, ignored: _Ignored) -> Iterator[Build]:
    """Yield the output folders of the source's Node package."""
    if not source.endswith(_BUNDLED):
        return
    root = ignored.root
    package = _package_of(root, source, ["package.json"])
    if not _is_shipped(root, package, source):
        return
    inner = PurePosixPath(posixpath.relpath(source, package or ".").removeprefix("src/"))
    builders = [package]
    if package not in ignored.outputs:  # then those that use it bundle it
        name = package_json(root, package).get("name")
        builders = [each for each in ignored.outputs if name in _dependencies(root, each)]
    for output, scripts in ignored.outputs.get(package, {}).items():
        twins = {f"{output}/{inner.with_suffix(suffix)}" for suffix in SCRIPTS}
        for twin in sorted(twins.intersection(scripts)):
            yield Build(source, (twin,), (twin,), is_certain=True)
    for builder in builders:
        by_folder = defaultdict(list)
        for output in ignored.outputs[builder]:
            by_folder[posixpath.relpath(output, builder or ".").partition("/")[0]].append(output)
        for outputs in by_folder.values():
            files = (file for output in outputs for file in ignored.outputs[builder][output])
            yield Build(source, tuple(outputs), tuple(files))


def _is_shipped(root: Path, package: str, source: str) -> bool:
    inner = posixpath.relpath(source, package or ".")
    if not (root / package / "package.json").is_file():
        return False
    if (root / package / "src").is_dir():
        return inner.startswith("src/") and not _NOT_SHIPPED.search(posixpath.basename(inner))
    return not inner.endswith(".json") and not _NOT_SHIPPED.search(inner)


def is_output(root: Path, folder: str) -> bool:
    """Return whether a Node build writes to this folder."""
    package, _, name = folder.rpartition("/")
    if name in _NOT_BUILT_HERE or not (manifest := package_json(root, package)):
        return name in _OUTPUT_FOLDERS
    entries = json.dumps([manifest.get(key) for key in _ENTRY_KEYS])
    settings = os.fsdecode(peek(root, posixpath.join(package, "tsconfig.json"), CONFIG.size))
    start = rf'"(?:\./)?{re.escape(name)}[/"]'
    is_named = re.search(start, entries) or re.search(rf'"outDir"\s*:\s*{start}', settings)
    return name in _OUTPUT_FOLDERS or is_named is not None


def _dependencies(root: Path, package: str) -> list[str]:
    tables = [package_json(root, package).get(key) for key in _DEPENDENCY_KEYS]
    return [name for table in tables if isinstance(table, dict) for name in table]


def _package_of(root: Path, path: str, manifests: Collection[str]) -> str:
    """Return the nearest folder above the path that has one of these files, or else the root."""
    for folder in _folders_above(path):
        if any(os.path.isfile(os.path.join(root, folder, name)) for name in manifests):
            return folder
    return ""


def _folders_above(path: str) -> Iterator[str]:
    while path:
        path = posixpath.dirname(path)
        yield path


def is_library(path: str) -> bool:
    return path.endswith(_LIBRARIES) or ".so." in posixpath.basename(path)


def _suffix(path: str) -> str:
    return posixpath.splitext(path)[1].lower()


# Whether a product was built from a source as it is now

_KEPT = 5000
_SECOND = 10**9
_LONGEST_CHECKOUT = 60
# These refuse to overwrite an edit, so a file that one of them rewrote was as committed.
_CHECKOUTS = ("checkout", "rebase", "pull", "merge")
_EMITS_NO_SCRIPT = re.compile(rb'"(?:affectedFilesPendingEmit|emitDeclarationOnly":true|errors")')


class _Move(NamedTuple):
    """An entry of the reflog."""

    commit: str
    second: int
    action: str


class Freshness:
    """What is known of whether the products of changed sources are up to date.

    File times give the first answer. A checkout alone changes them, so where they say no, an
    earlier `verify`, git's reflog or TypeScript's build info may still say yes.
    """

    def __init__(self, state: State, diff: Diff) -> None:
        self._root, self._diff = state.root, diff
        self._cache = Cache(state, "builds", most=1)
        self._learned: dict[str, str] = {}
        # Many sources share one folder of products, and one history.
        self._stats = cache(self._stats_of)
        self._differing = cache(lambda commit: Diff(diff.git, commit, diff.tree).entries)

    def is_fresh(self, build: Build) -> bool:
        built = self._built_at(build)
        if built is None:
            return True
        if (remembered := self._remembered.get(_key(build, built))) is not None:
            is_fresh = remembered == self._blob(build)
        else:
            is_fresh = built >= self._edited_at(build.source)
            is_fresh = is_fresh or self._was_only_checked_out(build.source, built)
        if is_fresh or self._is_in_build_info(build):
            self.note_fresh(build)
            return True
        return False

    def _built_at(self, build: Build) -> int | None:
        """Return the newest time among the files, since a build rewrites only what it must."""
        return max((found.st_mtime_ns for found in self._stats(build.files)), default=None)

    def stamps(self, build: Build) -> list[tuple[int, int]]:
        """Return what changes when a file is written, even from a cache that keeps old times."""
        return [(found.st_ino, found.st_mtime_ns) for found in self._stats(build.files)]

    def look_again(self) -> None:
        """Forget the files' times, since a check may have built them."""
        self._stats.cache_clear()

    def note_fresh(self, build: Build) -> None:
        if (built := self._built_at(build)) is not None:
            self._learned[_key(build, built)] = self._blob(build)

    def save(self) -> None:
        if self._learned and not self._learned.items() <= self._remembered.items():
            newest = list((self._remembered | self._learned).items())[-_KEPT:]
            self._cache.put_json("fresh", dict(newest))

    def _blob(self, build: Build) -> str:
        return self._diff.entries[build.source].after or ""

    def _stats_of(self, files: tuple[str, ...]) -> list[os.stat_result]:
        paths = (self._root / file for file in files)
        return [path.stat() for path in paths if path.is_file()]

    def _edited_at(self, source: str) -> int:
        """Return the file's time, or that of the folder from which it was deleted."""
        path = self._root / source
        return next(each for each in (path, *path.parents) if each.exists()).stat().st_mtime_ns

    @cached_property
    def _remembered(self) -> dict[str, str]:
        """The blob that a source had, for each state of its products that was seen to be fresh."""
        return self._cache.get_json("fresh") or {}

    def _was_only_checked_out(self, source: str, built: int) -> bool:
        """Whether HEAD had these bytes at the build, and checkouts took them away and back."""
        since = list(takewhile(lambda move: move.second >= built // _SECOND, self._moves))
        edited = self._edited_at(source) // _SECOND
        if not any(0 <= move.second - edited <= _LONGEST_CHECKOUT for move in since):
            return False
        if len(since) == len(self._moves):
            return False
        if source in self._differing(self._moves[len(since)].commit):
            return False
        for move in reversed(since):
            if source in self._differing(move.commit):
                return move.action.startswith(_CHECKOUTS)
            if move.action.startswith("reset"):  # a stash, which may have hidden what was built
                return False
        return False

    @cached_property
    def _moves(self) -> list[_Move]:
        """The last moves of HEAD, newest first."""
        options = ("-g", "-100", "--date=unix", "--format=%H %gd %gs")
        log = self._diff.git.run("log", *options, "HEAD", "--")
        found = re.findall(r"(?m)^(\w+) HEAD@\{(\d+)\} (.*)", os.fsdecode(log))
        return [_Move(commit, int(second), action) for commit, second, action in found]

    def _is_in_build_info(self, build: Build) -> bool:
        """Whether an incremental `tsc`, which rewrites nothing for a new time, has these bytes."""
        source = self._root / build.source
        if not source.name.endswith(("ts", "tsx")) or not source.is_file():
            return False
        digest = hashlib.sha256(source.read_bytes()).hexdigest().encode()
        product = Path(build.products[0])
        folders = (self._root / folder for folder in (product, *product.parents))
        infos = (path.read_bytes() for each in folders for path in each.glob("*.tsbuildinfo"))
        return any(
            digest in info and b'"outDir"' in info and not _EMITS_NO_SCRIPT.search(info)
            for info in infos
        )


def _key(build: Build, built: int) -> str:
    return hashlib.sha256(ascii((build.source, build.products, built)).encode()).hexdigest()[:32]
