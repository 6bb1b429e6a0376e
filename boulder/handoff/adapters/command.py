"""A confined program that takes the packet on stdin and replies on stdout."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from boulder.handoff.adapters import (
    Adapter,
    Channel,
    failed,
    quoted,
    shown_command,
    timed_out,
    unavailable,
)
from boulder.handoff.adapters.confinement import (
    Output,
    Program,
    ProgramMissing,
    Sandbox,
    confined,
    hidden_folders,
    locate,
)
from boulder.repo import limits

# A repo's profile chooses the model, so its name must not pass for an option or for shell code.
_MODEL_NAME = re.compile(r"\w[\w.:/@+-]{0,199}", re.A)
_ROUTING_VARIABLE = re.compile("(URL|URI|HOST|PROXY|ENDPOINT|BASE|PORT|REGION|PATH|MODEL)$", re.I)


class CommandAdapter(Adapter):
    """A command from the user's config. Built-in ones override the methods from `_command` on."""

    def missing(self) -> str | None:
        if isinstance(self._program, str):
            return self._program
        for path in self._named_paths():
            if not path.is_absolute():
                return f'"read" has {path}. Start each path with / or ~.'
        return None

    def destination(self, model: str | None) -> str:
        keys = [v for n, v in self._variables().items() if not _ROUTING_VARIABLE.search(n)]
        return shown_command(self._argv(model), keys) + self._provider()

    def public_destination(self, model: str | None) -> str:
        values = self._variables().values()
        return shown_command(self._argv(model), values, public=True) + self._provider()

    def definition(self, model: str | None) -> dict[str, Any]:
        program = Program() if isinstance(self._program, str) else self._program
        variables = self._variables()
        # A key may be set or renewed after review. An address may not.
        routing = {n: digest(v) for n, v in variables.items() if _ROUTING_VARIABLE.search(n)}
        return {
            "name": self.name,
            "kind": "command",
            "argv": self._argv(model),
            "programs": [os.path.realpath(path) for path in program.files],
            "read": [os.path.realpath(path) for path in self._readable()],
            "write": [os.path.realpath(path) for path in self._writable()],
            "env": {name: routing.get(name) for name in self._variable_names()},
            "settings": self._settings_digest(),
        }

    @contextmanager
    def open(self, root: Path, model: str | None) -> Iterator[Channel]:
        self.require_installed()
        self._require_plain_model(model)
        argv = self._argv(model)
        try:
            program = locate([argv[0], *self._command()[1:]], avoid=hidden_folders(root))
        except ProgramMissing as reason:
            raise unavailable(self.name, str(reason)) from None
        read, write = self._readable(), self._writable()
        with confined(root, program, read, write, self._variables()) as sandbox:
            self._set_up_home(sandbox)
            yield Channel(self.name, sandbox.confinement, partial(self._deliver, sandbox, argv))

    @cached_property
    def _program(self) -> Program | str:
        """Find the program, or why it is missing, once: what runs is what was approved."""
        try:
            return locate(self._command())
        except ProgramMissing as reason:
            return str(reason)

    def _argv(self, model: str | None) -> list[str]:
        name = self._command()[0] if isinstance(self._program, str) else str(self._program.path)
        return [name, *self._arguments(self.model(model))]

    def _require_plain_model(self, preference: str | None) -> None:
        model = self.model(preference)
        advice = f'Set "model" under [adapters.{self.name}] in your config.toml.'
        if model is None and any("{model}" in word for word in self._command()):
            raise unavailable(self.name, f"Its command needs a model; the lane has none. {advice}")
        is_used = self._arguments(model) != self._arguments(None)
        if is_used and not self.config.model and not _MODEL_NAME.fullmatch(model or ""):
            raise unavailable(self.name, f"The lane's model is not a plain name. {advice}")

    def _named_paths(self) -> list[Path]:
        return [Path(os.path.expanduser(path)) for path in self.config.read]

    def _variables(self) -> dict[str, str]:
        return {name: os.environ[name] for name in self._variable_names() if name in os.environ}

    def _run(
        self,
        sandbox: Sandbox,
        argv: list[str],
        stdin: bytes = b"",
        meanwhile: Callable[[], None] = lambda: None,
    ) -> Output:
        try:
            output = sandbox.run(argv, self.config.timeout, stdin, meanwhile)
        except OSError as error:
            raise failed(self.name, f"could not be started: {error.strerror}.") from None
        if output.too_large:
            raise limits.REPLY.exceeded(f'The output of adapter "{self.name}"')
        if output.ended.timed_out:
            raise timed_out(self.name, self.config.timeout)
        if output.ended.code != 0:
            advice = 'Check its login, and that "env" and "read" give it what it needs.'
            said = quoted(self._error_text(output), self._secrets())
            raise failed(self.name, f"exited with code {output.ended.code}. {advice}{said}")
        return output

    def _command(self) -> list[str]:
        words = self.config.command or []
        return [os.path.expanduser(word) if word.startswith("~/") else word for word in words]

    def _arguments(self, model: str | None) -> list[str]:
        return [word.replace("{model}", model or "{model}") for word in self._command()[1:]]

    def _variable_names(self) -> list[str]:
        return self.config.env

    def _readable(self) -> list[Path]:
        return self._named_paths()

    def _writable(self) -> list[Path]:
        return []

    def _settings_digest(self) -> str | None:
        """Return a digest of the program's own settings that decide where it sends."""
        return None

    def _provider(self) -> str:
        return ""

    def _secrets(self) -> list[str]:
        argv = self._command()
        shown = shown_command(argv, ())
        return [*self._variables().values(), *(word for word in argv if word not in shown)]

    def _error_text(self, output: Output) -> str:
        return output.stderr

    def _set_up_home(self, sandbox: Sandbox) -> None:
        """Put into the fresh HOME what the program needs there."""

    def _deliver(self, sandbox: Sandbox, argv: list[str], packet: bytes) -> str:
        return self._run(sandbox, argv, packet).stdout.decode(errors="replace")


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()
