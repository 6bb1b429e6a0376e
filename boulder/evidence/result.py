"""The signed result of `verify`. docs/evidence.md has the format."""

from typing import ClassVar, Literal

from boulder.evidence.scrutiny import Scrutiny, Waiver
from boulder.schema import OpenModel


class Counts(OpenModel):
    passed: int
    failed: int
    skipped: int


class Reuse(OpenModel):
    """Where and when the pass that stands in for this run was seen."""

    tree: str
    time: str


class HeldInputs(OpenModel):
    """The check ran on the files that these patterns match, whose content has this digest.

    `watched` means that it was seen to use no other file of the tree. `around` has what it found
    when it looked for other paths, or listed a folder.
    """

    patterns: list[str]
    digest: str
    watched: bool = False
    around: dict[str, str] = {}


class CheckFacts(OpenModel):
    required: bool
    status: str
    command: str = ""
    reason: str | None = None
    duration_ms: int = 0
    tests: Counts | None = None
    reused: Reuse | None = None
    inputs: HeldInputs | None = None


class CheckEntry(OpenModel):
    """An in-toto resource descriptor. `digest` is that of the check's definition."""

    name: str
    digest: dict[str, str]
    annotations: CheckFacts

    @property
    def definition(self) -> str:
        return self.digest.get("sha256", "")


class Result(OpenModel):
    """`required_checks` has every required check's definition, also when only some ran.

    `problems` has the message of each blocking concern too. `absent` are paths of the tree that
    were not on disk, and `caveats` other ways in which the disk differed from it. Results of
    `version` 1 are from the releases in which scrutiny was optional.
    """

    TYPE: ClassVar[str] = "https://in-toto.io/attestation/test-result/v0.1"
    VERSION: ClassVar[int] = 2

    version: int = 1
    result: Literal["PASSED", "WARNED", "FAILED"]
    configuration: list[CheckEntry]
    passed_tests: list[str] = []
    warned_tests: list[str] = []
    failed_tests: list[str] = []
    finished_at: str = ""
    required_checks: dict[str, str] = {}
    problems: list[str] = []
    waivers: list[Waiver] = []
    scrutiny: Scrutiny | None = None
    scrutiny_skipped: bool = False
    absent: list[str] = []
    caveats: list[str] = []

    def entry(self, name: str) -> CheckEntry | None:
        return next((entry for entry in self.configuration if entry.name == name), None)

    @property
    def is_quick_look(self) -> bool:
        """Whether it passed with --no-scrutiny. A failure counts with or without scrutiny."""
        return self.scrutiny_skipped and self.result != "FAILED"

    @property
    def passes(self) -> dict[str, str]:
        """The definition of each check that passed. A failed result vouches for none."""
        if self.result == "FAILED":
            return {}
        return {
            c.name: c.definition for c in self.configuration if c.annotations.status == "passed"
        }
