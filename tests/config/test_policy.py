"""Whether a list of patterns has lost a path."""

import random

from boulder.config.policy import is_narrower
from boulder.repo.patterns import Patterns


def test_narrower_agrees_with_trying_every_path():
    shapes = ["a/", "/a/", "a/b/", "b", "*.py", "a/*.py", "t*", "a/**/t*", "**/b/*", "*", "[ab]/"]
    names = ["a", "b", "c", "t", "t.py", "x.py"]
    paths = names + [f"{a}/{b}" for a in names for b in names]
    paths += [f"{a}/{path}" for a in "abc" for path in paths]
    paths += [f"{path}/c" for path in paths]
    chance = random.Random(3)
    for _ in range(150):
        old = chance.sample(shapes, 2)
        new = [
            *chance.sample(old, chance.randint(1, 2)),
            chance.choice(["!", ""]) + chance.choice(shapes),
        ]
        before, after = Patterns(old), Patterns(new)
        is_lost = any(path in before and path not in after for path in paths)
        assert is_narrower(new, than=old) == is_lost, (old, new)
