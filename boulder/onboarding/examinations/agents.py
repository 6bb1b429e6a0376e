"""The hooks: whether each host has them and would run them, and what they would run."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from boulder.errors import named
from boulder.evidence.keys import signing_key
from boulder.hosts import HOSTS, settings
from boulder.hosts.base import PROGRAM, Host, Trust
from boulder.onboarding.examinations.visit import HookState, Issue, Visit, info, warn

_PACKAGE = Path(os.path.realpath(__file__)).parents[2]
_TRUSTED: dict[Trust, bool | None] = {"trusted": True, "untrusted": False, "unknown": None}


def hooks(visit: Visit) -> Iterator[Issue]:
    for host in HOSTS.values():
        yield from _of_host(visit, host)


def hook_program(visit: Visit) -> Iterator[Issue]:
    if not _has_hooks(visit):
        return
    root, found = visit.repo.root, shutil.which(PROGRAM)
    fix = "Install Boulder outside the repo, as with `uv tool install` or `pipx install`."
    if found is None:
        yield warn("hooks.program_missing", f"{PROGRAM} is not on PATH, so no hook acts. {fix}")
        return
    places = [Path(os.path.realpath(os.path.dirname(found))), Path(os.path.realpath(found))]
    if any(place.is_relative_to(root) for place in [*places, _PACKAGE]):
        what = f"{PROGRAM} lies inside the work tree, where an agent can edit it"
        yield warn("hooks.program_in_work_tree", f"{what}, and it runs outside the sandbox. {fix}")


def results_from_a_sandbox(visit: Visit) -> Iterator[Issue]:
    if not _has_hooks(visit):
        return
    if signing_key(create=False) is None:
        worth = (
            "In an agent's sandbox with a read-only home, `verify` can make no key, so its result "
            "is unsigned. That lets the agent stop, and counts for nothing at the gate or in the "
            "audit. For a signed one, run `boulder verify --record` yourself, or let CI verify."
        )
    else:
        worth = (
            "An agent's sandbox with a read-only home can still read your key, so its `verify` "
            "signs as you: the result is the agent's claim under your name. If the sandbox hides "
            "the key, the result is unsigned, which lets the agent stop and counts for nothing at "
            "the gate. Only CI's result is beyond the agent's reach."
        )
    yield info("hooks.sandbox_result", worth)


def _of_host(visit: Visit, host: Host) -> Iterator[Issue]:
    root = visit.repo.root
    data = settings.read_settings(root, host)
    missing = settings.missing_events(host, data)
    trust: Trust = "unknown"
    if not missing and visit.may_run:
        trust = host.trust(root)
    visit.hooks.append(HookState(host=host.name, installed=not missing, trusted=_TRUSTED[trust]))
    if 0 < len(missing) < len(host.events):
        what = f"{host.settings_file} lacks the hook for {named(missing)}."
        yield warn("hooks.incomplete", f"{what} Run `boulder init --agent {host.name}`.")
    if not missing and (tools := settings.unwatched_tools(host, data)):
        what = f"{host.settings_file} lets {named(tools)} run commands that the hook does not see."
        yield warn("hooks.incomplete", f"{what} Run `boulder init --agent {host.name}`.")
    if not missing and (setting := settings.switch_off(host, data)):
        what = f'"{setting}" in {host.settings_file} turns the hooks off.'
        yield warn("hooks.disabled", f"{what} Remove it.")
    if trust == "untrusted":
        yield warn("hooks.untrusted", f"{host.title} does not trust the hooks. {host.how_to_trust}")


def _has_hooks(visit: Visit) -> bool:
    return any(state.installed for state in visit.hooks)
