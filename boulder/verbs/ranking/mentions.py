"""The files that a task names, in prose, in a link or in the frames of a traceback."""

import re
from collections import defaultdict
from collections.abc import Iterable

from boulder.verbs.ranking.words import folded

# Python prints the innermost frame last. The others print it first, as `path:line`.
_PYTHON_FRAME = re.compile(r'", line \d')
_OTHER_FRAME = re.compile(r":\d")
_FOLDERS_BEFORE = re.compile(r"[^\s\"'`(<\[]*$")
_INSTALLED = re.compile(r"(?:site-packages|dist-packages|node_modules|lib/python[\d.]+)/")
_LONGEST_PATH = 300
_INNERMOST = 2.5


def mentioned(text: str, paths: Iterable[str]) -> dict[str, float]:
    """1 for a file that is surely meant, and more for the innermost frame.

    Files that a mention fits equally well, as all `index.ts` may, share it.
    """
    text = text.replace("\\", "/")
    found: dict[str, float] = {}
    frames: list[tuple[int, list[str]]] = []
    for name, namesakes in _by_name(text, paths).items():
        whole_name = rf"(?<![a-z0-9_.-]){re.escape(name)}(?![a-z0-9_]|\.[a-z])"
        meant_by: dict[str, list[str]] = {}
        for match in re.finditer(whole_name, text):
            folders = _folders_before(text, match.start())
            if folders not in meant_by:
                meant_by[folders] = _meant(folders, namesakes)
            meant = meant_by[folders]
            found |= {path: max(1 / len(meant), found.get(path, 0)) for path in meant}
            if meant and _PYTHON_FRAME.match(text, match.end()):
                frames.append((-match.start(), meant))
            elif meant and _OTHER_FRAME.match(text, match.end()):
                frames.append((match.start(), meant))
    if frames:
        for path in min(frames)[1]:
            found[path] *= _INNERMOST
    return found


def _by_name(text: str, paths: Iterable[str]) -> dict[str, list[str]]:
    namesakes = defaultdict(list)
    # Most files are passed over by their ending alone. A Makefile has no suffix.
    endings = tuple(set(re.findall(r"\.[a-z0-9]+|\Bfile", text)))
    if not endings:
        return {}
    for path in paths:
        if path.lower().endswith(endings):
            name = folded(path.rpartition("/")[2])
            if name in text and name != "file":
                namesakes[name].append(path)
    return namesakes


def _folders_before(text: str, position: int) -> str:
    found = _FOLDERS_BEFORE.search(text[max(0, position - _LONGEST_PATH) : position])
    assert found
    return found[0].rpartition("/")[0].lstrip("./")


def _meant(folders: str, namesakes: list[str]) -> list[str]:
    """Those whose folders agree best with the written ones. Another library's file fits none."""
    written = list(filter(None, folders.split("/")))[::-1]
    is_installed = _INSTALLED.search(f"{folders}/") is not None
    fits = {}
    for path in namesakes:
        own = folded(path).split("/")[-2::-1]
        agreeing = _common_start(written, own)
        if agreeing or not written or not (own or is_installed):
            fits[path] = (agreeing, agreeing == len(own))
    best = max(fits.values(), default=None)
    return [path for path, fit in fits.items() if fit == best]


def _common_start(ours: list[str], theirs: list[str]) -> int:
    count = 0
    for one, other in zip(ours, theirs, strict=False):
        if one != other:
            break
        count += 1
    return count
