"""Cuts a reply into its answer, the answer into blocks, and finds the file that each is for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from boulder.errors import BoulderError

_FENCE = re.compile(r"^([ \t]*+)(`{3,}+(?![^\n]*`)|~{3,}+)([^\n]*)\n?", re.MULTILINE)
DIFF_START = re.compile(r"^(?:diff --git |--- [^\n]*+\n\+\+\+ )", re.MULTILINE)
_FENCE_OR_DIFF = re.compile(f"{_FENCE.pattern}|{DIFF_START.pattern}", re.MULTILINE)
_NOT_DIFF = re.compile(r"^[^ +\-@\\\r\n]", re.MULTILINE)
_WORDS = re.compile(
    r"^(?![ +\-@\\\r\n]|diff |index |(?:new|old|deleted) (?:file )?mode|(?:rename|copy) (?:from|to)"
    r"|(?:dis)?similarity |Binary files |GIT binary).+",
    re.MULTILINE,
)
_REMOVAL = re.compile(r"\n-(?! \S|-)")
_MARKDOWN = re.compile(r"\b(?:markdown|mdx?)\b", re.IGNORECASE)

_TAG = r"(?:\w{1,20}:)?(?:think(?:ing)?|thoughts?|reason(?:ing)?|reflection|scratchpad|analysis)"
_OPENS = (
    rf"^[ \t]*+(?:<{_TAG}(?: [^<>\n]{{0,80}})?>|\[{_TAG}\]|◁think▷|Thinking\.\.\.$"
    r"|<\|(?:begin_of_thought|start_thinking)\|>"
    r"|(?:<\|start\|>assistant)?<\|channel\|?>(?:analysis|commentary|thought))"
)
_CLOSES = (
    rf"</{_TAG}>|\[/{_TAG}\]|◁/think▷|^\.\.\.done thinking\.|<\|end_(?:of_thought|thinking)\|>"
    r"|<\|channel\|>final[^\n]{0,40}?<\|message\|>|assistantfinal|<channel\|>"
)
_FOLDED = r"^<details[^\n<>]*+>\s*+<summary>\W*+(?:think|thought|reasoning)"
_MARK = re.compile(
    rf"(?im)(?P<opens>{_OPENS})|(?P<folded>{_FOLDED})|(?<![`\"'])(?:{_CLOSES})(?![\"']|`[^`])"
)
_CLOSE = re.compile(rf"(?im){_CLOSES}")
_FOLD_CLOSE = re.compile("</details>")
_DIFF_LINE = re.compile(r"(?m)^[ +-].*")
_LAST_TOKEN = re.compile(r"\n?<\|\w{1,30}\|>\s{0,9}\Z")
_MOST_THOUGHTS = 50

NO_LAST_NEWLINE = (
    "the reply stops in this line with no newline, so it may be cut off. "
    "Ask again, or if it is whole, end it with a newline."
)

Kind = Literal["file", "whole", "definitions", "delete", "path", "mention"]

_LONGEST = 1200
_KEYWORDS: dict[Kind, str] = {
    "whole": r"(?:new|whole|full|complete|create|add|replace) file|새 파일|전체 파일",
    "definitions": r"(?:replace )?definitions?(?: in| for)?|정의",
    "delete": r"(?:deleted?|removed?) file|파일 삭제",
    "file": r"(?:(?:updated?|modified|changed) )?file ?(?:name|path)?(?: \d+)?|path|파일명?|경로",
}
_KEYWORD = re.compile(
    "(?:" + "|".join(f"(?P<{kind}>{words})" for kind, words in _KEYWORDS.items()) + ")"
    r"\**+ ?:\**+\s*+(?P<rest>.+)",
    re.IGNORECASE,
)
_DECORATION = re.compile(r"(?:[#>*=\s-]++|\d++[.)]\s)*+")
_TARGET = re.compile(
    r"""(?:`(?P<ticks>[^`]++)`|"(?P<quotes>[^"]++)"|(?P<bare>[^`"*]+?))"""
    r"""[*:]*+(?:\s\((?P<remark>[^()]*+)\))?[*:]*+(?:\s[=-]{3,})?"""
)
_EXCERPT = re.compile(r"(?i)\b(?:lines? \d|excerpt|partial|snippet|append|add to)")
_INFO = re.compile(
    r"""(?:[\w+#-]++[:\s]\s*+)?(?:\{?(?:title|file|filename|path|name)=)?"""
    r"""(?:"([^"]++)"|'([^']++)'|([^\s}]++))\}?"""
)
_COMMENT = re.compile(r"(?:#|//|--|<!--|/\*) (.+?)(?: -->| \*/)?")
_SHELLS = "sh bash zsh fish shell console terminal shell-session powershell pwsh ps1 bat cmd"
SHELL_WORDS = frozenset(_SHELLS.split())
_SUFFIXES = (
    "py pyi md mdx rst txt toml json yaml yml ini cfg conf xml csv tsv html css scss js jsx mjs "
    "cjs ts tsx vue svelte go mod rs c h cc cpp hpp cs java kt swift rb php lua sql sh bash zsh "
    "ps1 bat tf proto lock env j2 svg typed in gradle properties patch diff"
)
_FILE_NAME = re.compile(
    rf"\.(?:{'|'.join(_SUFFIXES.split())})$|/[^/.]*+\.[A-Za-z]\w*+$|^\.[\w.-]++$|^(?:/|\.\.[/\\])"
    r"|(?:^|/)(?:Makefile|Dockerfile|Justfile|Gemfile|Procfile|LICENSE|README|CODEOWNERS)$"
)
_SUFFIX_OF = {
    "python": "py",
    "python3": "py",
    "pyi": "py",
    "markdown": "md",
    "text": "txt",
    "javascript": "js",
    "typescript": "ts",
    "rust": "rs",
    "ruby": "rb",
    "yml": "yaml",
}


