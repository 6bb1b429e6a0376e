"""Generated repos for the benchmark."""

import json
import random
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from boulder.evidence.keys import TRUSTED_KEYS, public_key, with_key
from boulder.evidence.records import examine, sign
from boulder.evidence.statements import statement
from boulder.repo.tree import Tree
from tests.support.repo import FIXTURES, Repo

WORDS = "account basket invoice ledger parcel refund report session ticket voucher".split()  # noqa: SIM905


def with_files(folder: Path, count, projects=0, command="true"):
    """Modules of about 1 KiB, a hundred to a folder, committed and packed as in a clone.

    With `projects`, they are spread over that many folders, and each has a check with `inputs`.
    """
    # Elsewhere, since each child inherits this process's peak memory as its own.
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(_with_files, folder, count, projects, command).result()


def _with_files(folder, count, projects, command):
    repo, rng = Repo(folder), random.Random(count)
    repo.git("init", "-q", "-b", "main")
    files = {".gitignore": b"*.link\n.turbo/\n"}
    for n in range(count):
        names = [f"{rng.choice(WORDS)}_{rng.randrange(10**6)}" for _ in range(12)]
        body = "".join(
            f"def {a}(rows):\n    return [row.{a} for row in rows if row]\n\n" for a in names
        )
        project = f"p{n // 100 % projects}/" if projects else ""
        files[f"{project}area_{n // 100}/module_{n}.py"] = body.encode()
    _import(repo, "main", [files])
    repo.git("reset", "-q", "--hard")
    names = [f"p{n}" for n in range(projects)]
    checks = {name: {"run": command, "cwd": name, "inputs": [f"/{name}/"]} for name in names}
    repo.checks(**checks or {"trivial": command})
    if projects:
        _add_turbo(repo, names, command)
    repo.commit()
    return repo


def _add_turbo(repo, names, command):
    root = {"name": "root", "packageManager": "npm@10.0.0", "workspaces": names}
    members = {name: {"name": name, "version": "1.0.0"} for name in names}
    repo.write("package.json", json.dumps(root))
    repo.write(
        "package-lock.json", json.dumps({"lockfileVersion": 3, "packages": {"": root} | members})
    )
    repo.write("turbo.json", json.dumps({"tasks": {"test": {}}}))
    for name, member in members.items():
        repo.write(f"{name}/package.json", json.dumps(member | {"scripts": {"test": command}}))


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
