"""A small Python project on a branch, and ways to read what scrutiny says of it."""

RULE = "def is_adult(age):\n    return age >= 18\n"
BROKEN = RULE.replace(">=", ">")
TESTS = """from rules import is_adult


def test_boundary():
    assert is_adult(18)


def test_child():
    assert not is_adult(7)
"""
GUTTED = TESTS.replace("assert is_adult(18)", "assert is_adult(19)")


def rules_project(repo, check="python -m pytest -q", **files):
    for path, text in ({"rules.py": RULE, "tests/test_rules.py": TESTS} | files).items():
        repo.write(path, text)
    repo.write(".gitignore", "__pycache__/\n.pytest_cache/\n")
    repo.checks(tests=check)
    repo.commit("Start")
    repo.git("switch", "-qc", "change")
    return repo


def scrutiny(repo, *flags, code=0):
    return repo.json("verify", *flags, code=code)["scrutiny"]


def concerns(found):
    return [(each["id"], each["blocking"]) for each in found["concerns"]]