@dataclass(frozen=True)
class Block:
    """A fenced block or a bare diff, with the prose before it."""

    prose: str  # the text between the previous block and this one
    info: str = ""
    body: str = ""
    fenced: bool = False
    closed: bool = True
    start: int = 0  # where its prose starts
    may_be_cut: bool = False  # a bare diff with nothing after it

    @property
    def language(self) -> str:
        return re.split(r"[\s:{,]", self.info, maxsplit=1)[0].lower()


@dataclass(frozen=True)
class Label:
    """Which file a block is for, and what its author wants done with it."""

    kind: Kind  # "file", "path" and "mention" leave open whether the block is the whole file
    path: str
    name: str = ""  # the Class.method of path::Class.method

    @property
    def explicit(self) -> bool:
        return self.kind not in ("path", "mention")

    @property
    def suffix(self) -> str:
        return self.path.rpartition(".")[2].lower()


def answer_in(text: str, error_id: str, source: str) -> str:
    """Return a reply without its reasoning, and so without the drafts in that.

    A mark inside a block is a file's content. A closing mark alone ends all that is above it.
    """
    answer = ""
    for _ in range(_MOST_THOUGHTS):
        mark = _first_mark(text)
        if mark is None:
            return answer + _LAST_TOKEN.sub("\n", text)
        end: re.Match[str] | None = mark
        if mark.lastgroup:
            answer += text[: mark.start()]
            end = _end_of(mark)
        elif text[mark.start() - 1 : mark.start()] == text[mark.end() : mark.end() + 1] == " ":
            what = f"it is unclear whether {mark[0]} ends reasoning. Keep only the answer."
            raise BoulderError(error_id, f"{source}: {what}")
        else:
            answer = ""
        if end is None:
            what = "its reasoning never ends, so it was cut off. Ask again."
            raise BoulderError(error_id, f"{source}: {what}")
        text = text[end.end() :]
    raise BoulderError(error_id, f"{source} has too much reasoning in it. Keep only the answer.")


def _end_of(opening: re.Match[str]) -> re.Match[str] | None:
    if opening["folded"]:
        return _FOLD_CLOSE.search(opening.string, opening.end())
    return _CLOSE.search(opening.string, opening.end())


def _first_mark(text: str) -> re.Match[str] | None:
    if not _MARK.search(text):
        return None
    for block in blocks_in(text, bare_diffs=True):
        outside = block.prose
        if not block.fenced:
            outside += _DIFF_LINE.sub(lambda line: " " * len(line[0]), block.body)
        for found in _MARK.finditer(outside):
            if mark := _MARK.match(text, block.start + found.start()):
                return mark
    return None


def blocks_in(text: str, *, bare_diffs: bool = False) -> Iterator[Block]:
    """Yield each block. The last one has no body, and carries the closing prose."""
    position = 0
    while start := (_FENCE_OR_DIFF if bare_diffs else _FENCE).search(text, position):
        prose, top = text[position : start.start()], position
        if not start[2]:
            body = _without_closing_prose(text[start.start() : _diff_end(text, start.start())])
            position = start.start() + len(body)
            yield Block(prose, "diff", body, start=top, may_be_cut=position == len(text))
            continue
        markdown = bool(_MARKDOWN.search(f"{_last_line(prose.rstrip())} {start[3]}"))
        end = _closing_fence(text, start, markdown)
        body = text[start.end() : end.start() if end else len(text)]
        if start[1]:
            body = re.sub(rf"(?m)^[ \t]{{1,{len(start[1])}}}", "", body)
        position = end.end() if end else len(text)
        yield Block(prose, start[3].strip(), body, fenced=True, closed=end is not None, start=top)
    yield Block(text[position:], start=position)


def _without_closing_prose(diff: str) -> str:
    """Drop the prose after a bare diff, which may be a label or delete a file."""
    last_change = max(diff.rfind("\n+"), diff.rfind("\n@@"), diff.rfind("\ndiff "))
    last_change = max([last_change, *(removal.start() for removal in _REMOVAL.finditer(diff))])
    for line in _WORDS.finditer(diff):
        if line.start() > last_change or ((label := label_on(line[0])) and label.explicit):
            return diff[: line.start()]
    return diff


