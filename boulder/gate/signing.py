"""Trusting and retiring keys, finding records, and signing what a keyless job has verified."""

from boulder.errors import BoulderError, wrong_usage
from boulder.evidence.keys import (
    TRUSTED_KEYS,
    PublicKey,
    parse_public_key,
    parse_trust,
    public_key,
    required_key,
    with_key,
    with_key_retired,
)
from boulder.evidence.records import Record, sign
from boulder.evidence.store import results_in
from boulder.gate.retirement import judged_in_history
from boulder.repo import limits
from boulder.repo.documents import decode
from boulder.repo.patterns import literal_pattern
from boulder.repo.tree import Outputs, snapshot
from boulder.runs.project import Repo


def read_public_key(data: bytes, file: str) -> PublicKey:
    try:
        return parse_public_key(decode(data, "evidence.key_invalid", file))
    except ValueError as error:
        raise BoulderError("evidence.key_invalid", f"{file} {error}.") from None


def trust(repo: Repo, name: str, key_file: str | None) -> tuple[PublicKey, bool]:
    """The key, and whether it is new to the file."""
    if not name.strip() or not name.isprintable() or len(name) > 100:
        raise wrong_usage("A key's name is one line of up to 100 characters.")
    if key_file is None:
        key = public_key(required_key())
    else:
        key = read_public_key(repo.workspace.read(key_file, limits.CONFIG), key_file)
    with repo.state.lock():
        changed = with_key(repo.state.read(TRUSTED_KEYS, limits.CONFIG), name, key)
        if changed:
            repo.state.write(TRUSTED_KEYS, changed)
    return key, changed is not None


def retire(repo: Repo, name: str) -> tuple[PublicKey, bool]:
    """The key, and whether it was trusted until now."""
    with repo.state.lock():
        key, changed = with_key_retired(repo.state.read(TRUSTED_KEYS, limits.CONFIG), name)
        if changed:
            repo.state.write(TRUSTED_KEYS, changed)
    return key, changed is not None


def list_records(repo: Repo) -> list[Record]:
    """Oldest first."""
    listed = parse_trust(repo.state.read(TRUSTED_KEYS, limits.CONFIG))
    return judged_in_history(repo.git, listed, repo.records.all(listed.all_keys))


def downloaded(repo: Repo, folder: str | None) -> list[str]:
    """The pattern for a folder of artifacts that CI has put inside the work tree."""
    inside = repo.workspace.from_root(folder) if folder else None
    if inside is None or inside == ".":
        return []
    return [literal_pattern(inside) + "/"]


def sign_results(repo: Repo, folder: str) -> tuple[str, list[str]]:
    """Sign the evidence in `folder` that is for the present tree. Runs none of the repo's code."""
    key = required_key()
    outputs = repo.outputs
    ignored = [*outputs.ignored, *downloaded(repo, folder)]
    tree = snapshot(repo.root, Outputs(outputs.reports, ignored)).id
    found = results_in(repo.workspace.locate(folder), {})
    for record in found:
        if record.status == "invalid":
            raise BoulderError("evidence.invalid", f"{record.problem} Nothing was signed.")
    results = [record for record in found if record.result]
    if not results:
        raise BoulderError("evidence.missing", f"{folder} holds no result. Check the path.")
    payloads = {r.signed.payload for r in results if r.signed and r.tree == tree}
    if not payloads:
        message = f"The results in {folder} are for another tree than {tree[:12]}. Verify again."
        raise BoulderError("evidence.stale", message)
    return tree, sorted(repo.records.add(sign(payload, key)) for payload in payloads)


def find_record(repo: Repo, typed: str) -> Record:
    """By its id, the start of its id, or its path."""
    start = typed.rpartition("/")[2].removesuffix(".json").lower()
    matches = [
        record_id for record_id in repo.records.ids() if start and record_id.startswith(start)
    ]
    if len(matches) != 1:
        what = "Several records have" if matches else "No record has"
        raise BoulderError("evidence.not_found", f"{what} that id. See `boulder evidence list`.")
    listed = parse_trust(repo.state.read(TRUSTED_KEYS, limits.CONFIG))
    record = repo.records.read(matches[0], listed.all_keys)
    return judged_in_history(repo.git, listed, [record])[0]
