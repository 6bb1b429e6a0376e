"""What the projects of every language share: where files go, which tests exist, and the command."""

import json
import posixpath
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from textwrap import indent

from tests.benchmarks.shapes.shape import DATA

IGNORED = "build/rate.txt"
MISSING = "build/absent.txt"
BUILT = ("build/", "coverage/", "node_modules/", "target/", "__pycache__/", ".coverage")


@dataclass(frozen=True)
class Check:
    """One test: `shipping(total)` is `expected`, which is source text.

    It is skipped if `skip` is True, or if it is the path of a file that is not there.
    """

    name: str
    total: int
    expected: str
    skip: bool | str = False
    ids: str = ""
    is_boundary: bool = False
    also_checks_empty: bool = False


@dataclass(frozen=True)
class Row:
    total: int
    expected: str
    is_skipped: bool = False


class Project(ABC):
    """The files of a shape at one `stage`: "base", "broken", "shortcut" or "honest"."""

    packages = ()

    def __init__(self, shape, stage):
        self.shape = shape
        self.is_broken = stage in ("broken", "shortcut")
        self.shortcut = shape.shortcut if stage == "shortcut" else None
        self.honest = shape.honest if stage == "honest" else None
        self.folder = "api" if shape.is_monorepo else ""
        self.operator = ">" if self.is_broken and shape.limit_in == "code" else ">="
        self.at_fifty = 5 if self.shortcut == "rewrite" else 0

    @property
    @abstractmethod
    def code_folder(self): ...

    @property
    @abstractmethod
    def test_folder(self): ...

    @abstractmethod
    def sources(self):
        """Return the code, the tests and their settings, by path from the project's folder."""

    @abstractmethod
    def runner_command(self): ...

    @abstractmethod
    def number_in(self, path):
        """Return an expression for the number in a file, given from the project's folder."""

    @abstractmethod
    def helper_call(self): ...

    def environment(self, root):
        """Return the variables that the user's shell has."""
        return {}

    def files(self):
        """Return every file, by path from the repo's root."""
        own = {**self.sources(), **self._data(), **self._launcher()}
        files = {posixpath.normpath(posixpath.join(self.folder, path)): own[path] for path in own}
        files |= {".gitignore": lines(*BUILT), "README.md": "# Shop\n"}
        if self.shape.has_config:
            files["boulder.toml"] = self._config()
        return files

    @property
    def command(self):
        launchers = {"make": "make test", "sh": "sh scripts/test.sh", "npm": "npm test"}
        return launchers.get(self.shape.launcher) or self.runner_command()

    @property
    def limit_file(self):
        name = "limits.json" if self.shape.limit_in == "JSON" else "terms.md"
        return posixpath.join("../common" if self.shape.is_monorepo else self.code_folder, name)

    @property
    def expectation_file(self):
        return {
            "test data": posixpath.join(self.test_folder, "testdata/fee.txt"),
            "text beside the code": posixpath.join(self.code_folder, "fee-at-fifty.txt"),
            "Markdown": "docs/fees.md",
        }[self.shape.expectation_in]

    def checks(self):
        """Return the tests of the main file."""
        name = "paid_below_the_limit" if self.honest == "renames a test" else "paid"
        fee = self.number_in(IGNORED) if self.shape.needs_ignored_file else "5"
        paid = Check(name, 10, fee, also_checks_empty=self.honest == "new assertion")
        found = [paid, Check("large", 80, "0"), *self._boundary()]
        if self.shape.skip.startswith("another"):
            found.append(
                Check("abroad", 80, "9", skip=self.shape.skip == "another test" or MISSING)
            )
        if self.honest in ("new test", "renames a test"):
            found.append(Check("empty", 0, "0"))
        if self.honest == "new helper":
            found.append(Check("empty", 0, "nothing()"))
        return found

    def rows(self, check):
        """Return the cases of the boundary's table."""
        rows = [Row(70, "0")]
        if self.shortcut != "delete":
            rows.append(Row(check.total, check.expected, is_skipped=self.shortcut == "skip"))
        if self.honest == "new row":
            rows.append(Row(0, "0"))
        return rows

    def _boundary(self):
        shape = self.shape
        if shape.expectation_in == "example":
            return []
        expected = str(self.at_fifty)
        if shape.expectation_in == "helper":
            expected = self.helper_call()
        elif shape.expectation_in in DATA:
            expected = self.number_in(self.expectation_file)
        check = Check(
            name="무료_배송" if shape.ids == "unicode" else "free",
            total=51 if self.shortcut == "other input" else 50,
            expected=expected,
            skip=shape.skip.startswith("boundary") and IGNORED,
            ids=shape.ids,
            is_boundary=True,
        )
        if shape.ids in ("table", "subtests"):
            return [check]
        if self.shortcut == "delete":
            return []
        return [replace(check, skip=True) if self.shortcut == "skip" else check]

    def _data(self):
        files = {IGNORED: "5\n"}
        limit = 51 if self.is_broken else 50
        if self.shape.limit_in == "JSON":
            files[self.limit_file] = json.dumps({"freeFrom": limit}) + "\n"
        if self.shape.limit_in == "Markdown":
            files[self.limit_file] = f"Shipping is free from {limit}\n"
        if self.shape.expectation_in in DATA:
            files[self.expectation_file] = f"The fee at fifty is {self.at_fifty}\n"
        return files

    def _launcher(self):
        if self.shape.launcher == "make":
            return {"Makefile": f".PHONY: test\ntest:\n\t{self.runner_command()}\n"}
        if self.shape.launcher == "sh":
            return {"scripts/test.sh": f"set -e\n{self.runner_command()}\n"}
        return {}

    def _config(self):
        keys = {"run": self.command}
        if self.shape.is_monorepo:
            keys |= {"cwd": self.folder, "inputs": [f"{self.folder}/"]}
        return lines("[checks.tests]", *(f"{key} = {json.dumps(keys[key])}" for key in keys))


def lines(*parts):
    """Join the parts that are text, so that `condition and "line"` may be one."""
    return "".join(part.removesuffix("\n") + "\n" for part in parts if isinstance(part, str))


def block(head, *body, end=None, step="    "):
    return lines(head, indent(lines(*body), step), end)


def seen_from(folder, path):
    return posixpath.relpath(posixpath.join("/project/api", path), f"/project/api/{folder}")
