"""Whatever is wrong with a cache's entry, it reads as absent."""

import os

import pytest

from boulder.repo.cache import Cache
from boulder.repo.workspace import State

ENTRY = "evidence/results/things/key"


def opened(repo):
    return Cache(State(repo.root), "things", most=2)


@pytest.mark.parametrize("fault", ["cut", "altered", "renamed", "linked", "tracked"])
def test_a_doubtful_entry_is_absent(repo, fault):
    cache, file = opened(repo), repo.root / ENTRY
    cache.put_json("key", {"n": 1})
    cache.put_json("other", {"n": 2})
    assert cache.get_json("key") == {"n": 1}
    assert repo.git("status", "--porcelain") == ""
    match fault:
        case "cut":
            file.write_bytes(file.read_bytes()[:-1])
        case "altered":
            file.write_bytes(file.read_bytes().replace(b"1}", b"3}"))
        case "renamed":
            file.with_name("other").rename(file)
        case "linked":
            file.symlink_to(file.rename(repo.root / "elsewhere"))
        case "tracked":
            repo.git("add", "-f", ENTRY)
    assert opened(repo).get_json("key") is None


def test_the_oldest_entry_is_dropped(folder):
    cache = opened(folder)
    cache.put("newer", b"")
    cache.put("key", b"old")
    os.utime(folder.root / ENTRY, (1e9, 1e9))
    cache.put("newest", b"new")
    assert [cache.get(key) for key in ("key", "newer", "newest")] == [None, b"", b"new"]
    cache.drop("newer")
    assert cache.keys() == ["newest"]


def test_a_folder_that_cannot_be_made_is_no_error(folder):
    folder.write("evidence", "a file")
    opened(folder).put("key", b"data")
    assert opened(folder).get("key") is None
