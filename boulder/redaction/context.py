"""Secrets known only by the name beside them, in config, code, logs and prose."""

import re
from collections.abc import Iterator

from boulder.redaction import values
from boulder.redaction.names import KOREAN, Label, label_of
from boulder.redaction.prose import in_sentence
from boulder.redaction.reading import Value, value_at, whole
from boulder.redaction.spans import Rule, Span, word_set

_STEMS = Rule(
    "pass|pw|psk|secret|token|key|sess|sid|auth|cred|cookie|bearer|login|sig|hmac|salt|pepper|seed"
    "|otp|pin|cv[vc]|jwt|pat(?!h)|srf|code|config|(?:log|sign)(?:ged|ed)? in|[가-힣]"
    .replace("가-힣", "".join({word[0] for word in KOREAN}))
)  # fmt: skip
_NAMES = Rule(
    r"(?<![\w.-])[-.]*+((?i:(?:log|sign)(?:ged|ed)? in\b)|\w++(?:[.-]\w++)*+"
    r"(?:(?i: (?:key|id|code))\b)?)"
    rf"|({'|'.join(KOREAN)})(?![화워보키])"
)
_QUOTE = r"""\\?["'`]"""
_LINK = Rule(
    rf"(?:{_QUOTE})?[\]*]{{0,2}}(?:"
    # A type between the name and its value.
    r"(?:: ?&?[A-Za-z]{3,9}(?= )|: ?str| string)?"
    r"(?P<equals>[ \t]{0,40}(?:={1,3}>?|:=|\?=)[ \t]{0,40})"
    # A list of name and value pairs, in YAML, JSON or XML.
    rf"|(?P<pair>,?\s{{1,40}}(?:{_QUOTE})?(?:value|content|default)(?:{_QUOTE})? ?[:=] ?)"
    r"""|(?P<element>(?: [\w:-]{1,30}="[^"<>]{0,60}"){1,4}>)"""
    r"|(?P<cell>[ \t]{0,40}\|[ \t]{1,40})"
    r"|(?P<colon>[ \t]{0,40}[:：](?!:)\*{0,2}[ \t]{0,40}(?:[|>][-+]?\r?\n[ \t]{1,40})?)"
    r"|(?P<tag>(?:</\w{1,20}>\s{0,40}<(?:string|value))?>(?:<!\[CDATA\[)?)"
    r"""|(?P<call>(?:(?<=["']), ?|\()(?=["']))"""
    r"|(?P<space>[ \t]{1,40}))"
)
_CLOSING_TAG = Rule(r"[^\n]{1,400}?</|[^\s<@]{400}")
_WORDS = Rule(r"(?=.{10})[A-Za-z\d]++(?:[-_][A-Za-z\d]++)*+")
_VARIABLE = Rule(r"""[A-Z]{2}=["']?$""")
_GRAMMAR = word_set("is are be must should not no cannot too required invalid of to for or")
_NETRC = Rule(r"(?:machine \S+|default|\n)\s*login \S+\s+$")
_NAME_AGAIN = Rule(r"([A-Za-z_-]{2,40}+)[:=]")
_SCHEME = Rule(r"(?i)(?:bearer|basic|token|bot|apikey|api-key|key|negotiate|ntlm|oauth|ssws) +")
_COOKIE = Rule(r"""[ \t]*+([\w.%-]++)=("?)([^\s;"'`\\\x80-\U0010ffff]*+)\2;?""")
_LINE_END = Rule(r"[ \t]{0,40}(?:$|[\r\n#;,&}<\"'`]|[\w.-]{1,40}=)")


def labelled(text: str) -> Iterator[Span]:
    if not _STEMS.occurs(text.lower()):
        return
    done = 0
    for name in _NAMES.matches(text):
        label = _label(name) if name.start() >= done else None
        if label:
            for span in _after(text, name, label):
                done = whole(text, span.start, span.end)
                yield span._replace(end=done)


def _label(name: re.Match[str]) -> Label | None:
    if name[2]:
        before = name.string[max(0, name.start() - 6) : name.start()].rstrip()
        is_open = before.endswith(("공개", "캐시", "기본", "외래", "멱등", "멱등성", "파티션"))
        return None if name[2] == "키" and is_open else KOREAN[name[2]]
    if name.string.endswith(":secret", 0, name.end()) and name.string[name.start() - 2].isdigit():
        return None  # the name of a secret, in an ARN
    return label_of("login" if name[1].lower().endswith(" in") else name[1])


def _after(text: str, name: re.Match[str], label: Label) -> list[Span]:
    link = _LINK.regex.match(text, name.end())
    if link and link.lastgroup:
        how = _how(name, link)
        start = link.end()
        if label.kind == "cookie" and (found := list(_cookies(text, start))):
            return found
        if (again := _NAME_AGAIN.regex.match(text, start)) and label_of(again[1]):
            return []
        value = value_at(text, start, in_query=text[name.start() - 1 : name.start()] in ("?", "&"))
        if value and (scheme := _SCHEME.regex.match(text, value.start)):
            value, how = value_at(text, scheme.end()), "scheme"
        if how and value and _is_secret(text, value, label, how):
            return [Span(value.start, value.end, label.kind)]
        if how not in ("", "colon", "setting"):
            return []
    return list(in_sentence(text, name.start(), name.end(), label))


