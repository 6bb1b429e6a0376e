"""Go's packages, which are folders, and the module whose path they are imported by."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from tree_sitter import Node

from boulder.languages.names.base import ALL, Field, Import, Name, Names, parts_of
from boulder.languages.nodes import field, find, parts, text

_CLAUSE = re.compile(rb"(?m)^package (\w+?)(?:_test)?\b")


class GoNames(Names):
    folder_file = "doc.go"
    manifest = "go.mod"
    is_scoped_by_folder = True
    embeds_types = True
    takes_a_name = r".*\.(On|(Method|Field)ByName|Assert(Not)?Called|AssertNumberOfCalls)"

    @cached_property
    def module(self) -> Name:
        return self._package_of(self.path)

    def imports(self, root: Node) -> Iterator[Import]:
        """Yield the package's own clause too, which brings in its names."""
        for clause in _clauses(root):
            yield Import("" if text(clause).endswith("_test") else ALL, self.module, clause)
        for spec in find(root, {"import_spec"}, skip={"block"}):
            target = tuple(text(field(spec, "path"))[1:-1].split("/"))
            local = text(field(spec, "name")) or self._usual_name(target)
            yield Import({".": ALL, "_": ""}.get(local, local), target, spec)

    def written(self, statement: Node, imports: Sequence[Import]) -> str:
        if statement.type == "package_clause":
            outside = "_test" if text(statement).endswith("_test") else ""
            added = [each for each in imports if each.local not in ("", ALL)]
            more = "".join(f"; import {self._spec(each)}" for each in added)
            return f"package {self._usual_name(self.module)}{outside}{more}"
        specs = "; ".join(map(self._spec, imports))
        is_listed = statement.parent and statement.parent.type == "import_spec_list"
        return specs if is_listed else f"({specs})"

    def fields(self, root: Node) -> Iterator[Field]:
        for types in (node for node in parts(root) if node.type == "type_declaration"):
            for each in find(types, {"field_declaration"}):
                names = each.children_by_field_name("name")
                yield from (Field(text(name), each) for name in names if name.is_named)

    def labels_a_member(self, name: Node) -> bool:
        element = name.parent
        entry = element and element.parent
        return entry is not None and entry.type == "keyed_element" and parts(entry)[0] == element

    def in_test_id(self, name: Name) -> str:
        return "/".join(name) + "::"

    def test_name(self, name: str, renamed: Mapping[str, str]) -> str:
        """`go test` refuses an example that is named for something that does not exist."""
        if not name.startswith("Example"):
            return name
        words = name.removeprefix("Example").split("_")
        return "Example" + "_".join(renamed.get(word, word) for word in words)

    def declared_name(self, root: Node) -> str:
        return "".join(text(each).split()[-1] for each in _clauses(root))

    @classmethod
    def project_name(cls, manifest: bytes) -> Name:
        found = re.search(r'(?m)^module\s+"?([^\s"]+)', manifest.decode(errors="replace"))
        return tuple(found[1].split("/")) if found else ()

    def _package_of(self, path: str) -> Name:
        top, manifest = self.nearest_manifest(path)
        return (*(self.project_name(manifest) or ("",)), *parts_of(path)[len(parts_of(top)) : -1])

    @cached_property
    def _declared_names(self) -> dict[Name, str]:
        """The name of each package that the change has a file in."""
        files = {posixpath.dirname(p): p for p in self.files.changed if p.endswith(".go")}
        clauses = {path: _CLAUSE.search(self.files.read(path) or b"") for path in files.values()}
        return {self._package_of(path): each[1].decode() for path, each in clauses.items() if each}

    def _usual_name(self, package: Name) -> str:
        last = [part for part in ("", *package) if not re.fullmatch(r"v\d+", part)][-1]
        return self._declared_names.get(package) or re.sub(r"^go-|[-.].*", "", last)

    def _spec(self, each: Import) -> str:
        path = '"{}"'.format("/".join(each.target))
        if each.local == self._usual_name(each.target):
            return path
        return "{} {}".format({ALL: ".", "": "_"}.get(each.local, each.local), path)


def _clauses(root: Node) -> list[Node]:
    return [node for node in parts(root) if node.type == "package_clause"]
