"""Maven and Gradle: one check for a whole build, judged by the JUnit reports of its modules."""

import glob
import os
import re

from boulder.checks.detection.folders import Folder, Layout, input_patterns, with_dependencies
from boulder.checks.detection.offers import Offer
from boulder.config.project import Check

POM = "pom.xml"
GRADLE_SETTINGS = ("settings.gradle", "settings.gradle.kts")
GRADLE_FILES = ("build.gradle", "build.gradle.kts", *GRADLE_SETTINGS)

_TEST_FILE = re.compile(r"(?:^|/)src/\w*[tT]est/|(?:Test|Tests|Spec)\.(?:java|kt|groovy|scala)$")
_OTHER_BUILD = re.compile(r"""(?:<module>|<relativePath>|includeBuild[ (]+["'])([^<"']+)""")


def projects(layout: Layout) -> list[Folder]:
    return layout.folders_with(POM, *GRADLE_FILES)


def is_member(folder: Folder) -> bool:
    """Return whether it is a module of a build further up."""
    if not uses_gradle(folder):
        return any(folder in _modules(parent) for parent in folder.above)
    is_own_build = folder.has(*GRADLE_SETTINGS) and not folder.path.endswith("buildSrc")
    return not is_own_build and any(parent.has(*GRADLE_SETTINGS) for parent in folder.above)


def propose(offer: Offer) -> None:
    folder = offer.folder
    offer.is_covered = is_member(folder)
    has_tests = folder.is_root or any(map(_TEST_FILE.search, folder.files))
    is_run_by_make = any(each.check.command.startswith("make test") for each in offer.earlier)
    if offer.is_covered or is_run_by_make or not has_tests:
        return
    if uses_gradle(folder):
        # Gradle would call tests that it has seen before up to date, and write no report.
        command = (
            f"{_program(folder, 'gradlew', 'gradle')} cleanTest test --no-build-cache --no-daemon"
        )
        reports = "**/build/test-results/**/TEST-*.xml"
    else:
        command = f"{_program(folder, 'mvnw', 'mvn')} -B test"
        reports = "**/target/surefire-reports/TEST-*.xml"
    junit = os.path.join(glob.escape(folder.path), reports)
    offer.add("tests", Check(run=command, junit=junit))


def inputs(folder: Folder) -> list[str] | None:
    poms = [parent.file(POM) for parent in folder.above if parent.has(POM)]
    return input_patterns(with_dependencies(folder, _other_builds), poms)


def uses_gradle(folder: Folder) -> bool:
    """Return whether the build is Gradle's. With the files of both, the wrapper decides."""
    if folder.has(POM) and folder.has(*GRADLE_FILES):
        return folder.has("gradlew") and not folder.has("mvnw")
    return not folder.has(POM)


def _program(folder: Folder, wrapper: str, installed: str) -> str:
    if not folder.has(wrapper):
        return installed
    if os.access(folder.layout.root / folder.file(wrapper), os.X_OK):
        return f"./{wrapper}"
    return f"sh {wrapper}"


def _modules(folder: Folder) -> list[Folder | None]:
    pom = re.sub(r"(?s)<!--.*?-->", "", folder.text(POM))
    return [folder.at(path.strip()) for path in re.findall(r"<module>([^<]+)", pom)]


def _other_builds(folder: Folder) -> list[Folder]:
    paths = _OTHER_BUILD.findall("\n".join(map(folder.text, (POM, *GRADLE_SETTINGS))))
    found = [folder.at(path.strip().removesuffix(POM)) for path in paths]
    return [each for each in found if each and each not in folder.above]
