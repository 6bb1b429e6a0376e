"""A reopened run with its place, the list of open runs, and a record that supersedes another."""

import json

from boulder.evidence.records import examine
from boulder.evidence.statements import RunRecord
from boulder.runs.run import Run
from tests.support.repo import FIXTURES
from tests.support.runs import project_of
from tests.test_stored_formats import assert_holds

STORED = FIXTURES / "stored-v2/runs"


def test_a_listed_run_opens_whole(folder):
    stored = json.loads((STORED / "run.json").read_bytes())
    folder.write(".boulder/runs/open.json", (STORED / "open.json").read_bytes())
    folder.write(f".boulder/runs/{stored['id']}/run.json", json.dumps(stored))
    run = project_of(folder).runs.current()
    read = type(run).parse(stored | {"baseline": True}, "", "").to_json()
    assert_holds(read, {key: value for key, value in stored.items() if key != "baseline"})
    assert (run.task, run.scopes) == ("Add sub", [["calc.py"], ["calc.py", "notes.md"]])
    assert (run.proofs[0].pinned, run.earlier.record.task) == (["test_sub.py"], "Add sub")


def test_a_record_that_supersedes_another_loses_no_field():
    record = examine((STORED / "record.json").read_bytes(), None, {})
    content = record.predicate
    assert_holds(content.to_json(), json.loads(record.signed.payload)["predicate"])
    assert (content.branch, content.failed_attempts, len(content.supersedes)) == ("sub", 1, 64)
    assert content.scope.widenings[0].files == ["notes.md"]
    assert content.proofs[0].check == "proof-1"


def test_a_conversation_and_values_lose_no_field():
    added = json.loads((FIXTURES / "stored-v3/conversation.json").read_bytes())
    run = Run.parse(json.loads((STORED / "run.json").read_bytes()) | added["run"], "", "")
    assert_holds(run.to_json(), added["run"])
    assert (run.conversation.round, run.has_new_values) == (2, True)
    record = RunRecord.parse(run.earlier.record.to_json() | added["record"], "", "")
    assert_holds(record.to_json(), added["record"])
