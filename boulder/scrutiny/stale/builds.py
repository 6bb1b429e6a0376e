"""`tree.stale_build`: a check used a product that was built before its source was edited."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from boulder.checks.outcomes import Outcome
from boulder.errors import named
from boulder.evidence.statements import Concern
from boulder.languages import is_test
from boulder.repo.git import Git
from boulder.repo.workspace import State
from boulder.scrutiny.answers import Answer
from boulder.scrutiny.findings import Finding
from boulder.scrutiny.passes import running_tests
from boulder.scrutiny.products import SCRIPTS, Build, builds_of, is_library, is_linked
from boulder.scrutiny.stale.freshness import Freshness
from boulder.scrutiny.stale.sites import Site
from boulder.scrutiny.stale.uses import Uses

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


class StaleBuilds:
    """Made before the checks run. The blobs are those of the changed paths."""

    def __init__(self, state: State, git: Git, tree: str, blobs: Mapping[str, str | None]) -> None:
        self._root, self._blobs = state.root, blobs
        self._freshness = Freshness(state, git, tree, blobs)
        self._real_files = cache(lambda files: {os.path.realpath(state.root / f) for f in files})
        builds = [each for each in builds_of(git, blobs) if blobs[each.source] or each.is_certain]
        old = (build for build in builds if not self._freshness.is_fresh(build))
        self._old = {build: self._freshness.stamps(build) for build in old}
        self.watched = {file for build in self._old for file in self._real_files(build.files)}

    def used(self, uses: Uses, sites: Sequence[Site], outcomes: Sequence[Outcome]) -> Answer:
        old, answer = defaultdict[str, list[Build]](list), Answer()
        for build in self._not_rebuilt(outcomes):
            was_used = self._was_used(build, uses, outcomes)
            if was_used or (was_used is None and build.is_certain):
                old[build.source].append(build)
            elif was_used is None:
                answer.unknown.append(
                    f"{named(list(build.products), _NAMED)} is older than {build.source}, and this"
                    " system does not tell whether a check used it. Build it again."
                )
        by_products = defaultdict(list)
        for source, builds in old.items():
            by_products[_outermost(builds)].append(source)
        for products, sources in by_products.items():
            what = named(list(products), _NAMED)
            answer.raised.append(self._raised(f"{what}, which was built", sources, _REBUILD))
        for site in sites:
            if sources := list(self._installed_earlier(site)):
                what = f"a copy of the project in {_shown(self._root, site.folder)}"
                answer.raised.append(
                    self._raised(f"{what}, which was installed", sources, _REINSTALL)
                )
        return answer

    def remember(self) -> None:
        """Keep which sources the products are now known to be built from."""
        for build, stamps in self._old.items():
            if self._freshness.stamps(build) != stamps:
                self._freshness.note_fresh(build)
        self._freshness.save()

    def _not_rebuilt(self, outcomes: Sequence[Outcome]) -> Iterator[Build]:
        self._freshness.look_again()
        ran_jvm_build = any(_JVM_BUILD.search(outcome.check.command) for outcome in outcomes)
        for build, stamps in self._old.items():
            is_current = ran_jvm_build and build.files[0].endswith(".class")
            if not is_current and self._freshness.stamps(build) == stamps:
                yield build

    def _was_used(self, build: Build, uses: Uses, outcomes: Sequence[Outcome]) -> bool | None:
        """Return None where that could not be observed."""
        files = self._real_files(build.files)
        if any(files & process for process in uses.processes):
            return True
        # Linters and Jest's index open modules too, so only loading counts where it can be seen.
        if _would_be_seen_loading(build.files[0], outcomes):
            return False
        return None if uses.opened is None else bool(files & uses.opened)

    def _installed_earlier(self, site: Site) -> Iterator[str]:
        """Yield the changed sources of which the checks loaded an older, installed copy."""
        for source in self._blobs:
            if source in site.users or is_test(source):
                continue
            if is_linked(source) and any(map(is_library, site.loaded)):
                own = sorted(filter(is_library, site.copies_of(self._root, source)))
                files = tuple(str(site.folder / file) for file in own)
                if not self._freshness.is_fresh(Build(source, files, files)):
                    yield source
            elif self._has_other_copy(site, source):
                yield source

    def _has_other_copy(self, site: Site, source: str) -> bool:
        path, parts = self._root / source, source.split("/")
        for start in range(len(parts)):
            copy = "/".join(parts[start:])
            if copy in site.loaded and (site.folder / copy).is_file():
                # A module's name starts above its package: `shop/utils.py` is no `utils`.
                if start and self._root.joinpath(*parts[:start], "__init__.py").exists():
                    return False
                is_same = path.is_file() and path.read_bytes() == (site.folder / copy).read_bytes()
                return not is_same and copy in site.copies_of(self._root, source)
        return False

    def _raised(self, what: str, sources: list[str], remedy: str) -> Finding:
        message = f"The checks used {what} before {named(sources, _NAMED)} changed. {remedy}"
        blobs = ascii([(source, self._blobs[source]) for source in sources])
        digest = hashlib.sha256(blobs.encode()).hexdigest()
        return Finding(
            Concern(id="tree.stale_build", message=message, path=sources[0], digest=digest)
        )


def _would_be_seen_loading(file: str, outcomes: Sequence[Outcome]) -> bool:
    testing = running_tests(outcomes, len(outcomes))
    runners = {runner for outcome in testing for runner in outcome.runners}
    return all(set(outcome.runners) - {"junit"} for outcome in testing) and any(
        file.endswith(suffixes) and runners & its_runners
        for suffixes, its_runners in _RUNNERS_OF_MODULES.items()
    )


def _outermost(builds: list[Build]) -> tuple[str, ...]:
    products = {product for build in builds for product in build.products}
    folders = tuple(f"{product}/" for product in products)
    return tuple(sorted(product for product in products if not product.startswith(folders)))


def _shown(root: Path, folder: Path) -> str:
    return str(folder.relative_to(root)) if folder.is_relative_to(root) else "their environment"
