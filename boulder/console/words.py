"""Small phrases that text, Markdown and the audit page share."""

from boulder.evidence.statements import Counts


def duration(milliseconds: int) -> str:
    return f"{milliseconds / 1000:.1f} s" if milliseconds else ""


def tally(counts: Counts | None) -> str:
    return ", ".join(f"{number} {status}" for status, number in counts or () if number)


def moment(timestamp: str) -> str:
    """To the minute."""
    return timestamp and f"{timestamp[:10]} {timestamp[11:16]} UTC"
