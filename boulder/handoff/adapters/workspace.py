"""A local executor: a program that sees the repo, and so has no network but its `ports`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from boulder.evidence.keys import KEY_VARIABLE
from boulder.handoff.adapters.command import CommandAdapter
from boulder.handoff.adapters.confinement import Sandbox, confined_to_overlay
from boulder.isolation.ways import Overlay


class WorkspaceAdapter(CommandAdapter):
    """It takes a brief and edits files. It never takes a packet."""

    def command(self, model: str | None) -> list[str]:
        """Return the words to run, or raise `adapter.unavailable`."""
        self.require_installed()
        self._require_plain_model(model)
        return self._argv(model)

    def named_model(self, preference: str | None) -> str | None:
        """Return the model that its command is given, if it takes one."""
        is_given = any("{model}" in word for word in self._command())
        return self.model(preference) if is_given else None

    @contextmanager
    def on_overlay(self, root: Path) -> Iterator[tuple[Sandbox, Overlay]]:
        """Yield its sandbox, in an overlay from which the caller must first remove the secrets."""
        self.require_installed()
        assert not isinstance(self._program, str)
        variables = {n: value for n, value in self._variables().items() if n != KEY_VARIABLE}
        read, ports = self._readable(), self.config.ports
        with confined_to_overlay(root, self._program, read, variables, ports) as confined:
            yield confined
