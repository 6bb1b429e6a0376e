"""Readers of untrusted model replies. They do no I/O; docs/replies.md lists the forms."""

from boulder.workflow.replies.draft import Edit
from boulder.workflow.replies.edits import edits_in
from boulder.workflow.replies.formats import REPLY_FORMATS
from boulder.workflow.replies.plans import plan_in
from boulder.workflow.replies.proposal import ProposedPlan, ProposedStep

__all__ = ["REPLY_FORMATS", "Edit", "ProposedPlan", "ProposedStep", "edits_in", "plan_in"]
