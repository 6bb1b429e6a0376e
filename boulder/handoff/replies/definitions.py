"""Puts whole definitions into a file by name, leaving its other bytes alone."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import dropwhile
from operator import not_

from boulder.errors import BoulderError
from boulder.handoff.replies.code import (
    Code,
    Item,
    block_code,
    is_import,
    is_left_out,
    is_preamble,
    refuse_if_broken,
    refuse_unless_valid,
)
from boulder.handoff.replies.draft import BOM, Draft, Form, refusal
from boulder.handoff.replies.imports import Splice, import_splices, orphaned_imports
from boulder.handoff.replies.keeping import with_kept_parts
from boulder.languages import nodes
from boulder.languages import source as syntax

_LANGUAGES = "Python, JavaScript, TypeScript, Go, Rust and Java"
_HOLDERS = ("class", "interface", "enum", "impl", "trait", "module", "struct", "type")
_TAKES_SELF = re.compile(
    r"(?s)(?:@.*?\n\s*+)*?(?:@(?:class|static)method\b"
    r"|[\w ()]*?\b(?:def|fn) \w++[^(]*+\(\s*+(?:&(?:'\w++ )?)?(?:mut )?self\b)"
)
_LAST_THING = re.compile(r"if __name__\b|module\.exports\s*=|export default \w+;?$|#\[cfg\(test")


def apply_definitions(draft: Draft, path: str, text: str, name: str) -> None:
    """Put a block's definitions into a file. The label may name a class or a method."""
    if not syntax.can_parse(path):
        raise refusal(path, f"definitions are read only for {_LANGUAGES}. Send it whole.")
    form = Form(path, draft.content(path) or b"")
    form.admit(text)
    present = form.text.removeprefix(BOM)
    file = Code(draft, path, present)
    refuse_unless_valid(path, file)
    merge = _Merge(path, file, block_code(draft, path, text), name)
    merged = text
    if present or name:
        merged = _spliced(path, file, merge.splices(), form.ending)
    if merge.replaced:
        merged = with_kept_parts(file, Code(draft, path, merged), merge.replaced, form.ending)
    if file.source.language == "go":
        result = Code(draft, path, merged)
        merged = _spliced(path, result, orphaned_imports(file, result), form.ending)
    refuse_if_broken(draft, path, present or "\n", merged, "the file with these definitions")
    data = form.encoded(form.text.removesuffix(present) + merged)
    names = [item.path for item in merge.replaced]
    draft.write(path, data, unquoted=merge.drops_methods, replaced=names)


def _spliced(path: str, file: Code, splices: list[Splice], ending: str) -> str:
    lines = [line if line.endswith("\n") else line + ending for line in file.lines]
    result: list[str] = []
    done = 0
    # They were made backwards. Additions at one place keep the block's order.
    in_order = splices[::-1]
    for start, end, new in sorted(in_order, key=lambda splice: splice[:2]):
        if start < done:
            raise refusal(path, "the block holds both a class and a method of it.")
        result += lines[done:start]
        result += [line + ending for line in (new if result else dropwhile(not_, new))]
        done = end
    text = "".join(result + lines[done:])
    if lines != file.lines:  # it had no final newline
        return text.removesuffix(ending)
    return text


