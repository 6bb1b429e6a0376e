"""A secret a few words from its name: "the password for staging is ...", "비밀번호는 ...입니다"."""

from collections.abc import Iterator

from boulder.handoff.redaction import values
from boulder.handoff.redaction.names import Label, label_of
from boulder.handoff.redaction.reading import trimmed, value_at
from boulder.handoff.redaction.spans import MASK, Rule, Span, word_set

_REACH = 8
_TOKEN = Rule(r"[ \t]*+(?:\r?\n[ \t]*+)?([!-~\0]++|[^\0-~]++)")
_TRAILING_NAME = Rule(
    r"""(?<![!-~])["'`(]?([!#-&*-_a-~]{6,160}+)["'`)]?"""
    r"(?: (?:as|is|was|for) (?:the|my|our|your|its|an?)|[이가을를은는]| [이가을를은는])"
    r" (?:[\w가-힣]{1,16} ){0,2}$"
)
# After one of these comes the value itself.
_LINKS = word_set(
    "is was are be to as now it's its : = - -> => → — / use using try with "
    "은 는 이 가 을 를 값은 값"
)
# After one of these comes a reference to something else.
_POINTERS = word_set(
    "commit commits sha hash digest checksum revision rev in at since by see from for of on id "
    "request trace build version branch tag issue ticket pr user job run uuid fingerprint via "
    "커밋 해시 버전 요청 브랜치 이슈 지문"
)
_KOREAN_LINKS = ("은", "는", "을", "를")


def in_sentence(text: str, name_start: int, name_end: int, label: Label) -> Iterator[Span]:
    if text.startswith(("/", "::", "("), name_end) and not text.startswith("(", name_end):
        return
    yield from _before(text, name_start, label)
    position, previous = name_end, ""
    for _ in range(_REACH):
        token = _TOKEN.regex.match(text, position, position + 200)
        if not token or MASK in token[1]:
            return
        if "\n" in token[0] and previous not in _LINKS and not previous.endswith(":"):
            return
        word, position = token[1].lower(), token.end()
        span = _candidate(text, token.start(1), label, previous)
        if span:
            yield span
            if not text.startswith((" to ", "에서 ", " -> "), span.end):
                return
        elif word.endswith((".", "?", "!", ";")) or (word.isalpha() and label_of(word) == label):
            return
        previous = word


def _candidate(text: str, start: int, label: Label, previous: str) -> Span | None:
    start += text.startswith(("(", ":"), start)
    value = value_at(text, start)
    if not value or len(value.text) < 4 or (value.text.isalpha() and len(value.text) < 8):
        return None
    start, word = value.start, value.text
    if "=" in word.rstrip("=") and values.is_wordy(word.partition("=")[0]):
        return None
    is_link = previous in _LINKS or previous.endswith((":", *_KOREAN_LINKS))
    linked = is_link or not previous
    if label.kind in ("credential", "password") and not values.is_location(word):
        # `admin:hunter2` and `admin/hunter2`
        user, _, rest = word.replace("/", ":", 1).partition(":")
        if user.isalpha() and values.is_chosen(rest) and ":" not in rest and "/" not in rest:
            start, word, linked, previous = start + len(user) + 1, rest, True, "/"
    if previous == "/" and label.kind == "credential":
        label = Label("password")
    if values.is_placeholder(word):
        return None
    if value.quoted and is_link and label == Label("password") and previous != "with":
        secret = _is_quoted_password(word)
    else:
        secret = False
    if secret or _is_secret(word, label, linked, previous in _POINTERS):
        return Span(start, value.end, label.kind)
    return None


def _is_quoted_password(word: str) -> bool:
    if not word.isascii() or values.is_code(word) or values.is_location(word):
        return False
    named = any(map(label_of, values.pieces(word)))
    return not named and word[0].isalnum() and (word.count(" ") > 2 or word.count("-") > 1)


def _is_secret(word: str, label: Label, linked: bool, pointed: bool) -> bool:
    if word.isdigit():
        shortest = {"pin": 4, "password": 6}.get(label.kind, 20)
        return linked and label.sure and len(word) >= shortest
    if values.is_id(word):
        if label.kind == "session" and "-" in word and not label.sure:
            return False
        return linked and len(word) >= (8 if label == Label("password") else 16)
    if values.is_code(word) or " " in word:
        return False
    if label == Label("password"):
        if pointed:
            return values.is_generated(word)
        return values.is_chosen(word) and (linked or not word.islower() or not word.isalnum())
    if linked and label.sure:
        is_phrase = label.kind in ("secret", "credential") and values.is_chosen(word)
        return values.is_random(word) or (is_phrase and len(word) >= 8)
    return values.is_random(word, 16) and (linked or not pointed) and not _is_slug(word)


def _is_slug(word: str) -> bool:
    return word.islower() and any(mark in word for mark in "/:.")


def _before(text: str, name_start: int, label: Label) -> Iterator[Span]:
    """As in "use ... as the password"."""
    window = text[max(0, name_start - 200) : name_start]
    if not label.sure or not any(map(window[-40:].__contains__, (" as ", " is ", *"이가을를"))):
        return
    found = _TRAILING_NAME.regex.search(window)
    word = trimmed(found[1]) if found else ""
    if not found or values.is_placeholder(word) or (values.is_id(word) and " as " not in found[0]):
        return
    if _is_secret(word, label, linked=True, pointed=False):
        start = name_start - len(window) + found.start(1)
        yield Span(start, start + len(word), label.kind)
