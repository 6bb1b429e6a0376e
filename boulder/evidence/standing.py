"""Whether the gate would take this user's signature, said before the gate has to say it."""

from boulder.errors import BoulderError
from boulder.evidence.dsse import PublicKey, public_key
from boulder.evidence.keys import in_ci, signing_key
from boulder.evidence.store import trust_at
from boulder.evidence.trust import TRUSTED_KEYS, Trust, parse_trust
from boulder.repo import limits
from boulder.repo.git import Git
from boulder.repo.history import default_tip
from boulder.repo.state import State

_REFUSED = "so the gate will refuse your records"


def distrust(state: State, git: Git | None) -> str | None:
    """Why the repo does not trust this user's key, with the remedy. None if it does."""
    key = signing_key(create=False)
    if key is None and in_ci():
        return None  # a pipeline's results are taken unsigned
    try:
        here = parse_trust(state.read(TRUSTED_KEYS, limits.CONFIG))
        merged = _on_default_branch(git)
    except BoulderError as error:
        return f"The trusted keys cannot be read, {_REFUSED}. {error.message}"
    return why_distrusted(public_key(key) if key else None, here, merged)


def why_distrusted(key: PublicKey | None, here: Trust, merged: Trust) -> str | None:
    """`merged` is the default branch's word, which is the one that the gate takes."""
    if key in merged.keys.values():
        return None
    if key in merged.retired_keys.values() or key in here.retired_keys.values():
        fix = "Move signing-key.pem out of your Boulder folder to get a new one."
        return f"This repo has retired your key, {_REFUSED}. {fix}"
    if key not in here.keys.values():
        fix = "Run `boulder evidence trust NAME`, and have that change merged first."
        return f"This repo does not trust your key, {_REFUSED}. {fix}"
    if merged.keys:
        fix = f"Have the change to {TRUSTED_KEYS} merged first."
        return f"The default branch does not trust your key yet, {_REFUSED}. {fix}"
    return None


def _on_default_branch(git: Git | None) -> Trust:
    if git and (tip := default_tip(git)):
        return trust_at(git, tip)
    return Trust()
