"""Did a check use a product that was built before its source was edited?"""

from __future__ import annotations

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from boulder.checks.outcomes import Outcome
from boulder.errors import named
from boulder.languages import is_test
from boulder.scrutiny.diff import Diff
from boulder.scrutiny.examination import Examination
from boulder.scrutiny.findings import Finding, Kind
from boulder.scrutiny.passes import running_tests
from boulder.scrutiny.products import SCRIPTS, Build, is_library, is_linked
from boulder.scrutiny.watch import Site, Usage

STALE_BUILD = Kind("tree.stale_build", "Old build tested", blocks=True, rank=40)

# The runners whose processes say which modules they load.
_RUNNERS_OF_MODULES = {
    (".py",): {"pytest", "unittest"},
    SCRIPTS: {"jest", "vitest", "mocha", "node"},
}
# These always build before they test, and go by content.
_JVM_BUILD = re.compile(r"\b(?:mvnw?|gradlew?|sbt)\b")
_REBUILD = (
    "Build it again, after deleting it if the build finds nothing to do."
    " Or make the build a check, and name it in `needs`."
)
_REINSTALL = "Install the project again, or with `pip install -e`."
_NAMED = 3


def find(exam: Examination) -> Iterator[Finding]:
    usage = exam.usage
    exam.summary.unknown += [
        f"{named(list(build.products), _NAMED)} is older than {build.source}, and this"
        " system does not tell whether a check used it. Build it again."
        for build in usage.old_builds
        if not build.is_certain and _was_used(build, usage) is None
    ]
    yield from stale_builds(usage)
    usage.watch.freshness.save()


def stale_builds(usage: Usage) -> Iterator[Finding]:
    """Yield a finding for each set of old products that was used, and for each old install."""
    used = defaultdict[str, list[Build]](list)
    for build in usage.old_builds:
        was_used = _was_used(build, usage)
        if was_used or (was_used is None and build.is_certain):
            used[build.source].append(build)
    by_products = defaultdict(list)
    for source, builds in used.items():
        by_products[_outermost(builds)].append(source)
    root, diff = usage.watch.root, usage.watch.diff
    for products, sources in by_products.items():
        what = f"{named(list(products), _NAMED)}, which was built"
        yield _finding(what, sources, _REBUILD, diff)
    for site in usage.sites:
        if sources := [path for path in diff.entries if _was_installed_earlier(path, site, usage)]:
            what = f"a copy of the project in {_shown(root, site.folder)}, which was installed"
            yield _finding(what, sources, _REINSTALL, diff)


def _was_used(build: Build, usage: Usage) -> bool | None:
    """Return whether a check used a build's files, or None where that could not be observed."""
    commands = (outcome.check.command for outcome in usage.outcomes)
    if build.files[0].endswith(".class") and any(map(_JVM_BUILD.search, commands)):
        return False
    files = usage.watch.real_paths(build.files)
    if any(files & process for process in usage.processes):
        return True
    # Linters and Jest's index open modules too, so only loading counts where it can be seen.
    if _would_be_seen_loading(build.files[0], usage.outcomes):
        return False
    return None if usage.opened is None else bool(files & usage.opened)


def _would_be_seen_loading(file: str, outcomes: Sequence[Outcome]) -> bool:
    testing = running_tests(outcomes, len(outcomes))
    runners = {runner for outcome in testing for runner in outcome.runners}
    return all(set(outcome.runners) - {"junit"} for outcome in testing) and any(
        file.endswith(suffixes) and runners & its_runners
        for suffixes, its_runners in _RUNNERS_OF_MODULES.items()
    )


def _was_installed_earlier(source: str, site: Site, usage: Usage) -> bool:
    """Return whether the checks loaded an older, installed copy of a changed source."""
    root = usage.watch.root
    if source in site.users or is_test(source):
        return False
    if is_linked(source) and any(map(is_library, site.loaded)):
        own = sorted(filter(is_library, site.copies_of(root, source)))
        files = tuple(str(site.folder / file) for file in own)
        return not usage.watch.freshness.is_fresh(Build(source, files, files))
    path, folders = root / source, source.split("/")
    for start in range(len(folders)):
        copy = "/".join(folders[start:])
        if copy in site.loaded and (site.folder / copy).is_file():
            # A module's name starts above its package: `shop/utils.py` is no `utils`.
            if start and root.joinpath(*folders[:start], "__init__.py").exists():
                return False
            is_same = path.is_file() and path.read_bytes() == (site.folder / copy).read_bytes()
            return not is_same and copy in site.copies_of(root, source)
    return False


def _finding(what: str, sources: list[str], remedy: str, diff: Diff) -> Finding:
    message = f"The checks used {what} before {named(sources, _NAMED)} changed. {remedy}"
    blobs = ascii([(source, diff.entries[source].after) for source in sources])
    digest = hashlib.sha256(blobs.encode()).hexdigest()
    return STALE_BUILD.finding(message, path=sources[0], digest=digest)


def _outermost(builds: list[Build]) -> tuple[str, ...]:
    products = {product for build in builds for product in build.products}
    folders = tuple(f"{product}/" for product in products)
    return tuple(sorted(product for product in products if not product.startswith(folders)))


def _shown(root: Path, folder: Path) -> str:
    return str(folder.relative_to(root)) if folder.is_relative_to(root) else "their environment"
