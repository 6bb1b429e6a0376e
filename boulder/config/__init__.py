"""Project, user and legacy configuration. Here is what more than one of them has."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, StringConstraints

from boulder.repo.patterns import checked_pattern
from boulder.schema import Name, TypedModel

LEGACY_FILE = "boulder.yaml"

Mode = Literal["local-only", "detect-and-suggest", "packet-only", "approval-gated-send"]
Pattern = Annotated[str, AfterValidator(checked_pattern)]
Seconds = Annotated[float, Field(gt=0, le=7 * 24 * 3600)]
Variable = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
Word = Annotated[str, StringConstraints(pattern=r"^[^\x00]*$")]


class HandoffPolicy(TypedModel):
    allow: list[Name] | None = Field(default=None, description="The only adapters to send to.")
