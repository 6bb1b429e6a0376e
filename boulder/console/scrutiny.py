"""How scrutiny's findings look in a terminal."""

import shutil
import textwrap

from boulder.commands.output import is_terminal
from boulder.commands.report import Report, Styled, faint
from boulder.errors import named
from boulder.evidence.statements import Concern, Scrutiny
from boulder.scrutiny.scrutinize import Scrutinized
from boulder.text import counted

_MOST_CONCERNS = 20
_WAY_ON = 'If all of that is meant, a person accepts it with `boulder verify --waive "REASON"`.'


def with_findings(report: Report, findings: Scrutinized | str) -> Report:
    if isinstance(findings, str):
        return report.field("scrutiny", faint(f"not run: {findings}")) if findings else report
    _add_concerns(report, findings.scrutiny, findings)
    _add_summary(report, findings.scrutiny)
    for waiver in findings.waivers:
        count = len(waiver.concerns)
        report.field("waived", f"{counted(count, 'concern')}: {waiver.reason}")
    return report


def _add_concerns(report: Report, scrutiny: Scrutiny, findings: Scrutinized) -> None:
    for concern in scrutiny.concerns[:_MOST_CONCERNS]:
        report.gap().line(_label(concern), f"  {concern.id}  ", faint(_place(concern)))
        report.block(_fitted(concern.message))
        for line in findings.details[concern]:
            report.line("    ", faint(line))
    if (rest := len(scrutiny.concerns) - _MOST_CONCERNS) > 0:
        report.gap().line(faint(f"And {rest} more, which --json lists."))
    if scrutiny.blockers:
        report.gap().line(_WAY_ON)
    if scrutiny.concerns:
        report.gap()


def _add_summary(report: Report, scrutiny: Scrutiny) -> None:
    concerns = "no concerns"
    if scrutiny.concerns:
        concerns = counted(len(scrutiny.concerns), "concern")
    report.field("scrutiny", f"{concerns} against {scrutiny.base[:12]}")
    if scrutiny.proved:
        report.field("proved", named(scrutiny.proved, 3))
    if scrutiny.not_loaded:
        report.field("could not load on the base", named(scrutiny.not_loaded, 3))
    if scrutiny.lines:
        report.field("changed lines run", f"{scrutiny.lines.run} of {scrutiny.lines.changed}")
    for unknown in scrutiny.unknown:
        report.line(Styled("unknown: ", "33"), unknown)


def _fitted(message: str) -> str:
    """Broken between words for a person. A program gets it on one line."""
    if not is_terminal():
        return message
    width = max(shutil.get_terminal_size().columns - 2, 40)
    return textwrap.fill(message, width, break_long_words=False, break_on_hyphens=False)


def _label(concern: Concern) -> Styled:
    if concern.blocking:
        return Styled("blocks", "31")
    if concern.waived:
        return Styled("waived", "33")
    return Styled("advice", "33")


def _place(concern: Concern) -> str:
    if concern.path and concern.line:
        return f"{concern.path}:{concern.line}"
    return concern.path or ""
