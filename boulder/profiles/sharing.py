"""Taking a profile in from a file or a URL. It is stored only once it has proved valid."""

import hashlib
import time
from pathlib import PurePosixPath
from urllib.parse import urlsplit

from boulder.config.user import is_this_machine
from boulder.errors import BoulderError
from boulder.profiles.models import BUILT_IN, LEGACY_ID, Profile
from boulder.profiles.store import ProfileStore, check_new_name, parse_json, parse_toml
from boulder.repo import limits
from boulder.repo.documents import decode, load_json
from boulder.repo.workspace import Workspace

_DOWNLOAD_SECONDS = 30


def read_shared(workspace: Workspace, source: str, name: str | None, sha256: str | None) -> Profile:
    """The profile at a path or URL, under `name`, else its own id, else its file's name."""
    if name is not None:
        check_new_name(name)
    if "://" in source:
        data, file = _download(source), PurePosixPath(urlsplit(source).path)
    else:
        data, file = workspace.read(source, limits.CONFIG), PurePosixPath(source)
    digest = hashlib.sha256(data).hexdigest()
    if sha256 is not None and digest != sha256.strip().lower():
        message = f"The SHA-256 of {file.name} is {digest}, not the one given. Check the source."
        raise BoulderError("profile.digest_mismatch", message)
    if decode(data, "profile.invalid", file.name).lstrip().startswith("{"):
        profile = parse_json(data, "imported", file.name)
        own_id = load_json(data, "profile.invalid", file.name).get("id")
    else:
        profile = parse_toml(data, "imported", file.name, ProfileStore(workspace.root).find)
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
    """Whether the host is this machine, which alone may be reached without TLS."""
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
