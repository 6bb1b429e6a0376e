"""A command's options, read from its function's signature."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, get_args, get_origin


class Option(NamedTuple):
    """`key` is the parameter's name, and `value` what the help calls its value."""

    key: str
    kind: Literal["switch", "one", "many"]
    value: str
    help: str
    positional: bool = False
    required: bool = False

    @property
    def flag(self) -> str:
        return "--" + self.key.rstrip("_").replace("_", "-")

    @property
    def usage(self) -> str:
        return self.value if self.positional else f"{self.flag} {self.value}".strip()


COMMON = (
    Option("cwd", "one", "DIR", "Start from this folder."),
    Option("json", "switch", "", "Print one JSON document."),
    Option("dry_run", "switch", "", "Write, run and send nothing."),
)


def options_of(body: Callable[..., Any]) -> list[Option]:
    """Each parameter is `Annotated[type, "VALUE", "Help."]`. Those before `*` are positional."""
    options = []
    for parameter in list(inspect.signature(body).parameters.values())[1:]:
        kind, *value, text = get_args(parameter.annotation)
        options.append(
            Option(
                parameter.name,
                "switch" if kind is bool else "many" if get_origin(kind) is Sequence else "one",
                "".join(value),
                text,
                positional=parameter.kind is not parameter.KEYWORD_ONLY,
                required=parameter.default is parameter.empty,
            )
        )
    return options
