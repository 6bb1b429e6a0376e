"""The rules of scope and of scrutiny that have to look at a real base."""

import pytest

from boulder.errors import BoulderError
from boulder.evidence.inputs import Contents
from boulder.evidence.statements import HeldInputs, Scrutiny
from boulder.evidence.verdict import ComparedBase
from boulder.repo.git import Git
from boulder.repo.history import tree_at
from boulder.runs.plan import Plan
from boulder.runs.repo import Repo
from boulder.runs.scope import changed_work, check_scope, remember_written
from tests.support.evidence import record, result
from tests.support.runs import a_run


def test_a_commit_is_like_the_base_if_a_check_could_not_tell_them_apart(project):
    def commit(path):
        project.git("reset", "-q", "--hard", fork)
        project.write(path, "changed")
        return project.commit()

    def alike(held):
        used = [fork, amended, prose, around, code, "HEAD", "1" * 40]
        records = [record(result(scrutiny=Scrutiny(base=each))) for each in used]
        return base.equivalents([record(result()), *records], held)

    git, fork = Git(project.root), project.git("rev-parse", "HEAD")
    prose, around, code = commit("notes.md"), commit("conftest.py"), commit("calc.py")
    amended = commit(f"evidence/records/{'a' * 64}.json")
    base = ComparedBase(git, fork)
    held = HeldInputs(patterns=["calc.py"], digest="", around={"conftest.py": "absent"})
    assert alike(None) == {fork, amended}
    assert alike(held) == {fork, amended, prose}
    assert base.is_like(Contents(tree_at(git, amended)), held.replace(patterns=["*"]))


@pytest.mark.parametrize("is_open", [True, False])
def test_a_path_is_protected_if_the_base_the_run_or_the_change_says_so(project, is_open):
    def refusal(path):
        with pytest.raises(BoulderError, match=path) as caught:
            check_scope(opened, run, Plan(allow=["of-*"]), [path])
        return caught.value.id

    project.write("boulder.toml", 'protected = ["of-base"]')
    base = project.commit()
    project.write("boulder.toml", 'protected = ["of-change"]')
    project.commit()
    run = a_run(project.root).replace(protected=["of-run"])
    run = run.replace(base=run.base.replace(commit=base), stage="verify" if is_open else "recorded")
    opened = Repo.at(project.root)
    check_scope(opened, run, Plan(allow=["of-*"]), ["of-nobody"])
    assert {refusal(f"of-{who}") for who in ("base", "run", "change")} == {"execute.protected_path"}
    assert refusal("other") == "execute.out_of_scope"


def test_what_init_wrote_is_no_work_until_it_is_edited(project):
    def work():
        return changed_work(opened, run, opened.snapshot())

    opened = Repo.at(project.root)
    run = a_run(project.root).replace(stage="recorded")
    run = run.replace(base=run.base.replace(commit=project.git("rev-parse", "HEAD")))
    for path in ("tasks.py", "noxfile.py", "sub/tasks.py"):
        project.write(path, "by init")
    assert work() == ["noxfile.py", "sub/tasks.py", "tasks.py"]
    for path in ("tasks.py", "noxfile.py", "sub/tasks.py"):
        remember_written(opened, path, b"by init")
    project.write("copy.py", "by init")
    assert work() == ["copy.py", "sub/tasks.py"]
    project.append("tasks.py", ", and more")
    assert work() == ["copy.py", "sub/tasks.py", "tasks.py"]
