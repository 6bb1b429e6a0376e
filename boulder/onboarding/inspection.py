"""inspect: what a repo is made of, and what could go wrong in it."""

from collections import Counter
from collections.abc import Iterator, Mapping

from boulder.config.project import Check
from boulder.errors import named
from boulder.languages import is_code, is_test, language_of
from boulder.profiles.models import Profile
from boulder.repo.git import visible_files
from boulder.runs.project import Repo
from boulder.schema import Model


class LikelyCheck(Model):
    name: str
    command: str
    required: bool


class LikelyCheckBelow(LikelyCheck):
    """One that runs in a folder of its own."""

    cwd: str
    inputs: list[str] | None


class Inspection(Model):
    """`detected` has the languages, the most used first."""

    name: str
    active_profile: Profile
    detected: list[str]
    likely_verification: list[LikelyCheckBelow | LikelyCheck]
    protected_paths: list[str]
    risks: list[str]


def inspection(repo: Repo) -> Inspection:
    files = visible_files(repo.root)
    languages = Counter(language_of(path) for path in files if is_code(path))
    return Inspection(
        name=repo.name,
        active_profile=repo.profile(None),
        detected=[language for language, _ in languages.most_common() if language],
        likely_verification=likely_checks(repo.checks),
        protected_paths=repo.protected().patterns,
        risks=list(_risks(repo, files)),
    )


def likely_checks(checks: Mapping[str, Check]) -> list[LikelyCheck]:
    return [_likely(name, check) for name, check in checks.items()]


def _likely(name: str, check: Check) -> LikelyCheck:
    likely = LikelyCheck(name=name, command=check.command, required=check.required)
    if check.cwd is None:
        return likely
    return LikelyCheckBelow(**dict(likely), cwd=check.cwd, inputs=check.inputs)


def _risks(repo: Repo, files: list[str]) -> Iterator[str]:
    if not any(check.required for check in repo.checks.values()):
        yield "No check is required, so nothing has to pass."
    if any(map(is_code, files)) and not any(map(is_test, files)):
        yield "There is code, but no test file."
    if repo.git is None:
        yield "This is no git repo, so the gate and the audit cannot work."
    if not repo.config.checks:
        yield from repo.detection.notes
    protected = repo.protected()
    if exposed := [path for path in files if path in protected]:
        yield f"Protected files that git tracks or would commit: {named(exposed, 5)}."
