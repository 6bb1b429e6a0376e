"""Python's modules, imports, attributes, and the strings that name a mock's target."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from boulder.languages.names.base import ALL, Field, Import, Name, Names, parts_of
from boulder.languages.nodes import field, find, text


class PythonNames(Names):
    folder_file = "__init__.py"
    takes_a_name = (
        r"(.*\.)?(patch(\.(object|dict|multiple))?|[gs]etattr|delattr|spy|import_module|__import__"
        r"|importorskip|run_module|import_string|get_model)"
    )

    @property
    def module(self) -> Name:
        return ("", *parts_of(re.sub(r"(^|/)__init__\.pyi?$|\.pyi?$", "", self.path)))

    def imports(self, root: Node) -> Iterator[Import]:
        for statement in find(root, {"import_statement", "import_from_statement"}):
            origin = self._origin(text(field(statement, "module_name")))
            if find(statement, {"wildcard_import"}):
                yield Import(ALL, origin, statement)
            for each in statement.children_by_field_name("name"):
                target = (*origin, *text(field(each, "name") or each).split("."))
                if alias := field(each, "alias"):
                    yield Import(text(alias), target, statement)
                elif origin or len(target) == 1:
                    yield Import(target[-1], target, statement)
                else:  # `import a.b` loads both, and binds `a`
                    yield Import("", target, statement)
                    yield Import(target[0], target[:1], statement)

    def written(self, statement: Node, imports: Sequence[Import]) -> str:
        return "; ".join(map(self._statement, imports)) or "pass"

    def fields(self, root: Node) -> Iterator[Field]:
        for assignment in find(root, {"assignment"}):
            if text(field(assignment, "left", "object")) == "self":
                yield Field(text(field(assignment, "left", "attribute")), assignment)

    def passed_on(self, root: Node) -> Iterator[Import]:
        yield from self.imports(root)
        for function in root.named_children:
            if text(field(function, "name")) == "__getattr__":
                for string in find(function, {"string_content"}):
                    yield Import(text(string), (), function)

    def labels_a_member(self, name: Node) -> bool:
        parent = name.parent
        if parent is None or name not in (field(parent, "name"), field(parent, "left")):
            return False
        if parent.type not in ("function_definition", "assignment"):
            return parent.type == "keyword_argument"
        while parent.parent and parent.type != "block":
            parent = parent.parent
        return parent.parent is not None and parent.parent.type == "class_definition"

    def in_string(self, string: str) -> Name | None:
        return tuple(string.split(".")) if re.fullmatch(r"\w+(\.\w+)*", string) else None

    def in_test_id(self, name: Name) -> str:
        """A doctest is named from the outermost package."""
        folders = parts_of(self.path)[:-1]
        inits = ("/".join([*folders[: at + 1], self.folder_file]) for at in range(len(folders)))
        packages = [at for at, path in enumerate(inits) if self.files.read(path) is not None]
        return "::" + ".".join(name[1 + min(packages, default=len(folders)) :])

    @classmethod
    def examples(cls, data: bytes) -> Iterator[tuple[int, int]]:
        for example in re.finditer(rb"(?m)>>> .*(?:\n[ \t]*\.\.\. .*)*", data):
            lines = re.compile(rb"(?:>>>|\.\.\.) (.*)").finditer(data, *example.span())
            yield from (line.span(1) for line in lines)

    def _origin(self, module: str) -> Name:
        dots = len(module) - len(module.lstrip("."))
        names = tuple(filter(None, module.split(".")))
        if not dots:
            return names
        return ("", *parts_of(self.path)[:-dots], *names)

    def _statement(self, each: Import) -> str:
        *above, last = each.target
        if each.local == ALL:
            return f"from {self._dotted(each.target)} import *"
        if not each.local:
            return f"import {self._dotted(each.target)}"
        if not above:
            return f"import {last} as {each.local}"
        return f"from {self._dotted(tuple(above))} import {last} as {each.local}"

    def _dotted(self, name: Name) -> str:
        if name[0]:
            return ".".join(name)
        steps = parts_of(posixpath.relpath("/".join([*name, ""]), f"/{self.path}/.."))
        return "." * (1 + steps.count("..")) + ".".join(step for step in steps if step != "..")
