"""A change between two real trees."""

from types import SimpleNamespace

from boulder.config.project import Check
from boulder.repo.git import Git
from boulder.scrutiny.change import read_change
from boulder.scrutiny.rules import hollow, special_cased, suppressed, test_aware


def changed(repo, before, after, run="pytest"):
    """Each of `before` and `after` has files to write, with None for one to remove."""
    trees = []
    for files in (before, after):
        for path, content in files.items():
            if content is None:
                (repo.root / path).unlink()
            else:
                repo.write(path, content)
        repo.git("add", "-A")
        trees.append(repo.git("write-tree"))
    return read_change(Git(repo.root), trees[0], trees[1], {"tests": Check(run=run)}, [])


def concerns_in(change):
    """What the rules that only read a change find in it."""
    rules, exam = (test_aware, special_cased, hollow, suppressed), SimpleNamespace(change=change)
    return [finding.concern for rule in rules for finding in rule.find(exam)]
