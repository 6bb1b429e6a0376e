"""How `evidence fresh` looks."""

from boulder.commands.report import Report, verdict
from boulder.runs.fresh import Fresh


def fresh_report(found: Fresh) -> Report:
    data = {"fresh": True, "tree": found.tree, "staged": found.is_staged, "signed": found.is_signed}
    report = Report(data).field("tree", found.tree).field("evidence", verdict("fresh"))
    if not found.is_signed:
        report.notes(["Your key did not sign this result, so it counts for nothing at the gate."])
    return report
