"""`init`, and the views of a project."""

from typing import Annotated

from boulder.commands.command import COMMANDS, Call, command
from boulder.commands.report import Report


@command("init")
def init(
    call: Call,
    *,
    wire: Annotated[bool, "Append the missing lines to files of your own."] = False,
    bare: Annotated[bool, "Write no tasks.py or noxfile.py."] = False,
    agent: Annotated[str | None, "NAME", "Skill and hooks: codex, claude or gemini."] = None,
    ci: Annotated[str | None, "NAME", "Write a workflow for github."] = None,
) -> Report:
    """Write the config with the detected checks, a tasks.py and a noxfile.py."""
    from boulder.console.onboarding import init_report
    from boulder.onboarding.init import Request, initialize

    names = {words.split()[0] for words in COMMANDS}
    return init_report(initialize(call.repo, Request(names, wire, bare, agent, ci)))


@command("doctor", safe=True)
def doctor(
    call: Call,
    *,
    task: Annotated[str | None, "TEXT", "For a suggestion. By default, the open run's."] = None,
    probe: Annotated[bool, "Also run gjc's two smoke commands."] = False,
) -> Report:
    """Check the profile, config, tools, keys, adapters and confinement."""
    from boulder.console.onboarding import doctor_report
    from boulder.onboarding.doctor import examine

    return doctor_report(examine(call.repo, task, probe=probe, may_run=not call.dry_run))


@command("quickstart", safe=True)
def quickstart(call: Call) -> Report:
    """Say where this repo stands, and what to type next."""
    from boulder.console.onboarding import quickstart_report
    from boulder.onboarding import quickstart as view

    return quickstart_report(view.quickstart(call.repo))


@command("pipeline", safe=True)
def pipeline(
    call: Call, *, friction: Annotated[str | None, "LEVEL", "low, medium or high."] = None
) -> Report:
    """Show the five verbs, the eight lanes, and the route of each on this machine."""
    from boulder.console.onboarding import pipeline_report
    from boulder.onboarding import pipeline as view

    return pipeline_report(view.pipeline(call.repo, friction))


@command("inspect", safe=True)
def inspect(call: Call) -> Report:
    """Show the repo's languages, likely checks, protected paths and risks."""
    from boulder.console.onboarding import inspect_report
    from boulder.onboarding.inspection import inspection

    return inspect_report(inspection(call.repo))


@command("export")
def export(call: Call, *, force: Annotated[bool, "Replace the file."] = False) -> Report:
    """Write the profile, routes, checks and policy to docs/BOULDER_EXPORT.md."""
    from boulder.onboarding.export import write_export

    path = write_export(call.repo, force=force)
    return Report({"path": path}).field("written", call.workspace.shown(path))
