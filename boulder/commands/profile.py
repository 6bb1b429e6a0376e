"""The `profile` commands."""

from typing import Annotated

from boulder.commands.command import Call, command, skipped
from boulder.commands.report import Report
from boulder.console import profiles as reports

Force = Annotated[bool, "Replace what has that name."]


@command("profile resolve", safe=True)
def resolve(
    call: Call,
    *,
    profile: Annotated[str | None, "ID", "Resolve this profile, not the active one."] = None,
    task: Annotated[str | None, "TEXT", "A class of work or a sentence, for a suggestion."] = None,
) -> Report:
    """Say which profile is active, and why."""
    from boulder.profiles import resolver

    return reports.resolved(resolver.resolve(call.workspace.root, profile, task))


@command("profile list", safe=True)
def list_(call: Call) -> Report:
    """List the built-in, project and user profiles."""
    from boulder.profiles import resolver
    from boulder.profiles.store import ProfileStore

    return reports.listing(
        resolver.resolve(call.workspace.root), *ProfileStore(call.workspace.root).everything()
    )


@command("profile show", safe=True)
def show(
    call: Call, profile: Annotated[str | None, "ID", "By default, the active one."] = None
) -> Report:
    """Show a profile's eight lanes."""
    from boulder.profiles import resolver

    return reports.lanes(resolver.resolve(call.workspace.root, profile))


@command("profile use")
def use(call: Call, profile: Annotated[str, "ID", "The profile to activate."]) -> Report:
    """Make a profile the project's active one."""
    from boulder.profiles.store import POINTER, ProfileStore

    return reports.used(ProfileStore(call.workspace.root).use(profile), POINTER)


@command("profile save")
def save(
    call: Call,
    name: Annotated[str, "NAME", "The copy's name."],
    *,
    profile: Annotated[str | None, "ID", "Copy this profile, not the active one."] = None,
    force: Force = False,
) -> Report:
    """Save a copy of a profile in the project, to edit and commit."""
    from boulder.profiles import resolver
    from boulder.profiles.store import ProfileStore

    root = call.workspace.root
    path = ProfileStore(root).save(resolver.resolve(root, profile), name, force=force)
    return reports.saved(profile or "active", name, path)


@command("profile export", safe=True)
def export(
    call: Call,
    name: Annotated[str, "NAME", "The profile."],
    *,
    out: Annotated[str | None, "FILE", "Write to this file, not to stdout."] = None,
    force: Force = False,
) -> Report:
    """Print a profile's JSON, for others to import."""
    from boulder.profiles import resolver

    profile = resolver.resolve(call.workspace.root, name)
    if out is None:
        return Report(profile.to_json(), is_document=True)
    if call.dry_run:
        return skipped("profile export")
    call.workspace.write(out, profile.to_bytes(), replace=force)
    return Report({"profile": profile.id, "path": out}).field("written", out)


@command("profile import")
def import_(
    call: Call,
    source: Annotated[str, "PATH|URL", "A JSON or TOML profile."],
    *,
    as_: Annotated[str | None, "NAME", "Store it under this name."] = None,
    global_: Annotated[bool, "Store it for you, not for the project."] = False,
    sha256: Annotated[str | None, "HEX", "Refuse it unless it has this digest."] = None,
    force: Force = False,
) -> Report:
    """Validate and store a profile. It is never activated."""
    from boulder.profiles.sharing import read_shared
    from boulder.profiles.store import ProfileStore

    profile = read_shared(call.workspace, source, as_, sha256)
    path = ProfileStore(call.workspace.root).save(
        profile, profile.id, force=force, for_user=global_
    )
    return reports.imported(profile, path)