class _Merge:
    """Works out the splices that put one block's definitions into one file."""

    def __init__(self, path: str, file: Code, block: Code, label: str) -> None:
        self.path, self.file, self.block, self.label = path, file, block, label
        self.language = file.source.language
        self.drops_methods = False
        self.replaced: list[Item] = []
        self.made: list[Splice] = []
        self.first_use: dict[str, int] = {}  # the line above which a new name is needed
        self.named: dict[str, list[Item]] = defaultdict(list)
        for item in file.everything:
            self.named[item.name].append(item)
        self.bottom = len(file.lines)
        for node in file.statements[-2:]:
            if _LAST_THING.match(nodes.text(node)):
                self.bottom = min(self.bottom, file.comment_above(node.start_point[0]))

    def splices(self) -> list[Splice]:
        self._refuse_other_statements()
        for item in self.block.items:
            item.owner = item.owner or self._owner(item)
        items = [self._with_its_group(item) for item in self.block.items if self._leads(item)]
        self._put_all(items, None)
        imports = import_splices(self.path, self.file, self.file.statements, self.block.statements)
        return self.made + imports

    def _refuse_other_statements(self) -> None:
        line = self.block.loose_line()
        own = {nodes.text(node) for node in self.file.statements if is_preamble(node)}
        for node in filter(is_preamble, self.block.statements):
            if nodes.text(node) not in own:
                line = nodes.first_line(node)
        if line:
            problem = f"line {line} of its block is no definition, constant or import."
            raise refusal(self.path, f"{problem} Send a diff or the whole file.")
        wanted = self.label.rpartition(".")[2]
        defined = {item.name for item in self.block.everything}
        if wanted and wanted not in defined and not self._holders(self.label):
            raise self._refusal(self.label, "the block does not define it.")

    def _leads(self, item: Item) -> bool:
        return not self._is_in_new_group(item) or nodes.parts(item.node.parent)[0] == item.node

    def _with_its_group(self, item: Item) -> Item:
        """Widen an item to its Go `const ( ... )`, if the names in that are all new."""
        if not self._is_in_new_group(item):
            return item
        group = next(node for node in self.block.statements if nodes.holds(node, item.node))
        return replace(item, start=group.start_point[0], end=nodes.last_line(group), node=group)

    def _is_in_new_group(self, item: Item) -> bool:
        if not _is_grouped(item):
            return False
        names = [nodes.text(nodes.field(spec, "name")) for spec in nodes.parts(item.node.parent)]
        return not any(self.named[name] for name in names)

    def _holders(self, path: str) -> list[Item]:
        found = self.named[path.rpartition(".")[2]]
        kinds = ("impl", "trait", "module") if self.language == "rust" else _HOLDERS
        return [item for item in found if item.path == path and item.kind in kinds]

    def _owner(self, item: Item) -> str:
        """Return the class that a definition goes into, or nothing for the file itself."""
        parent, _, last = self.label.rpartition(".")
        if self.language == "go":
            return ""
        if item.name == last and (parent or item.kind != "method"):
            return parent
        is_method = item.is_member or item.kind == "method"
        is_method |= bool(_TAKES_SELF.match(nodes.text(item.node)))
        names_a_class = self._holders(self.label) and not any(
            each.name == last and each.kind in _HOLDERS for each in self.block.items
        )
        could_be_method = item.kind == "function" and self.language in ("python", "rust")
        if names_a_class and (is_method or could_be_method):
            return self.label
        if not is_method:
            return ""
        if parent:
            return parent
        owners = {each.owner for each in self.named[item.name] if each.kind not in _HOLDERS}
        if not owners and self.language == "java":
            owners = {each.path for each in self.file.items}
        owners = owners - {""} or owners
        if len(owners) != 1:
            problem = "it is unclear which class this method is for."
            raise self._refusal(item.name, f"{problem} Label it PATH::Class.method.")
        return owners.pop()

    def _put_all(self, items: list[Item], holders: list[Item] | None) -> None:
        groups: dict[tuple[str, str], list[Item]] = defaultdict(list)
        for item in items:
            group = groups[item.path, item.role]
            if group and item.role != "overload":
                raise self._refusal(item.path, "the block defines it twice.")
            group.append(item)
        # Backwards, so that each new name is placed knowing what uses it.
        for group in reversed(groups.values()):
            self._put(group, holders)

    def _put(self, group: list[Item], holders: list[Item] | None) -> None:
        new = group[0]
        candidates = self.named[new.name]
        if holders:
            candidates = [member for holder in holders for member in holder.members]
        olds = [old for old in candidates if (old.path, old.role) == (new.path, new.role)]
        if not all(item.is_alone for item in group + olds) or new.node in self.block.shared:
            raise self._refusal(new.path, "it shares a line with another statement. Send a diff.")
        if any(map(_depends_on_order, group + olds)):
            raise self._refusal(new.path, "its value depends on its place. Send a diff.")
        if olds and self.language == "rust" and new.kind in ("impl", "module") and new.members:
            self._merge_members(new, olds)
        elif len(olds) > 1 and new.role != "overload":
            raise self._refusal(new.path, "the file has several. Send a diff.")
        elif olds:
            self._replace(olds, group)
        else:
            self._add(group, holders)

    def _merge_members(self, new: Item, olds: list[Item]) -> None:
        """Merge a Rust `impl` or `mod`, which lists only what changes in it."""
        scope, wanted = (nodes.parts(nodes.field(each.node, "body")) for each in (olds[0], new))
        rows = {row for member in new.members for row in range(member.start, member.end)}
        if not all(is_import(node) or node.start_point[0] in rows for node in wanted):
            raise self._refusal(new.path, "it holds more than definitions. Send a diff.")
        self._put_all(new.members, olds)
        self.made += import_splices(self.path, self.file, scope, wanted)

    def _replace(self, olds: list[Item], group: list[Item]) -> None:
        old, new = olds[0], group[0]
        self._check_losses(old, new)
        self.replaced.append(old)
        start, top = old.start, self.block.top(new)
        if self.file.is_python or top == new.start:
            top = new.start
        else:  # the new doc comment replaces the old one, but never the file's header
            start = self.file.top(old) or start
        lines = self._lines(group, top, self.file.indent(old.start), _is_grouped(old))
        self.made.append(Splice(start, old.end, lines))
        self.made += [Splice(other.start, other.end, []) for other in olds[1:]]
        if not self.file.indent(old.start):
            self._note_uses(group, self.file.top(old))

    def _add(self, group: list[Item], holders: list[Item] | None) -> None:
        new = group[0]
        namesakes = [old for old in self.named[new.name] if old.path == new.path]
        if namesakes and not holders and new.kind != "impl":
            above, indent = new.role == "overload", self.file.indent(namesakes[0].start)
            at = self.file.top(namesakes[0]) if above else namesakes[-1].end
        elif new.owner and self.language != "go":
            at, indent = self._end_of_holder(new, holders)
            above = False
        else:
            at, indent = self._line_for(group), ""
            above = at < len(self.file.lines)
            self._note_uses(group, at)
        gap = ["", ""] if self.file.is_python and not new.owner else [""]
        lines = self._lines(group, self.block.top(new), indent, False)
        self.made.append(Splice(at, at, lines + gap if above else gap + lines))

    def _end_of_holder(self, new: Item, holders: list[Item] | None) -> tuple[int, str]:
        found = holders or self._holders(new.owner)
        if self.language == "rust":
            found = ([each for each in found if each.role == "impl"] or found)[:1]
        if len(found) != 1:
            raise self._refusal(new.path, "the file has no such class, or several.")
        inside = nodes.field(found[0].declaration, "body")
        rows = [each.start for each in found[0].members]
        rows += [node.start_point[0] for node in nodes.parts(inside)]
        own = self.file.indent(found[0].start)
        indent = self.file.indent(rows[0]) if rows else own + "    "
        if indent == own or found[0].end - found[0].start == 1:
            raise self._refusal(new.path, "its class is on one line. Send it all.")
        # Outside Python, the last line closes the class.
        return found[0].end if self.file.is_python else found[0].end - 1, indent

    def _line_for(self, group: list[Item]) -> int:
        """Return a line above a new name's first use, unless it needs something below that."""
        if self.language not in ("python", "javascript"):
            return self.bottom
        at = self.first_use.get(group[0].name, self.bottom)
        needs = [old for name in _used(group) for old in self.named[name][:1] if not old.owner]
        if any(old.start >= at for old in needs):
            return self.bottom
        return at

    def _lines(self, group: list[Item], top: int, indent: str, grouped: bool) -> list[str]:
        new = group[0]
        lines = self.block.moved(new, top, indent)
        # In Go, only a declaration outside a group has its keyword.
        if grouped and not _is_grouped(new):
            lines[new.start - top] = re.sub(r"\w+ ", "", lines[new.start - top], count=1)
        elif _is_grouped(new) and not grouped:
            keyword = new.node.type.partition("_")[0]
            lines[new.start - top] = f"{keyword} {lines[new.start - top]}"
        for overload in group[1:]:
            lines += self.block.moved(overload, overload.start, indent)
        return lines

    def _note_uses(self, group: list[Item], at: int) -> None:
        for name in _used(group):
            self.first_use[name] = min(at, self.first_use.get(name, at))

    def _check_losses(self, old: Item, new: Item) -> None:
        if old.node in self.file.shared:
            raise self._refusal(old.path, "it shares a line with another statement. Send a diff.")
        kept = {(member.name, member.role): member for member in new.members}
        pairs = [(old, new)]
        for member in old.members:
            if (member.name, member.role) in kept:
                pairs.append((member, kept[member.name, member.role]))
            elif member.kind == "method" and old.path != self.label:
                self.drops_methods = True
        if any(is_left_out(self.file, before, self.block, after) for before, after in pairs):
            raise self._refusal(old.path, "a part of it is left out. Ask for the code in full.")

    def _refusal(self, name: str, problem: str) -> BoulderError:
        return refusal(f"{self.path}, definition {name[:200]}", problem)


def _used(items: list[Item]) -> set[str]:
    return {nodes.text(name) for item in items for name in nodes.find(item.node, {"identifier"})}


def _is_grouped(item: Item) -> bool:
    return item.node.type in ("const_spec", "var_spec", "type_spec", "type_alias")


def _depends_on_order(item: Item) -> bool:
    return _is_grouped(item) and bool(nodes.find(item.node.parent, {"iota"}))
