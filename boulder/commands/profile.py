"""The `profile` commands."""

import hashlib
import time
from pathlib import PurePosixPath
from typing import Annotated
from urllib.parse import urlsplit

from boulder.commands.command import Call, command, skipped
from boulder.commands.report import Report, strong, verdict
from boulder.config.user import is_this_machine
from boulder.errors import BoulderError
from boulder.profiles.models import BUILT_IN, LEGACY_ID, Profile
from boulder.profiles.resolver import resolve
from boulder.profiles.store import POINTER, ProfileStore, check_new_name, parse_json, parse_toml
from boulder.repo import limits
from boulder.repo.documents import decode, load_json

_DOWNLOAD_SECONDS = 30

Force = Annotated[bool, "Replace what has that name."]


@command("profile resolve", safe=True)
def resolve_(
    call: Call,
    *,
    profile: Annotated[str | None, "ID", "Resolve this profile, not the active one."] = None,
    task: Annotated[str | None, "TEXT", "A class of work or a sentence, for a suggestion."] = None,
) -> Report:
    """Say which profile is active, and why."""
    active = resolve(call.workspace.root, profile, task)
    report = Report(active.to_json()).field("active-profile", active.id)
    report.field("suggested-profile", active.suggestion.profile_id or "none")
    report.field("suggestion-applied", str(active.suggestion.applied).lower())
    return with_drift(report.field("source", active.source), active)


@command("profile list", safe=True)
def list_(call: Call) -> Report:
    """List the built-in, project and user profiles."""
    active = resolve(call.workspace.root)
    profiles, problems = ProfileStore(call.workspace.root).everything()
    shown = ({each.id: each for each in profiles} | {active.id: active}).values()
    rows = [["*" if each is active else "", each.id, each.purpose] for each in shown]
    return Report([each.to_json() for each in shown]).table(rows).items("invalid", problems)


@command("profile show", safe=True)
def show(
    call: Call, profile: Annotated[str | None, "ID", "By default, the active one."] = None
) -> Report:
    """Show a profile's eight lanes."""
    found = resolve(call.workspace.root, profile)
    report = Report(found.to_json()).field("profile", strong(found.id))
    return with_drift(_with_lanes(report.field("purpose", found.purpose), found), found)


@command("profile use")
def use(call: Call, profile: Annotated[str, "ID", "The profile to activate."]) -> Report:
    """Make a profile the project's active one."""
    active = ProfileStore(call.workspace.root).use(profile).replace(source="project-current")
    return Report(active.to_json()).field("active-profile", active.id).field("written", POINTER)


@command("profile save")
def save(
    call: Call,
    name: Annotated[str, "NAME", "The copy's name."],
    *,
    profile: Annotated[str | None, "ID", "Copy this profile, not the active one."] = None,
    force: Force = False,
) -> Report:
    """Save a copy of a profile in the project, to edit and commit."""
    root = call.workspace.root
    path = ProfileStore(root).save(resolve(root, profile), name, force=force)
    report = Report({"profile": profile or "active", "savedAs": name, "path": path})
    return report.field("saved", path).next(f"boulder profile use {name}")


@command("profile export", safe=True)
def export(
    call: Call,
    name: Annotated[str, "NAME", "The profile."],
    *,
    out: Annotated[str | None, "FILE", "Write to this file, not to stdout."] = None,
    force: Force = False,
) -> Report:
    """Print a profile's JSON, for others to import."""
    profile = resolve(call.workspace.root, name)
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
    store = ProfileStore(call.workspace.root)
    if as_ is not None:
        check_new_name(as_)
    if "://" in source:
        data, file = _download(source), PurePosixPath(urlsplit(source).path)
    else:
        data, file = call.workspace.read(source, limits.CONFIG), PurePosixPath(source)
    digest = hashlib.sha256(data).hexdigest()
    if sha256 is not None and digest != sha256.strip().lower():
        message = f"The SHA-256 of {file.name} is {digest}, not the one given. Check the source."
        raise BoulderError("profile.digest_mismatch", message)
    profile = _parse_shared(store, data, file, as_)
    path = store.save(profile, profile.id, force=force, for_user=global_)
    report = Report({"savedAs": profile.id, "path": path, "profile": profile.to_json()})
    _with_lanes(report.field("saved", path), profile).gap().line("It is not active.")
    return report.next(f"boulder profile use {profile.id}")


def with_drift(report: Report, profile: Profile) -> Report:
    for drift in profile.drift:
        report.line(verdict(drift.severity), f" {drift.id}: {drift.message}")
    return report


def _with_lanes(report: Report, profile: Profile) -> Report:
    rows = []
    for name, lane in profile.lanes.by_name.items():
        model, evidence = lane.model_preference or "-", ", ".join(lane.evidence_required)
        rows.append([name, lane.owner, lane.adapter, model, lane.mode, evidence])
    return report.gap().table(rows, ["lane", "owner", "adapter", "model", "mode", "evidence"])


def _parse_shared(
    store: ProfileStore, data: bytes, file: PurePosixPath, name: str | None
) -> Profile:
    """Parse a profile, and call it `name`, else by its own id, else by its file's name."""
    if decode(data, "profile.invalid", file.name).lstrip().startswith("{"):
        profile = parse_json(data, "imported", file.name)
        own_id = load_json(data, "profile.invalid", file.name).get("id")
    else:
        profile = parse_toml(data, "imported", file.name, store.find)
        own_id = None
    has_own_id = isinstance(own_id, str) and own_id not in (*BUILT_IN, LEGACY_ID)
    try:
        return profile.replace(id=check_new_name(name or (own_id if has_own_id else file.stem)))
    except BoulderError as error:
        raise BoulderError(error.id, f"{error.message} Give one with --as NAME.") from None


def _download(url: str) -> bytes:
    import httpx

    def failed(reason: str) -> BoulderError:
        return BoulderError("profile.download_failed", f"The download failed: {reason}.")

    is_local = _check_url(url)
    deadline, data = time.monotonic() + _DOWNLOAD_SECONDS, b""
    try:
        with httpx.stream(
            "GET",
            url,
            headers={"Accept-Encoding": "identity"},
            timeout=_DOWNLOAD_SECONDS,
            trust_env=not is_local,
        ) as response:
            if response.is_redirect:
                raise failed("the server redirects, which is not followed. Give the final URL")
            if response.status_code != httpx.codes.OK:
                raise failed(f"the server answered {response.status_code}. Check the URL")
            for chunk in response.iter_raw():
                data = limits.CONFIG.check(data + chunk, "The download")
                if time.monotonic() > deadline:
                    raise failed(f"it took over {_DOWNLOAD_SECONDS} seconds")
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise failed(f"{type(error).__name__}. Check the URL and the network") from None
    return data


def _check_url(url: str) -> bool:
    """Return whether the host is this machine, which alone may be reached without TLS."""
    scheme, is_local = "", False
    try:
        parts = urlsplit(url)
        scheme, host = parts.scheme, parts.hostname or ""
        is_local = is_this_machine(host)
    except ValueError:
        pass
    if scheme != "https" and not (scheme == "http" and is_local):
        message = "A profile's URL must be https, or http on loopback."
        raise BoulderError("profile.url_invalid", message)
    return is_local
