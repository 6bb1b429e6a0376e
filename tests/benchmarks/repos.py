"""Generated repos for the benchmark."""

import random
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from boulder.evidence.dsse import public_key, sign
from boulder.evidence.records import examine
from boulder.evidence.statements import statement
from boulder.evidence.trust import TRUSTED_KEYS, with_key
from boulder.workspace.tree import Tree
from tests.support.repo import FIXTURES, Repo

WORDS = "account basket invoice ledger parcel refund report session ticket voucher".split()  # noqa: SIM905


def with_files(folder: Path, count):
    """Modules of about 1 KiB, a hundred to a folder, committed and packed as in a clone."""
    repo, rng = Repo(folder), random.Random(count)
    repo.git("init", "-q", "-b", "main")
    for n in range(count):
        names = [f"{rng.choice(WORDS)}_{rng.randrange(10**6)}" for _ in range(12)]
        body = "".join(
            f"def {a}(rows):\n    return [row.{a} for row in rows if row]\n\n" for a in names
        )
        repo.write(f"area_{n // 100}/module_{n}.py", body)
    repo.write(".gitignore", "*.link\n")
    repo.checks(trivial="true")
    repo.commit()
    repo.git("gc", "-q")
    return repo


def with_records(folder: Path, count):
    """Each commit edits a file and adds the signed record of its tree."""
    repo, key = Repo(folder), Ed25519PrivateKey.generate()
    repo.git("init", "-q", "-b", "main")
    run = examine((FIXTURES / "records/run.json").read_bytes(), None, {}).predicate
    keys = with_key(None, "bench", public_key(key))
    changes = [{TRUSTED_KEYS: keys, f"src/{n % 50}.txt": b"%d" % n} for n in range(count)]
    _import(repo, "trees", changes)
    for change, tree in zip(
        changes, repo.git("log", "--reverse", "--format=%T", "trees").split(), strict=True
    ):
        signed = sign(statement(Tree(tree, b""), run), key)
        change[f"evidence/records/{signed.id}.json"] = signed.to_bytes()
    _import(repo, "main", changes)
    repo.git("reset", "-q", "--hard")
    repo.git("gc", "-q", "--aggressive")
    return repo


def _import(repo, branch, changes):
    head = (
        b"commit refs/heads/%b\ncommitter B <b@example.invalid> 1 +0000\ndata 1\nx\n"
        % branch.encode()
    )
    stream = b"".join(
        head
        + b"".join(
            b"M 644 inline %b\ndata %d\n%b\n" % (p.encode(), len(d), d) for p, d in files.items()
        )
        for files in changes
    )
    repo.run("git", "fast-import", "--quiet", stdin=stream).ok()
