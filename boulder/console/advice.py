"""How a verb's output ends."""

from typing import TYPE_CHECKING

from boulder.commands.report import Report

if TYPE_CHECKING:
    from boulder.verbs.advice import Advice


def advised(report: Report, advice: "Advice") -> Report:
    if advice.why:
        report.gap().line(advice.why)
    return report.next(advice.command)
