"""Times kept between commands spare the reading of files, and never hide an edit."""

import os

import pytest

from boulder.repo import index
from boulder.repo.tree import scanning, snapshot
from tests.support.repo import ADDS, wait_for


@pytest.fixture
def aged(project, monkeypatch):
    """Its files count as old, and their times are kept. Each read of calc.py is counted."""
    reads = project.root.parent / "reads"
    project.git("config", "filter.count.clean", f"echo >> {reads}; cat")
    project.write(".git/info/attributes", "calc.py filter=count\n")
    project.write("lines.txt", "a\r\n")
    project.commit()
    os.utime(project.root / "calc.py", (1e9, 1e9))
    os.utime(project.root / "lines.txt", (1e9, 1e9))
    with monkeypatch.context() as patch:
        patch.setattr(index, "_RECENT_NS", 0)
        project.kept = snapshot(project.root, keep_times=True)
    project.reads = lambda: len(reads.read_text())
    return project


def sly_edit(repo):
    os.utime(repo.write("calc.py", ADDS.replace("+", "-")), (1e9, 1e9))


def test_an_old_file_is_not_read_again_until_its_ctime_moves(aged):
    before, second = aged.reads(), int((aged.root / "calc.py").stat().st_ctime)
    assert (snapshot(aged.root), aged.reads()) == (aged.kept, before)
    wait_for(lambda: aged.write("../clock", "").stat().st_ctime >= second + 1)
    sly_edit(aged)
    assert snapshot(aged.root).differences(aged.kept) == ["calc.py"]


def test_an_edit_within_the_second_that_keeps_size_and_mtime_is_seen(project):
    os.utime(project.root / "calc.py", (1e9, 1e9))
    with scanning(project.root, keep_times=True) as scanner:
        before = scanner.snapshot()
        sly_edit(project)
        assert scanner.snapshot().differences(before) == ["calc.py"]
    assert snapshot(project.root).differences(before) == ["calc.py"]


def test_it_follows_the_real_index_and_the_attributes(aged):
    aged.git("mv", "boulder.toml", "moved.toml")
    assert snapshot(aged.root).id == aged.git("write-tree")
    aged.write(".gitattributes", "*.txt text\n")
    assert snapshot(aged.root).blob("lines.txt") != aged.kept.blob("lines.txt")


def test_a_damaged_one_is_left_unused(aged, home):
    [file] = (home / "boulder/trees").iterdir()
    whole = file.read_bytes()
    for data in (b"", b"[]\n", whole[:-1], whole.replace(b"calc.py", b"calm.py")):
        file.write_bytes(data)
        before = aged.reads()
        assert snapshot(aged.root) == aged.kept
        assert aged.reads() > before


def test_nothing_is_kept_where_a_change_could_commit_it(project, monkeypatch):
    monkeypatch.setenv("BOULDER_HOME", str(project.root / "home"))
    snapshot(project.root, keep_times=True)
    assert not (project.root / "home").exists()