def _diff_end(text: str, position: int) -> int:
    """Return where a bare diff ends. An indented fence inside a hunk is a context line."""
    in_hunk = False
    for fence in _FENCE.finditer(text, position):
        hunk = text.rfind("\n@@", position, fence.start())
        in_hunk = (in_hunk or hunk >= 0) and not _NOT_DIFF.search(
            text, max(position, hunk + 1), fence.start()
        )
        if not (in_hunk and fence[1]):
            return fence.start()
        position = fence.start()
    return len(text)


def _closing_fence(text: str, start: re.Match[str], markdown: bool) -> re.Match[str] | None:
    """Find a block's end. Models nest fences, so one that names a language opens another."""

    def next_fence(position: int) -> re.Match[str] | None:
        for fence in _FENCE.finditer(text, position):
            if fence[2].startswith(opening) and len(fence[1]) <= indent:
                return fence
        return None

    opening, indent = start[2], len(start[1])
    depth = 0
    fence = next_fence(start.end())
    while fence:
        if fence[3].strip():
            depth += 1
        elif depth:
            depth -= 1
        elif markdown and _opens_inner_block(text, fence):
            depth = 1
        else:
            return fence
        fence = next_fence(fence.end())
    return None


def _opens_inner_block(text: str, fence: re.Match[str]) -> bool:
    """Return whether code follows this fence: it touches both fences, as prose seldom does."""
    following = _FENCE.search(text, fence.end())
    if not following or following[3].strip() or following[2] != fence[2]:
        return False
    between = text[fence.end() : following.start()].removesuffix("\n")
    first, last = between.partition("\n")[0].strip(), _last_line(between).strip()
    return bool(first and last) and not last.endswith(":") and not label_on(last)


def _last_line(text: str) -> str:
    return text[text.rfind("\n") + 1 :]


def label_and_body(block: Block) -> tuple[Label | None, str]:
    """Return a block's label, and its body without a first-line comment that is the label."""
    label, inside, body = _in_prose(block.prose, block.language), _in_info(block.info), block.body
    if inside and not (label and label.path == inside.path and label.explicit):
        return inside, body
    if label and label.kind != "mention":
        return label, body
    first, _, rest = body.partition("\n")
    comment = _COMMENT.fullmatch(first.strip()) if len(first) <= _LONGEST else None
    if comment and (inside := label_on(comment[1])) and inside.kind != "delete":
        return inside, rest
    return label, body


def label_on(line: str) -> Label | None:
    """Return the label on a line, if that is all that the line holds."""
    if len(line) > _LONGEST or ("." not in line and ":" not in line and "file" not in line):
        return None
    text = _DECORATION.sub("", " ".join(line.split()), count=1)
    keyword = _KEYWORD.fullmatch(text)
    target = _TARGET.fullmatch(keyword["rest"].lstrip("*") if keyword else text)
    if not target:
        return None
    if _EXCERPT.search(target["remark"] or ""):
        return None
    path, _, name = (target["ticks"] or target["quotes"] or target["bare"]).partition("::")
    if target["bare"] and " " in path and not (keyword and looks_like_file(path)):
        return None
    if not keyword and (not looks_like_file(path) or (" " in path and "/" in path.split()[-1][:1])):
        return None
    kind: Kind = next((kind for kind in _KEYWORDS if keyword and keyword[kind]), "path")
    if kind in ("file", "path"):
        if name:
            kind = "definitions"
        elif re.match(r"(?i)new|whole|full|complete", target["remark"] or ""):
            kind = "whole"
    return Label(kind, path, name.replace("::", "."))


def looks_like_file(word: str) -> bool:
    return "://" not in word and bool(_FILE_NAME.search(word))


def _in_info(info: str) -> Label | None:
    match = _INFO.fullmatch(info) if len(info) <= _LONGEST else None
    return label_on(f"`{match[1] or match[2] or match[3]}`") if match else None


def _in_prose(prose: str, language: str) -> Label | None:
    """Return the nearest label in the section. Past a sentence, the language must agree too."""
    lines = [line for line in prose.rstrip().rsplit("\n", 12)[-12:] if line.strip()]
    for distance, line in enumerate(reversed(lines)):
        if label := label_on(line):
            if label.kind == "delete":
                return None
            if distance == 0 or _agrees(label, language) or (label.explicit and not language):
                return label
            break
        if line.startswith("#"):
            break
    return _mentioned(lines[-1], language) if lines else None


def _mentioned(line: str, language: str) -> Label | None:
    """Return the file in a sentence such as "Here is the new `calc.py`:"."""
    if len(line) > _LONGEST or not (line.rstrip("* \r").endswith(":") or line.startswith("#")):
        return None
    if re.search(r"(?i)\b(?:example|usage|output|currently|before|was|instead)\b|예시|출력", line):
        return None
    words = {word for word in re.findall(r"`([^`\s]++)`", line) if looks_like_file(word)}
    label = label_on(words.pop()) if len(words) == 1 else None
    return replace(label, kind="mention") if label and _agrees(label, language) else None


def _agrees(label: Label, language: str) -> bool:
    same = _SUFFIX_OF.get(language, language) == _SUFFIX_OF.get(label.suffix, label.suffix)
    return same or language == "diff"
