"""Deciding, before the checks run, against what and by which policy a change is questioned."""

import logging
from dataclasses import dataclass

from boulder.config.policy import Policy
from boulder.runs.base import base_of, base_to_compare, policy_at
from boulder.runs.project import Repo
from boulder.runs.run import Run

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inquiry:
    """The terms of one scrutiny. With no commit to compare with, `base` is None.

    The rest are flags of `verify`: `ref` is --base, and `skipped` is --no-scrutiny.
    """

    run: Run | None
    base: str | None
    policy: Policy
    ref: str | None = None
    skipped: bool = False
    waive: str | None = None
    jobs: int | None = None
    network: bool = False


def open_inquiry(
    repo: Repo,
    run: Run | None,
    ref: str | None,
    *,
    skipped: bool,
    waive: str | None,
    jobs: int | None = None,
    network: bool = False,
) -> Inquiry:
    base = base_of(repo, run, ref) if skipped else base_to_compare(repo, run, ref)
    _log.debug("the base is %s", base)
    return Inquiry(run, base, policy_at(repo, base), ref, skipped, waive, jobs, network)
