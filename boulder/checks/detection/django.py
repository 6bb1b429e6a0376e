"""Django: how a site or a reusable app starts its tests, and the check for missing migrations."""

import posixpath
import re
import shlex

from boulder.checks.detection import python
from boulder.checks.detection.folders import Folder
from boulder.checks.detection.offers import Offer
from boulder.checks.detection.python import MANAGE
from boulder.config.project import Check

_OWN_RUNNERS = ("runtests.py", "run_tests.py", "tests/runtests.py")
_TEST_SETTINGS = re.compile(
    r"(?:^|/)(?:settings[/_]test(?:s|ing)?|tests?_?settings|tests?/settings(?:/__init__)?)\.py$"
)
_ANY_SETTINGS = re.compile(r"(?:^|/)test[^/]*/(?:.*/)?settings\.py$")
_ARE_SETTINGS = re.compile(r"\bINSTALLED_APPS\b|(?m:^from \S+ import \*)")
_DEFAULT_SETTINGS = re.compile(r"""DJANGO_SETTINGS_MODULE["'][\s,=\]]+["']([\w.]+)""")


def test_command(folder: Folder, tests: list[str]) -> str | None:
    """Return what follows `python` to run the folder's tests, or None if they are not Django's."""
    if python.has_manage_script(folder):
        settings = _settings_for_tests(folder, _TEST_SETTINGS)
        if settings in (None, _default_settings(folder)):
            return f"{MANAGE} test"
        return f"{MANAGE} test --settings={settings}"
    uses_django = re.compile(r"(?m)^(?:from|import) (?:django|rest_framework)\b")
    # The tests may reach Django only through their forms and models.
    beside = tuple({f"{posixpath.dirname(test)}/" for test in tests})
    modules = [*tests, *(f for f in folder.files if f.startswith(beside) and f.endswith(".py"))]
    if not any(uses_django.search(folder.text(module)) for module in modules[:100]):
        return None
    if runner := next(filter(folder.has, _OWN_RUNNERS), None):
        return runner
    sites = _sites_in(folder)
    settings = _settings_for_tests(folder, _TEST_SETTINGS)
    if sites and (not settings or sites[0].is_test_data):
        return f"{shlex.quote(folder.way_to(sites[0]))}/{MANAGE} test"
    settings = settings or _settings_for_tests(folder, _ANY_SETTINGS)
    return settings and f"-m django test --settings={settings}"


def settings_module(folder: Folder) -> str | None:
    return _settings_for_tests(folder, _TEST_SETTINGS) or _default_settings(folder)


def add_migrations(offer: Offer) -> None:
    """Offer it to `init` alone, since it opens the real database, and creates a SQLite one."""
    folder = offer.folder
    sites = [each for each in _sites_in(folder) if each == folder or not each.is_unlikely_project]
    if not sites or not offer.for_init:
        return
    script = shlex.quote(f"{folder.way_to(sites[0])}/{MANAGE}".removeprefix("./"))
    run = f"{python.command_for(folder, 'python')} {script} makemigrations --check --dry-run"
    offer.add("migrations", Check(run=run))
    for file in filter(re.compile(r"settings.*\.py$").search, sites[0].files):
        offer.leftovers += re.findall(
            r"""["'/](\w[\w.-]*\.(?:sqlite3?|db))["']""", sites[0].text(file)
        )


def _sites_in(folder: Folder) -> list[Folder]:
    """Return the folders with a manage.py that belong to this project, the likeliest first."""
    projects = {each for each in python.projects(folder.layout) if not each.is_unlikely_project}
    projects.add(folder)
    sites = filter(python.has_manage_script, folder.layout.folders_with(MANAGE))
    own = [site for site in sites if next(f for f in site.upwards if f in projects) == folder]
    return sorted(own, key=lambda site: (site.is_sample, len(site.above)))


def _default_settings(folder: Folder) -> str | None:
    return next(iter(_DEFAULT_SETTINGS.findall(folder.text(MANAGE))), None)


def _settings_for_tests(folder: Folder, named_so: re.Pattern[str]) -> str | None:
    for file in sorted(filter(named_so.search, folder.files), key=len):
        module = re.sub(r"^src/|(?:/__init__)?\.py$", "", file).replace("/", ".")
        text = folder.text(file)
        if (
            re.fullmatch(r"[\w.]+", module)
            and _ARE_SETTINGS.search(text)
            and "def test" not in text
        ):
            return module
    return None
