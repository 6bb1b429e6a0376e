"""A secret a few words from its name: "the password for staging is ...", "비밀번호는 ...입니다"."""

from collections.abc import Iterator

from boulder.redaction import values
from boulder.redaction.names import Label, label_of
from boulder.redaction.reading import Value, trimmed, value_at
from boulder.redaction.spans import MASK, Rule, Span, word_set

_REACH = 8
_BEFORE_NAME = (" as ", " is ", " was ", " for ", *"이가을를은는")
_TOKEN = Rule(r"[ \t]*+(?:\r?\n[ \t]*+)?([!-~\0]++|[^\0-~]++)")
_TRAILING_NAME = Rule(
    r"""(?<![!-~])["'`(]?([!#-&*-_a-~]{6,160}+)["'`)]?"""
    r"(?: (?:as|is|was|for) (?:the|my|our|your|its|an?)|[이가을를은는]| [이가을를은는])"
    r" (?:[\w가-힣]{1,16} ){0,2}$"
)
# The name ends as a word does, not as a part of a path or an expression.
_IN_PROSE = Rule(r"""["'`*)\]]{0,3}(?:$|[\s(,.?]|:(?!:)|'s|[^\0-~])""")
_AS_NOUN = Rule(r" (?:is|was|for)\b|[가-힣]| (?=[A-Za-z]{0,40}+[\d!@#])")
# After one of these comes the value itself, for certain or most likely.
_SAYS = word_set("is was are be 's it's = => 값")
_LINKS = _SAYS | word_set("to as now , - -> → — / | use using try with")
# After one of these comes a reference to something else.
_POINTERS = word_set(
    "commit commits sha hash digest checksum revision rev in at since by see from for of on id "
    "request trace build version branch tag issue ticket pr user job run uuid fingerprint via "
    "커밋 해시 버전 요청 브랜치 이슈 지문"
)
_KOREAN_LINKS = ("은", "는", "을", "를", "이", "가")
_KOREAN_POINTERS = ("에서", "부터", "까지", " 에서", " 부터", " 이후", " 커밋")
_COMMIT_LENGTHS = (*range(7, 13), 40)
_COPULA = Rule(r"(?i)(?:(?:word|phrase|pwd?) (?:is|was)|(?:번호|비번|워드|암호)[은는]):? $")
_SENTENCE_END = Rule(r"[.,]?(?:$|\r?\n)|[.,] | ?(?:입니다|이에요|예요|이고|이다|임)")
# Such as Safari17.
_PRODUCT = Rule(r"[A-Za-z][a-z]*\d{1,2}|[a-z]\d+[a-z]")
# As in a test's name: "password (isCI = true) masks the value".
_FLAG = Rule(r" ?\(\w{1,40} ?[=:] ?(?i:true|false|null|none|\d{1,3}|%\w|\$\w+|\$\{\w+\})\)(?:::)?")
_PASSWORD = Label("password")


def in_sentence(text: str, name_start: int, name_end: int, label: Label) -> Iterator[Span]:
    if not _IN_PROSE.regex.match(text, name_end) or values.is_location(text[name_start:name_end]):
        return
    # "pass" is mostly a verb.
    if text[name_start:name_end].lower() == "pass" and not _AS_NOUN.regex.match(text, name_end):
        return
    yield from _before(text, name_start, label)
    position, previous = name_end, ""
    if flag := _FLAG.regex.match(text, name_end):
        position, previous = flag.end(), ")"
    for distance in range(_REACH):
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
        previous = "=" if word == "to" and distance == 0 and label.sure else word


def _candidate(text: str, start: int, label: Label, previous: str) -> Span | None:
    start += text.startswith(("(", ":"), start)
    value = value_at(text, start)
    if not value or len(value.text) < 4:
        return None
    start, word = value.start, value.text
    is_said = previous in _SAYS or previous.endswith((":", *_KOREAN_LINKS))
    linked = is_said or not previous or previous in _LINKS
    if label == _PASSWORD and _is_spelled_out(text, value, is_said, is_next=not previous):
        return Span(start, value.end, label.kind)
    if word.isalpha() and len(word) < 8:
        return None
    if "=" in word.rstrip("=") and values.is_wordy(word.partition("=")[0]):
        return None
    if label.kind in ("credential", "password") and not values.is_location(word):
        # `admin:hunter2` and `admin/hunter2`
        user, _, rest = word.replace("/", ":", 1).partition(":")
        if user.isalnum() and values.is_chosen(rest) and ":" not in rest and "/" not in rest:
            start, word, linked, previous = start + len(user) + 1, rest, True, "/"
    if values.is_id(word) and previous and previous != "/":
        # A commit id, unless the sentence says that this is the value.
        is_origin = text.startswith(_KOREAN_POINTERS, value.end)
        linked = linked and not is_origin and (is_said or len(word) not in _COMMIT_LENGTHS)
    elif label.kind == "credential" and previous in ("/", "with", "using"):
        label = _PASSWORD
    if not values.is_placeholder(word) and _is_secret(word, label, linked, previous in _POINTERS):
        return Span(start, value.end, label.kind)
    return None


def _is_spelled_out(text: str, value: Value, is_said: bool, *, is_next: bool) -> bool:
    """A password of plain words, given away by its quotes or by ending the sentence."""
    word = value.text
    if not word.isascii() or not word[0].isalpha() or any(map(label_of, values.pieces(word))):
        return False
    if values.is_placeholder(word) or values.is_code(word) or values.is_location(word):
        return False
    is_phrase = word.islower() and word.count("-") > 2
    if not value.quoted:
        is_value = _COPULA.occurs(text[max(0, value.start - 24) : value.start])
        is_last = _SENTENCE_END.regex.match(text, value.end)
        return bool(is_value and is_last) and (is_phrase or values.is_plain_word(word))
    if is_said and word.islower() and word.count(" ") > 2:
        return _SAYS.isdisjoint(word.split())
    is_name = text[value.end] == "`" and not is_said
    return (is_said or is_next) and not is_name and (is_phrase or values.is_plain_word(word))


def _is_secret(word: str, label: Label, linked: bool, pointed: bool) -> bool:
    if word.isdigit():
        shortest = {"pin": 4, "password": 6}.get(label.kind, 20)
        return linked and label.sure and len(word) >= shortest
    if values.is_id(word):
        if "-" in word and not label.sure:
            return False
        return linked and len(word) >= (8 if label == _PASSWORD else 16)
    if values.is_code(word) or " " in word:
        return False
    if label == _PASSWORD:
        if pointed:
            return values.is_generated(word)
        return values.is_chosen(word) and (linked or not _PRODUCT.fits(word))
    if linked and label.sure:
        is_phrase = label.kind in ("secret", "credential") and values.is_chosen(word)
        return values.is_random(word) or (is_phrase and len(word) >= 8)
    return values.is_random(word, 16) and (linked or not pointed) and not _is_slug(word)


def _is_slug(word: str) -> bool:
    return word.islower() and any(mark in word for mark in "/:.")


def _before(text: str, name_start: int, label: Label) -> Iterator[Span]:
    """As in "use ... as the password"."""
    window = text[max(0, name_start - 200) : name_start]
    if not label.sure or not any(map(window[-40:].__contains__, _BEFORE_NAME)):
        return
    found = _TRAILING_NAME.regex.search(window)
    word = trimmed(found[1]) if found else ""
    if not found or values.is_placeholder(word) or (values.is_id(word) and " as " not in found[0]):
        return
    if _is_secret(word, label, linked=True, pointed=False):
        start = name_start - len(window) + found.start(1)
        yield Span(start, start + len(word), label.kind)
