"""Turning paths of the work tree into paths of a copy."""

import os
import re
from collections.abc import Mapping
from pathlib import Path


class Relocation:
    """The work tree becomes the copy, and each environment elsewhere becomes its proxy."""

    def __init__(self, root: Path, copy: Path, elsewhere: Mapping[Path, Path]) -> None:
        self.root = root
        self.copy = copy
        self._moves = {str(old): str(new) for old, new in elsewhere.items()}
        self._moves |= dict.fromkeys(_spellings(root), str(copy))
        longest_first = "|".join(map(re.escape, sorted(self._moves, key=len, reverse=True)))
        # A whole path: not the end of another one, nor the start of a longer name.
        start = r"(?:(?<![\w.~/})-])|(?<=://)|(?<=:///)|(?<=\s-[CIL])|(?<=^-[CIL]))"
        # A file of an installed package exists only in the real environment.
        end = r"""(?![\w.+@~-])(?![^\s:"']*/site-packages/)"""
        self._pattern = re.compile(f"{start}(?:{longest_first}){end}")

    def text(self, text: str) -> str:
        return self._pattern.sub(lambda found: self._moves[found[0]], text)

    def may_concern(self, data: bytes) -> bool:
        """Far quicker than the pattern, for the many files that name no such path."""
        return any(os.fsencode(old) in data for old in self._moves)

    def data(self, data: bytes) -> bytes:
        return os.fsencode(self.text(os.fsdecode(data)))

    def target(self, path: Path) -> Path:
        """What stands for the file that a path finally leads to. Installed packages are shared."""
        real = Path(os.path.realpath(path))
        if not real.is_relative_to(self.root):
            return real
        inside = real.relative_to(self.root)
        if "node_modules" in inside.parts:
            return real
        return self.copy / inside

    def link(self, path: str, target: str) -> str:
        """Where the link at `path` must point, to mean in the copy what it means outside."""
        if os.path.isabs(target):
            return self.text(target)
        reached = Path(os.path.normpath(self.root / os.path.dirname(path) / target))
        if reached.is_relative_to(self.root):
            return target
        return str(reached)


def _spellings(root: Path) -> set[str]:
    """The shell may know the work tree by a path that goes through a link."""
    typed = Path(os.environ.get("PWD") or root)
    return {str(root), *(str(path) for path in (typed, *typed.parents) if path.resolve() == root)}
