"""Where CI can get this very Boulder. Never a bare name, which anyone could have published."""

import json
import os
import re
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlsplit

from boulder.repo.git import repository

VARIABLE = "BOULDER_SOURCE"


def own_source() -> str | None:
    if given := os.environ.get(VARIABLE, "").strip():
        return _without_login(given)
    try:
        origin = metadata.distribution("boulder-kit").read_text("direct_url.json")
    except metadata.PackageNotFoundError:
        return None
    return source_of(origin or "{}")


def source_of(direct_url_json: str) -> str | None:
    """By the installer's own record. None if only this machine has that copy."""
    origin = json.loads(direct_url_json)
    url = origin.get("url", "")
    if "vcs_info" in origin:
        return _at_commit(url, origin["vcs_info"]["commit_id"])
    if "dir_info" in origin:
        return _of_clone(Path(unquote(urlsplit(url).path)))
    return _as_https(url)


def _of_clone(folder: Path) -> str | None:
    git = repository(folder)
    head = git and git.commit("HEAD")
    if not git or not head:
        return None
    if not git.ask("for-each-ref", "--contains", head, "refs/remotes/origin/"):
        return None
    return _at_commit(git.ask("config", "remote.origin.url") or "", head)


def _at_commit(url: str, commit: str) -> str | None:
    if public := _as_https(url):
        return f"git+{public}@{commit}"
    return None


def _as_https(url: str) -> str | None:
    """A job has no ssh key."""
    url = re.sub(r"^\w+@([\w.-]+):", r"ssh://\1/", url)
    url = _without_login(url.replace("ssh://", "https://"))
    if not re.fullmatch(r"https://[\w./:+~-]+", url):
        return None
    return url


def _without_login(url: str) -> str:
    """The file is committed, and a login may hold a token."""
    return re.sub(r"//[^/]*@", "//", url)