def _how(name: re.Match[str], link: re.Match[str]) -> str:
    """How the name is tied to what follows. Empty when they only share a sentence."""
    before = name.string[max(0, name.start() - 60) : name.start()]
    if link["equals"]:
        return "equals" if link["equals"] == "=" or name[0].isupper() else "code"
    if link["element"]:
        return "equals"
    if link["cell"]:
        return "call" if "|" in before else ""
    if link["tag"]:
        is_closed = _CLOSING_TAG.regex.match(name.string, link.end())
        return "equals" if is_closed else ""
    if link["space"]:
        if name[0].startswith("-"):
            return "flag"
        is_netrc = name[0] == "password" and _NETRC.occurs(before)
        if is_netrc:
            return "equals"
        if name.string.startswith("(", link.end()):
            return ""
        return "setting" if before.rstrip(" \t")[-1:] in ("", "\n") else ""
    return "call" if link["call"] else "colon"


def _is_secret(text: str, value: Value, label: Label, how: str) -> bool:
    word = value.text
    if values.is_placeholder(word) or word.lower() in values.ORDINARY or values.is_location(word):
        return False
    if label.kind == "pin" and word.replace("-", "").isdigit():
        return len(word) >= 4
    if label.sure and how in ("equals", "code", "colon") and _is_literal(text, value, how):
        return True
    if not value.quoted and values.is_code(word) and not _is_phrase(word, label, how):
        return False
    if how == "scheme":
        return values.is_random(word, 8) or values.is_chosen(word)
    if not label.sure:
        if label.kind == "password" or (label.kind == "credential" and ":" in word):
            return how != "setting" and values.is_chosen(word)
        return how != "setting" and values.is_random(word, 16)
    if label.kind not in ("password", "secret"):
        if how == "setting" and values.is_id(word):
            return len(word) >= 16
        return values.is_random(word, 10) or (len(word) >= 8 and values.is_chosen(word))
    if values.is_technical(word) and not values.is_random(word):
        return False
    if " " in word:
        return how != "call" and _is_passphrase(word)
    if values.is_chosen(word):
        return True
    return _is_plain_password(text, value, label, how)


def _is_literal(text: str, value: Value, how: str) -> bool:
    """Words such as `my-secret-2`, where quotes, hyphens or `NAME=` rule out a variable."""
    word = value.text
    if not _WORDS.fits(word) or values.is_technical(word):
        return False
    if how == "equals" and _VARIABLE.occurs(text[max(0, value.start - 8) : value.start]):
        return not word.isupper()
    is_numbered = len(word) >= 12 and any(map(str.isdigit, word[-4:]))
    return is_numbered and (value.quoted or "-" in word)


def _is_plain_password(text: str, value: Value, label: Label, how: str) -> bool:
    """A word or a number is a password only where nothing else could stand."""
    word = value.text
    if len(word) < 4 or how == "call" or (not word.isascii() and word.isalpha()):
        return False
    if value.quoted:
        return not (values.is_code(word) and (word.isupper() or _names_itself(word)))
    if how == "code" or _names_itself(word):
        return word.isdigit()
    if how == "equals" or (how == "flag" and word.isdigit()):
        return not text.startswith((")", ","), value.end) or word.isdigit()
    if how == "flag":
        is_last = text.startswith(" -", value.end) or _LINE_END.regex.match(text, value.end)
        return bool(is_last) and not word.isupper() and (values.is_plain_word(word) or "-" in word)
    if how == "setting" and not word.isdigit() and "-" not in word:
        return False
    if word.isalpha() and not values.is_plain_word(word):
        return False
    is_type = word.istitle() and word.isalpha()
    return len(word) >= 6 and not is_type and bool(_LINE_END.regex.match(text, value.end))


def _is_phrase(word: str, label: Label, how: str) -> bool:
    """In `PASSWORD=blue_moon_rising`, the words are the password and not a variable."""
    if how not in ("equals", "flag") or label.kind not in ("password", "secret"):
        return False
    return word.replace("_", "").isalnum() and not word.isupper() and not _names_itself(word)


def _is_passphrase(phrase: str) -> bool:
    """As opposed to a message, such as "Password is required"."""
    words = phrase.split()
    if not phrase.isascii() or _names_itself(phrase):
        return False
    is_message = phrase[0].isupper() or not _GRAMMAR.isdisjoint(words)
    return not is_message or any(map(values.is_chosen, words))


def _names_itself(word: str) -> bool:
    return any(label_of(piece) for piece in values.pieces(word))


def _cookies(text: str, position: int) -> Iterator[Span]:
    """Each value of a Cookie header that could be a session, whatever its name."""
    position += text.startswith(("'", '"'), position)
    for _ in range(50):
        pair = _COOKIE.regex.match(text, position, position + 4096)
        if not pair:
            return
        position, word = pair.end(), pair[3].rstrip(".,)")
        is_named = label_of(pair[1]) and values.is_chosen(word)
        if (is_named or values.is_random(word[:200])) and not values.is_placeholder(word):
            yield Span(pair.start(3), pair.start(3) + len(word), "cookie")
        if not pair[0].endswith(";"):
            return
