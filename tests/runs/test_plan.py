"""A drafted plan agrees with what the user gave."""

import pytest

from boulder.runs.plan import coding_steps
from boulder.runs.run import Proof
from tests.support.runs import a_run

RANKED = ["src/types.py", "tests/test_types.py", "src/core.py", "README.md"]
PROOF = Proof(command="pytest", files={"tests/test_bug.py": "0"})


@pytest.mark.parametrize(
    ("given", "steps"),
    [
        (
            {},
            [
                "Read src/types.py, src/core.py, tests/test_types.py",
                "Add a test to tests/test_types.py that fails for: T",
                "Make the change in src/types.py",
            ],
        ),
        ({"allow": ["src/core.py"]}, ["Read src/core.py", "Make the change in src/core.py"]),
        (
            {"allow": ["src/core.py", "tests/test_new.py"]},
            ["Read src/core.py", "Add a test that fails for: T", "Make the change in src/core.py"],
        ),
        (
            {"allow": ["src/core.py", "tests/"], "proofs": [PROOF]},
            [
                "Read src/core.py, tests/test_bug.py, tests/test_types.py",
                "Make the change in src/core.py",
                "Make proof-1 pass",
            ],
        ),
        ({"allow": ["*.md"]}, ["Read README.md", "Make the change in README.md"]),
        ({"allow": ["lib/"]}, ["Make the change"]),
    ],
)
def test_steps_name_files_in_scope_and_no_test_that_a_proof_is(tmp_path, given, steps):
    assert coding_steps("T", RANKED, a_run(tmp_path, **given)) == steps
