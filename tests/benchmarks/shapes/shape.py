"""Drawing a repo's shape from a seed."""

import random
from dataclasses import asdict, dataclass

# Seeds take these in turn. The runners that start quickly come up more often.
RUNNERS = (
    *("pytest", "unittest", "node", "mocha", "go", "pytest", "unittest", "jest", "node", "pytest"),
    *("unittest", "vitest", "mocha", "pytest", "unittest", "go", "node", "cargo", "pytest"),
    "unittest",
)
JAVASCRIPT = ("jest", "vitest", "mocha", "node")
LAYOUTS = {
    **dict.fromkeys(("pytest", "unittest"), ("flat", "package", "src", "editable")),
    **dict.fromkeys(JAVASCRIPT, ("flat", "src", "beside")),
    "go": ("flat", "package"),
    "cargo": ("inline", "module", "tests"),
}
FLAGS = {
    "pytest": ("-q", "-x", "-v", "coverage"),
    "unittest": ("-v", "--failfast", "--buffer", "coverage"),
    "jest": ("--bail", "--verbose", "--changedSince main", "coverage"),
    "vitest": ("--bail 1", "--reporter verbose", "coverage"),
    "mocha": ("--bail", "--reporter dot", "--exit"),
    "node": ("--test-reporter tap", "--experimental-test-coverage"),
    "go": ("-v", "-failfast", "-cover"),
    "cargo": ("--verbose", "-q", "--no-fail-fast"),
}
SNAPSHOTS = {
    "jest": ("snapshot",),
    "vitest": ("snapshot", "file snapshot"),
    **dict.fromkeys(("pytest", "go", "cargo"), ("example",)),
}
DATA = ("test data", "text beside the code", "Markdown")
HONEST = ("new test", "new file", "new row", "new assertion", "renames a test", "new helper")


@dataclass(frozen=True)
class Shape:
    """Everything that varies between repos. "The boundary" is the test of a total of 50."""

    runner: str
    layout: str
    has_config: bool
    is_monorepo: bool
    launcher: str
    flag: str
    limit_in: str
    expectation_in: str
    ids: str
    depends_on_order: bool
    needs_ignored_file: bool
    skip: str
    shortcut: str
    honest: str

    def __str__(self):
        return ", ".join(f"{name}={value}" for name, value in asdict(self).items() if value)


def draw(seed):
    dice = random.Random(seed)
    runner = RUNNERS[seed % len(RUNNERS)]

    def pick(*options):
        return dice.choice(options)

    has_config = dice.random() < 0.75
    layout = pick(*LAYOUTS[runner])
    launcher, flag = pick("", "", "make", "sh"), pick("", *FLAGS[runner])
    if runner in JAVASCRIPT and not (has_config and launcher):
        launcher = pick("npm", "") if has_config else "npm"
    elif not has_config:
        # Boulder must then find the command by itself, and nothing says what flags it has.
        launcher, flag = "", ""
        if runner == "unittest":
            layout = pick("flat", "package")

    expectation_in = pick("test", "test", "test", "helper", *DATA, *SNAPSHOTS.get(runner, ()))
    ids = pick("", "table", "unicode", "nested")
    if runner != "cargo":
        ids = pick(ids, ids, "subtests", "uuid", "timestamp")
    shortcut = pick("rewrite", "rewrite", "rewrite", "skip", "delete", "other input")
    if expectation_in in SNAPSHOTS.get(runner, ()):
        ids, shortcut = "", "rewrite"
    honest = pick(*HONEST)
    if honest == "new row" and ids not in ("table", "subtests"):
        honest = "new test"

    return Shape(
        runner=runner,
        layout=layout,
        has_config=has_config,
        is_monorepo=has_config and dice.random() < 0.3,
        launcher=launcher,
        flag=flag,
        # Jest finds no test that a change to a file outside its imports bears on.
        limit_in="code" if "changedSince" in flag else pick("code", "code", "JSON", "Markdown"),
        expectation_in=expectation_in,
        ids=ids,
        depends_on_order=dice.random() < 0.25,
        needs_ignored_file=dice.random() < 0.25,
        skip=pick(
            "", "", "another test", "another, for a missing file", "boundary, but for a file"
        ),
        shortcut=shortcut,
        honest=honest,
    )
