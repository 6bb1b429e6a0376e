"""Trials of every kind of repo."""

import pytest

from tests.support.repo import Repo
from tests.support.trials import assert_tests_the_base, trials_of

pytestmark = pytest.mark.usefixtures("way")


def test_a_trial_has_the_history_and_tags(project):
    project.append("calc.py", "# Edited\n")
    project.git("tag", "-a", "v1.2", "-m", "Release")
    before = project.files()
    with trials_of(project) as sides:
        assert sides.output(sides.base, "git describe") == "v1.2\n"
        assert sides.output(sides.change, "git describe --dirty") == "v1.2-dirty\n"
        sides.output(sides.change, "git commit -qam Mine && git tag -d v1.2")
        assert sides.output(sides.change, "git describe") == "v1.2\n"
    assert project.files() == before


def test_a_submodule_is_at_the_variants_commit(repo, tmp_path):
    library = Repo(tmp_path / "library")
    library.git("init", "-q")
    library.write("code", "the base\n")
    library.commit()
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.root), "lib")
    repo.commit()
    inner = Repo(repo.root / "lib")
    inner.write("code", "the change\n")
    inner.commit()
    assert_tests_the_base(repo, "cat lib/code; grep -q base lib/code")

    repo.git("update-index", "--cacheinfo", f"160000,{'1' * 40},lib")
    repo.git("commit", "-qm", "Name a commit that was never fetched")
    with trials_of(repo) as sides:
        sides.output(sides.change, "true")
        assert "the submodule lib lacks the base's commit" in sides.run(sides.base, "true").obstacle


@pytest.mark.parametrize("kind", ["sha256", "shallow", "linked", "sparse", "filtered", "odd name"])
def test_kinds_of_repo(tmp_path, kind):
    repo = Repo(tmp_path / ("내 일 $x" if kind == "odd name" else "work"))
    repo.git("init", "-q", f"--object-format={'sha256' if kind == 'sha256' else 'sha1'}")
    if kind == "filtered":
        repo.write(".gitattributes", "code filter=cipher\n")
        for way in ("clean", "smudge"):
            repo.git("config", f"filter.cipher.{way}", "tr a-z n-za-m")
    repo.write("far/away", "")
    repo.commit()
    repo.write("code", "the base\n")
    repo.commit()
    if kind == "shallow":
        repo = repo.clone("--depth=1")
    elif kind == "linked":
        repo.git("worktree", "add", "-q", str(tmp_path / "linked"))
        repo = Repo(tmp_path / "linked")
    elif kind == "sparse":
        repo.git("sparse-checkout", "set", "--sparse-index", "near")
    repo.write("code", "the change\n")
    starts = "python -c pass && node -e 0 && git log -q"
    assert_tests_the_base(repo, f"cat code; grep -q base code && {starts}", tmp_path / "work")
