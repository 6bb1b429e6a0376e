"""Replaces secrets, e-mail addresses and home paths in text that leaves the machine."""

from boulder.handoff.redaction.redactor import Redacted, Redactor

__all__ = ["Redacted", "Redactor"]
