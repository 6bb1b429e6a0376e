"""The modules of JavaScript and TypeScript, with `import`, `export` and `require`."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from boulder.languages.javascript import CALLBACKS
from boulder.languages.names.base import ALL, Field, Import, Name, Names, parts_of
from boulder.languages.nodes import ancestors, field, find, parts, text

_ENDING = re.compile(r"((^|/)index)?(\.d)?(\.[cm]?[jt]sx?)?$")
_SUFFIXES = (".ts", ".js", ".tsx", ".jsx", ".mts", ".mjs", ".cts", ".cjs")
_LOADS = r"require|import|(?:jest|vi)\.(?:require|import)(?:Actual|Mock)"
_LOADING = re.compile(rf"""((?:await )?(?:{_LOADS}))\(\s*["']([^"']+)["']\s*\)(?:\.([\w$]+))?""")
_LISTS_OF_DEFINITIONS = ("enum_body", "object", "export_clause", "formal_parameters")
_BINDINGS = {"variable_declarator": ("name", "value"), "assignment_expression": ("left", "right")}


class JavaScriptNames(Names):
    folder_file = "index.js"
    takes_a_name = (
        rf"{_LOADS}|require\.resolve|proxyquire|rewire|esmock|(.*\.)?spyOn"
        r"|(jest|vi)\.(\w*[mM]ock\w*|replaceProperty)|(.*\.)?mock\.(method|module|getter|setter)"
        r"|(sinon|sandbox|td)\.(stub|spy|replace\w*)"
    )

    @property
    def module(self) -> Name:
        return ("", *parts_of(_ENDING.sub("", self.path, count=1)))

    def imports(self, root: Node) -> Iterator[Import]:
        for statement in find(root, {"import_statement", "export_statement", *_BINDINGS}):
            if statement.type in _BINDINGS:
                yield from self._loaded(statement)
            elif field(statement, "source"):
                yield from self._declared(statement)

    def written(self, statement: Node, imports: Sequence[Import]) -> str:
        if statement.type not in _BINDINGS:
            return " ".join(self._declaration(statement, each) for each in imports)
        loads = ", ".join(self._load(statement, each) for each in imports) or "{} = {}"
        return loads if statement.type == "variable_declarator" else f"void ({loads})"

    def fields(self, root: Node) -> Iterator[Field]:
        for node in find(root, {"assignment_expression", *_LISTS_OF_DEFINITIONS}):
            owner = text(field(node, "left", "object"))
            if owner == "this" or owner.endswith(".prototype"):
                name = text(field(node, "left", "property"))
                yield Field(name, node, owner.partition(".")[0] if "." in owner else None)
            elif node.type != "assignment_expression":
                for each in filter(_is_a_definition, parts(node)):
                    keys = (field(each, key) for key in ("alias", "name", "key", "pattern"))
                    yield Field(text(next(filter(None, keys), each)), each)

    def passed_on(self, root: Node) -> Iterator[Import]:
        yield from (each for each in self.imports(root) if each.local == ALL)
        for node in find(root, {"export_specifier", "shorthand_property_identifier"}):
            if node.type == "export_specifier" or _is_exported(node):
                yield Import(text(field(node, "alias") or field(node, "name") or node), (), node)

    def in_string(self, string: str) -> Name:
        path = _ENDING.sub("", string, count=1)
        if not string.startswith("."):
            return tuple(path.split("/"))
        return ("", *parts_of(posixpath.join(posixpath.dirname(self.path), path)))

    def as_string(self, name: Name, like: str) -> str:
        ending = like[len(_ENDING.sub("", like, count=1)) :]
        if name[0]:
            return "/".join(name) + ending
        path = "/".join(name[1:])
        relative = posixpath.relpath(f"/{path}", f"/{self.path}/..")
        if not re.match(r"\.\.(/|$)|\.$", relative):
            relative = f"./{relative}"
        return relative + (self._ending(path, ending) if "." in ending else "")

    def _ending(self, path: str, like: str) -> str:
        """Return what completes the path of a module's file. `.js` may stand for `.ts`."""
        endings = (index + suffix for index in ("", "/index") for suffix in _SUFFIXES)
        real = next((e for e in endings if self.files.read((path + e).lstrip("/"))), like)
        return re.sub(r"tsx?$", "js", real) if like.endswith("js") else real

    def _declared(self, statement: Node) -> Iterator[Import]:
        origin = self.in_string(text(field(statement, "source"))[1:-1])
        is_type = re.match(r"\w+ type\b(?! from)", text(statement)) is not None
        specifiers = ("import_specifier", "export_specifier")
        kinds = ("identifier", "namespace_import", "namespace_export", *specifiers)
        bound = find(statement, kinds, skip=(*kinds, "import_attribute"))
        for each in bound:
            if each.type in specifiers:
                name = text(field(each, "name"))
                only_type = is_type or text(each).startswith("type ")
                local = text(field(each, "alias")) or name
                yield Import(local, (*origin, name), statement, is_type=only_type)
            elif each.type == "identifier":
                yield Import(text(each), (*origin, "default"), statement, is_type=is_type)
            else:
                yield Import(text(parts(each)[0]), origin, statement, True, is_type)
        if not bound:
            local = ALL if statement.type == "export_statement" else ""
            yield Import(local, origin, statement, is_module=True)

    def _loaded(self, statement: Node) -> Iterator[Import]:
        pattern, value = (field(statement, side) for side in _BINDINGS[statement.type])
        loading = _LOADING.fullmatch(text(value))
        if loading is None or pattern is None:
            return
        origin = (*self.in_string(loading[2]), *filter(None, [loading[3]]))
        if pattern.type == "identifier":
            yield Import(text(pattern), origin, statement, is_module=not loading[3])
        elif pattern.type == "object_pattern" and not loading[3]:
            pairs = [re.fullmatch(r"([\w$]+)(?:: *([\w$]+))?", text(p)) for p in parts(pattern)]
            for pair in filter(None, pairs if all(pairs) else []):
                yield Import(pair[2] or pair[1], (*origin, pair[1]), statement)

    def _source(self, each: Import, like: str) -> str:
        module = each.target if each.is_module else each.target[:-1]
        return f'"{self.as_string(module, like)}"'

    def _declaration(self, statement: Node, each: Import) -> str:
        source = self._source(each, text(field(statement, "source"))[1:-1])
        verb = statement.type.partition("_")[0] + (" type" if each.is_type else "")
        name = each.target[-1]
        if not each.local:
            return f"import {source};"
        if each.is_module:
            what = "*" if each.local == ALL else f"* as {each.local}"
        elif verb == "export":
            what = f"{{ {name} as {each.local} }}"
        else:
            what = each.local if name == "default" else f"{{ {name} as {each.local} }}"
        return f"{verb} {what} from {source};"

    def _load(self, statement: Node, each: Import) -> str:
        loading = _LOADING.fullmatch(text(field(statement, _BINDINGS[statement.type][1])))
        assert loading is not None
        pattern = each.local if each.is_module else f"{{ {each.target[-1]}: {each.local} }}"
        return f"{pattern} = {loading[1]}({self._source(each, loading[2])})"


def _is_a_definition(entry: Node) -> bool:
    """Return whether an entry in one of those lists is one. A key of plain data is not."""
    if entry.type == "export_specifier":
        return field(entry, "alias") is not None
    if entry.type.endswith("_parameter"):
        return re.match(r"(public|protected|private|readonly)\s", text(entry)) is not None
    if entry.type == "pair":
        value = field(entry, "value")
        return (value is not None and value.type in CALLBACKS) or _is_exported(entry)
    return entry.type in ("method_definition", "enum_assignment", "property_identifier")


def _is_exported(entry: Node) -> bool:
    _, holder, *_ = ancestors(entry)
    return text(field(holder, "left")) == "module.exports"
