"""What `doctor` looks at. To look at more, write a function and list it here."""

from collections.abc import Callable, Iterator

from boulder.onboarding.examinations import agents, machine, repo, sending
from boulder.onboarding.examinations.visit import Issue, Visit

Examination = Callable[[Visit], Iterator[Issue]]

EXAMINATIONS: tuple[Examination, ...] = (
    machine.git_version,
    repo.profiles,
    repo.checks,
    repo.unread_settings,
    machine.programs,
    machine.pipes,
    machine.isolation,
    machine.signing,
    agents.hooks,
    agents.hook_program,
    agents.results_from_a_sandbox,
    sending.adapters,
    sending.unfinished_sends,
    sending.confinement,
    sending.probes,
)
