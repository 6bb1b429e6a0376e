"""Adapters carry a packet to a model. What they show or quote has its secrets masked."""

import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from boulder.config.user import AdapterConfig, UserConfig
from boulder.errors import BoulderError, did_you_mean

BUILT_IN = ("gajae-code", "lazycodex", "codex-exec", "paste")

_MASK = "***"
_SECRET_NAME = r"(?:key|token|secret|password|passwd|credentials?|authorization|cookie)"
_SECRET_FLAG = re.compile(rf"--?[\w-]*{_SECRET_NAME}", re.I)
_AFTER_LABEL = re.compile(
    rf"""({_SECRET_NAME}["']?\s?[=:]\s?["']?(?:(?:bearer|basic) )?|bearer )[^\s"']+""", re.I
)
_URL_LOGIN = re.compile(r"(?<=://)[^/\s]*@")
_URL_QUERY = re.compile(r"(://[^\s?]{0,2000}\?)[^\s\"']+")
_WORD = re.compile(r"[\w*+-]+", re.A)
_ABSOLUTE_PATH = re.compile(r"(?<![\w/])(?!(?<=:)//)~?(?:/[^/\s\"':;,]+)+/?")
_QUOTED_LENGTH = 300


@dataclass(frozen=True)
class Response:
    """What a server answered over HTTP."""

    status: int
    body: bytes
    retry_after: str


class Channel:
    """A way out that is ready, and good for one packet.

    After the send, it knows whether the program or the server vouched for the reply's end.
    """

    def __init__(self, name: str, confinement: str | None, deliver: Callable[[bytes], str]) -> None:
        self.confinement = confinement
        self.saw_end = True
        self._name = name
        self._unused = [deliver]

    def send(self, packet: bytes) -> str:
        """Deliver exactly these bytes, with no retry, and return the reply."""
        if not self._unused:
            raise failed(self._name, "has had its packet already.")
        reply = self._unused.pop()(packet)
        if not reply.strip():
            raise failed(self._name, "gave an empty reply. Check its model and login.")
        return reply


class Adapter(ABC):
    """A chat endpoint, a confined command, or text to paste.

    Wherever a method takes a model, that is the lane's preference.
    """

    built_in = False
    exports = False

    def __init__(self, name: str, config: AdapterConfig) -> None:
        self.name = name
        self.config = config

    @abstractmethod
    def missing(self) -> str | None:
        """Return why it cannot be used here, and the fix. Start no process and open no socket."""

    @abstractmethod
    def destination(self, model: str | None) -> str:
        """Return the real command or URL, without secrets."""

    def public_destination(self, model: str | None) -> str:
        """Return the destination for a record: no absolute paths or variables' values."""
        return self.destination(model)

    @abstractmethod
    def definition(self, model: str | None) -> dict[str, Any]:
        """Return all that decides where the bytes go and what can be read, for an approval."""

    @abstractmethod
    def open(self, root: Path, model: str | None) -> AbstractContextManager[Channel]:
        """Get ready and send nothing, or raise `adapter.unavailable` or `adapter.unconfined`."""

    def model(self, preference: str | None) -> str | None:
        """Return the model to ask for. The adapter's own setting outranks the lane's."""
        return self.config.model or preference

    def require_installed(self) -> None:
        if reason := self.missing():
            raise unavailable(self.name, reason)


class Paste(Adapter):
    built_in = True
    exports = True

    def missing(self) -> None:
        return None

    def destination(self, model: str | None) -> str:
        return "a local file, for you to paste"

    def definition(self, model: str | None) -> dict[str, Any]:
        return {"name": self.name, "kind": "paste"}

    def open(self, root: Path, model: str | None) -> AbstractContextManager[Channel]:
        raise unavailable(self.name, "It only exports. Paste the exported text yourself.")


def find_adapter(name: str, user: UserConfig) -> Adapter | None:
    """Return the user's adapter of that name in any letter case, else the built-in one."""
    # These modules build on this one.
    from boulder.handoff.adapters import chat, codex, command, gjc, workspace

    name = name.lower()
    config = next((each for key, each in user.adapters.items() if key.lower() == name), None)
    if name == "paste":
        return Paste(name, AdapterConfig())
    if config and config.url:
        return chat.ChatAdapter(name, config)
    if config and config.workspace:
        return workspace.WorkspaceAdapter(name, config)
    if config and config.command:
        return command.CommandAdapter(name, config)
    programs: dict[str, type[command.CommandAdapter]] = {
        "gajae-code": gjc.GjcAdapter,
        "lazycodex": codex.LazyCodexAdapter,
        "codex-exec": codex.CodexAdapter,
    }
    if name in programs:
        return programs[name](name, config or AdapterConfig())
    if config:
        hint = did_you_mean(name, list(BUILT_IN))
        message = f'Your config.toml: [adapters.{name}] needs "url" or "command". Add one.{hint}'
        raise BoulderError("config.invalid", message)
    return None


def unavailable(name: str, reason: str) -> BoulderError:
    return BoulderError("adapter.unavailable", f'Adapter "{name}" cannot be used. {reason}')


def unconfined(reason: str) -> BoulderError:
    return BoulderError("adapter.unconfined", f"The adapter was not started. {reason}")


def failed(name: str, what: str) -> BoulderError:
    return BoulderError("adapter.failed", f'Adapter "{name}" {what}')


def timed_out(name: str, seconds: float) -> BoulderError:
    message = (
        f'Adapter "{name}" did not finish its reply in {seconds:g} s. '
        f'To wait longer, set "timeout" under [adapters.{name}] in your config.toml.'
    )
    return BoulderError("adapter.timeout", message)


def masked(text: str, secrets: Iterable[str] = ()) -> str:
    """Return the text without the known secrets, and without whatever looks like another one."""
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret.strip()) >= 4:
            text = text.replace(secret.strip(), _MASK)
    text = _URL_QUERY.sub(rf"\1{_MASK}", _URL_LOGIN.sub(f"{_MASK}@", text))
    text = _AFTER_LABEL.sub(rf"\1{_MASK}", text)
    return _WORD.sub(lambda word: _MASK if _looks_random(word[0]) else word[0], text)


def quoted(said: str, secrets: Iterable[str]) -> str:
    """Return the end of what a program or server said, as one sentence of a message."""
    line = " ".join(masked(said[-65536:], secrets).split())
    line = "".join(filter(str.isprintable, line))
    if len(line) > _QUOTED_LENGTH:
        line = f"...{line[-_QUOTED_LENGTH:]}"
    return f' It said: "{line}"' if line else ""


def shown_command(argv: Sequence[str], secrets: Iterable[str], *, public: bool = False) -> str:
    """Return a command line. A public one has file names in place of absolute paths."""
    words = []
    for before, word in zip(["", *argv], argv, strict=False):
        is_secret = _SECRET_FLAG.fullmatch(before) and not word.startswith("-")
        shown = _without_folders(word) if public else word
        words.append(_MASK if is_secret else masked(shown, secrets))
    return shlex.join(words)


def _without_folders(word: str) -> str:
    def last_part(path: str) -> str:
        return path.rstrip("/").rpartition("/")[2]

    if word.startswith("/"):
        return last_part(word)
    return _ABSOLUTE_PATH.sub(lambda path: last_part(path[0]), word)


def _looks_random(word: str) -> bool:
    # Servers repeat a key with its middle starred out.
    if _MASK in word:
        return True
    parts = re.split("[_-]", word)
    return any(len(part) >= 16 and not part.isalpha() and not part.isdigit() for part in parts)
