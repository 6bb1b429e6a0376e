"""A change between two real commits."""

from boulder.config.project import Check
from boulder.repo.git import Git
from boulder.scrutiny.change.reading import read_change


def changed(repo, before, after, run="pytest"):
    """Each of `before` and `after` has files to write, with None for one to remove."""
    commits = []
    for files in (before, after):
        for path, content in files.items():
            if content is None:
                (repo.root / path).unlink()
            else:
                repo.write(path, content)
        commits.append(repo.commit())
    return read_change(Git(repo.root), commits[0], commits[1], {"tests": Check(run=run)}, [])
