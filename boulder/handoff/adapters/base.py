"""What every adapter offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from boulder.config.user import AdapterConfig
from boulder.errors import BoulderError


class Channel:
    """A way out that is ready, and good for one packet.

    After the send, `saw_end` says whether the program or the server vouched for the reply's end.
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
    """Wherever a method takes `model`, that is the lane's preference."""

    built_in = False
    exports = False

    def __init__(self, name: str, config: AdapterConfig) -> None:
        self.name = name
        self.config = config

    @abstractmethod
    def missing(self) -> str | None:
        """Why it cannot be used here, and the fix. Starts no process and opens no socket."""

    @abstractmethod
    def destination(self, model: str | None) -> str:
        """The real command or URL, without secrets."""

    def public_destination(self, model: str | None) -> str:
        """The destination for a committed record: no absolute paths or environment values."""
        return self.destination(model)

    @abstractmethod
    def definition(self, model: str | None) -> dict[str, Any]:
        """All that decides where the bytes go and what can be read, for an approval to cover."""

    @abstractmethod
    def open(self, root: Path, model: str | None) -> AbstractContextManager[Channel]:
        """Get ready, sending nothing. Raises `adapter.unavailable` or `adapter.unconfined`."""

    def _model(self, preference: str | None) -> str | None:
        return self.config.model or preference

    def _require_installed(self) -> None:
        if reason := self.missing():
            raise unavailable(self.name, reason)


class Paste(Adapter):
    built_in = True
    exports = True

    def __init__(self) -> None:
        super().__init__("paste", AdapterConfig())

    def missing(self) -> None:
        return None

    def destination(self, model: str | None) -> str:
        return "a local file, for you to paste"

    def definition(self, model: str | None) -> dict[str, Any]:
        return {"name": self.name, "kind": "paste"}

    def open(self, root: Path, model: str | None) -> AbstractContextManager[Channel]:
        raise unavailable(self.name, "It only exports. Paste the exported text yourself.")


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
