"""Secrets known only by the name beside them, in config, code, logs and prose."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from boulder.redaction import values
from boulder.redaction.spans import MASK, Regex, Span, word_set
from boulder.redaction.values import Value, pieces, trimmed, true_end, value_at


class Label(NamedTuple):
    """The kind of secret that a name promises. A name such as `key` is not sure to hold one."""

    kind: str
    sure: bool = True


_ENDINGS = {
    Label("password"): ("password", "passwd", "passphrase", "passcode", "pwd", "pw", "psk"),
    Label("secret"): ("secret",),
    Label("token"): ("token",),
    Label("key"): ("apikey", "accesskey", "secretkey", "privatekey", "authkey", "appkey"),
    Label("session"): ("sessionid", "sessid"),
}
_WORDS = {
    Label("password"): "pass pword masterauth",
    Label("pin"): "pin otp cvv cvc",
    Label("credential"): "credential credentials creds cred auth authorization bearer",
    Label("credential", sure=False): "login logins signature sig hmac salt pepper seed totp",
    Label("cookie"): "cookie cookies",
    Label("token"): "jwt pat csrf xsrf",
    Label("token", sure=False): "tokens oauth",
    Label("password", sure=False): "passwords",
    Label("secret", sure=False): "secrets dockerconfigjson",
    Label("key", sure=False): "key keys",
    Label("session", sure=False): "session sess sid",
}
_BY_WORD = {word: label for label, words in _WORDS.items() for word in words.split()}
_SECRET_KEYS = word_set(
    "api access secret private signing sign encryption enc master account license licence app "
    "application auth client consumer shared service admin deploy subscription session storage "
    "hmac aes jwt crypto cipher webhook write ingest integration server recovery product unseal"
)
_OPEN_KEYS = word_set(
    "public pub publishable foreign cache sort partition idempotency object s row hash host map "
    "dedup lookup index unique translation page next pagination continuation sync gpg pgp site "
    "recv"
)
_SECRET_CODES = word_set("auth authorization verification recovery backup access security otp fa")
# These follow a name without changing what it holds.
_QUALIFIERS = word_set(
    "value val string str text plain plaintext raw base b hex data header encoded old new current "
    "prod production dev staging stage live test v confirm confirmation"
)
_DESCRIBERS = word_set(
    "id ids name names file path dir url uri endpoint type kind length len size count ttl age "
    "expiry expires timeout at version arn ref sha digest checksum fingerprint commit sock policy "
    "field prefix format algorithm method mode user username email host domain provider"
)
_NOT_LOGINS = word_set(
    "first second last next render shadow single multi one two per tests by com encom sur tres "
    "over under low high band sub get ask"
)

_KOREAN = {
    **dict.fromkeys(("비밀번호", "비밀 번호", "비번", "패스워드", "암호"), Label("password")),
    **dict.fromkeys(("인증번호", "인증 번호", "인증코드", "인증 코드", "핀번호"), Label("pin")),
    **dict.fromkeys(("시크릿", "비밀값", "비밀 값"), Label("secret")),
    **dict.fromkeys(("계정", "로그인", "접속", "아이디"), Label("credential", sure=False)),
    **dict.fromkeys(("자격 증명", "자격증명", "인증 정보", "인증정보"), Label("credential")),
    **dict.fromkeys(("인증 헤더", "인증값", "크리덴셜"), Label("credential")),
    "토큰": Label("token"),
    "쿠키": Label("cookie"),
    "세션": Label("session"),
    "키": Label("key"),
}

_KOREAN_STARTS = "".join({word[0] for word in _KOREAN})
_STEMS = Regex(
    "pass|pw|psk|secret|token|key|sess|sid|auth|cred|cookie|bearer|login|sig|hmac|salt|pepper|seed"
    f"|otp|pin|cv[vc]|jwt|pat(?!h)|srf|code|config|(?:log|sign)(?:ged|ed)? in|[{_KOREAN_STARTS}]"
)
_NAME = Regex(
    r"(?<![\w.-])[-.]*+((?i:(?:log|sign)(?:ged|ed)? in\b)|\w++(?:[.-]\w++)*+"
    r"(?:(?i: (?:key|id|code))\b)?)"
    rf"|({'|'.join(_KOREAN)})(?![화워보키])"
)
_QUOTE = r"""\\?["'`]"""
_LINK = Regex(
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
_CLOSING_TAG = Regex(r"[^\n]{1,400}?</|[^\s<@]{400}")
_JOINED_WORDS = Regex(r"(?=.{10})[A-Za-z\d]++(?:[-_][A-Za-z\d]++)*+")
_VARIABLE = Regex(r"""[A-Z]{2}=["']?$""")
_GRAMMAR = word_set("is are be must should not no cannot too required invalid of to for or")
_NETRC = Regex(r"(?:machine \S+|default|\n)\s*login \S+\s+$")
_NAME_AGAIN = Regex(r"([A-Za-z_-]{2,40}+)[:=]")
_SCHEME = Regex(r"(?i)(?:bearer|basic|token|bot|apikey|api-key|key|negotiate|ntlm|oauth|ssws) +")
_COOKIE = Regex(r"""[ \t]*+([\w.%-]++)=("?)((?:(?![\s;"'`\\])[\0-\x7f])*+)\2;?""")
_LINE_END = Regex(r"[ \t]{0,40}(?:$|[\r\n#;,&}<\"'`]|[\w.-]{1,40}=)")

_REACH = 8
_BEFORE_NAME = (" as ", " is ", " was ", " for ", *"이가을를은는")
_TOKEN = Regex(r"[ \t]*+(?:\r?\n[ \t]*+)?([!-~\0]++|[^\0-~]++)")
_TRAILING_NAME = Regex(
    r"""(?<![!-~])["'`(]?([!#-&*-_a-~]{6,160}+)["'`)]?"""
    r"(?: (?:as|is|was|for) (?:the|my|our|your|its|an?)|[이가을를은는]| [이가을를은는])"
    r" (?:[\w가-힣]{1,16} ){0,2}$"
)
# The name ends as a word does, not as a part of a path or an expression.
_IN_PROSE = Regex(r"""["'`*)\]]{0,3}(?:$|[\s(,.?]|:(?!:)|'s|[^\0-~])""")
_AS_NOUN = Regex(r" (?:is|was|for)\b|[가-힣]| (?=[A-Za-z]{0,40}+[\d!@#])")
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
_COPULA = Regex(r"(?i)(?:(?:word|phrase|pwd?) (?:is|was)|(?:번호|비번|워드|암호)[은는]):? $")
_SENTENCE_END = Regex(r"[.,]?(?:$|\r?\n)|[.,] | ?(?:입니다|이에요|예요|이고|이다|임)")
# Such as Safari17.
_PRODUCT = Regex(r"[A-Za-z][a-z]*\d{1,2}|[a-z]\d+[a-z]")
# As in a test's name: "password (isCI = true) masks the value".
_FLAG = Regex(r" ?\(\w{1,40} ?[=:] ?(?i:true|false|null|none|\d{1,3}|%\w|\$\w+|\$\{\w+\})\)(?:::)?")
_PASSWORD = Label("password")


def labelled(text: str) -> Iterator[Span]:
    """Yield each secret that follows its name, or stands near it in a sentence."""
    if not _STEMS.occurs(text.lower()):
        return
    done = 0
    for name in _NAME.matches(text):
        label = _label(name) if name.start() >= done else None
        if label:
            for span in _after(text, name, label):
                done = true_end(text, span.start, span.end)
                yield span._replace(end=done)


@lru_cache(maxsize=4096)
def label_of(name: str) -> Label | None:
    """Return what a name promises: `apiKey` holds a key, and `password_length` nothing."""
    words = [piece.lower() for piece in pieces(name[-80:]) if not piece.isdigit()]
    while len(words) > 1 and words[-1] in _QUALIFIERS:
        words.pop()
    if not words:
        return None
    before, last = ["", *words][-2:]
    if last in ("key", "keys", "token") and before in _OPEN_KEYS:
        return None
    if last == "key" and before in _SECRET_KEYS:
        return Label("key")
    if last == "id" and before in ("session", "sess", "secret"):
        return Label("secret" if before == "secret" else "session")
    if last == "code" and before in _SECRET_CODES:
        return Label("pin")
    if last == "pass" and before in _NOT_LOGINS:
        return None
    if label := _of_word(last):
        return label
    if last in _DESCRIBERS or not _OPEN_KEYS.isdisjoint(words):
        return None
    inner = next(filter(None, map(_of_word, words)), None)
    return Label(inner.kind, sure=False) if inner else None


def _of_word(word: str) -> Label | None:
    for label, endings in _ENDINGS.items():
        if word.endswith(endings):
            return label
    if word.endswith("pass") and word[:-4] not in _NOT_LOGINS:
        return Label("password")
    return _BY_WORD.get(word)


def _label(name: re.Match[str]) -> Label | None:
    if name[2]:
        before = name.string[max(0, name.start() - 6) : name.start()].rstrip()
        is_open = before.endswith(("공개", "캐시", "기본", "외래", "멱등", "멱등성", "파티션"))
        return None if name[2] == "키" and is_open else _KOREAN[name[2]]
    if name.string.endswith(":secret", 0, name.end()) and name.string[name.start() - 2].isdigit():
        return None  # the name of a secret, in an ARN
    return label_of("login" if name[1].lower().endswith(" in") else name[1])


def _after(text: str, name: re.Match[str], label: Label) -> list[Span]:
    link = _LINK.compiled.match(text, name.end())
    if link and link.lastgroup:
        how = _how(name, link)
        start = link.end()
        if label.kind == "cookie" and (found := list(_cookies(text, start))):
            return found
        if (again := _NAME_AGAIN.compiled.match(text, start)) and label_of(again[1]):
            return []
        value = value_at(text, start, in_query=text[name.start() - 1 : name.start()] in ("?", "&"))
        if value and (scheme := _SCHEME.compiled.match(text, value.start)):
            value, how = value_at(text, scheme.end()), "scheme"
        if how and value and _is_secret(text, value, label, how):
            return [Span(value.start, value.end, label.kind)]
        if how not in ("", "colon", "setting"):
            return []
    return list(_in_sentence(text, name.start(), name.end(), label))


def _how(name: re.Match[str], link: re.Match[str]) -> str:
    """Return how the name is tied to what follows, or nothing if they only share a sentence."""
    before = name.string[max(0, name.start() - 60) : name.start()]
    if link["equals"]:
        return "equals" if link["equals"] == "=" or name[0].isupper() else "code"
    if link["element"]:
        return "equals"
    if link["cell"]:
        return "call" if "|" in before else ""
    if link["tag"]:
        is_closed = _CLOSING_TAG.compiled.match(name.string, link.end())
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
    """Return whether quotes, hyphens or `NAME=` show words like `my-secret-2` to be no variable."""
    word = value.text
    if not _JOINED_WORDS.fits(word) or values.is_technical(word):
        return False
    if how == "equals" and _VARIABLE.occurs(text[max(0, value.start - 8) : value.start]):
        return not word.isupper()
    is_numbered = len(word) >= 12 and any(map(str.isdigit, word[-4:]))
    return is_numbered and (value.quoted or "-" in word)


def _is_plain_password(text: str, value: Value, label: Label, how: str) -> bool:
    """Return whether a word or a number stands where only a password could."""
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
        is_last = text.startswith(" -", value.end) or _LINE_END.compiled.match(text, value.end)
        return bool(is_last) and not word.isupper() and (values.is_plain_word(word) or "-" in word)
    if how == "setting" and not word.isdigit() and "-" not in word:
        return False
    if word.isalpha() and not values.is_plain_word(word):
        return False
    is_type = word.istitle() and word.isalpha()
    return len(word) >= 6 and not is_type and bool(_LINE_END.compiled.match(text, value.end))


def _is_phrase(word: str, label: Label, how: str) -> bool:
    """Return whether words are the password and no variable, as in `PASSWORD=blue_moon`."""
    if how not in ("equals", "flag") or label.kind not in ("password", "secret"):
        return False
    return word.replace("_", "").isalnum() and not word.isupper() and not _names_itself(word)


def _is_passphrase(phrase: str) -> bool:
    """Return whether it is a passphrase, and no message such as "Password is required"."""
    words = phrase.split()
    if not phrase.isascii() or _names_itself(phrase):
        return False
    is_message = phrase[0].isupper() or not _GRAMMAR.isdisjoint(words)
    return not is_message or any(map(values.is_chosen, words))


def _names_itself(word: str) -> bool:
    return any(label_of(piece) for piece in values.pieces(word))


def _cookies(text: str, position: int) -> Iterator[Span]:
    """Yield each value of a Cookie header that could be a session, whatever its name."""
    if text.startswith(("'", '"'), position):
        position += 1
    for _ in range(50):
        pair = _COOKIE.compiled.match(text, position, position + 4096)
        if not pair:
            return
        position, word = pair.end(), pair[3].rstrip(".,)")
        is_named = label_of(pair[1]) and values.is_chosen(word)
        if (is_named or values.is_random(word[:200])) and not values.is_placeholder(word):
            yield Span(pair.start(3), pair.start(3) + len(word), "cookie")
        if not pair[0].endswith(";"):
            return


def _in_sentence(text: str, name_start: int, name_end: int, label: Label) -> Iterator[Span]:
    """Yield a secret a few words from its name, as in "the password for staging is ..."."""
    if not _IN_PROSE.compiled.match(text, name_end) or values.is_location(
        text[name_start:name_end]
    ):
        return
    # "pass" is mostly a verb.
    if text[name_start:name_end].lower() == "pass" and not _AS_NOUN.compiled.match(text, name_end):
        return
    yield from _before_name(text, name_start, label)
    position, previous = name_end, ""
    if flag := _FLAG.compiled.match(text, name_end):
        position, previous = flag.end(), ")"
    for distance in range(_REACH):
        token = _TOKEN.compiled.match(text, position, position + 200)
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
    if text.startswith(("(", ":"), start):
        start += 1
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
    if not values.is_placeholder(word) and _is_secret_in_prose(
        word, label, linked, previous in _POINTERS
    ):
        return Span(start, value.end, label.kind)
    return None


def _is_spelled_out(text: str, value: Value, is_said: bool, *, is_next: bool) -> bool:
    """Return whether quotes, or the sentence's end, give away a password of plain words."""
    word = value.text
    if not word.isascii() or not word[0].isalpha() or any(map(label_of, values.pieces(word))):
        return False
    if values.is_placeholder(word) or values.is_code(word) or values.is_location(word):
        return False
    is_phrase = word.islower() and word.count("-") > 2
    if not value.quoted:
        is_value = _COPULA.occurs(text[max(0, value.start - 24) : value.start])
        is_last = _SENTENCE_END.compiled.match(text, value.end)
        return bool(is_value and is_last) and (is_phrase or values.is_plain_word(word))
    if is_said and word.islower() and word.count(" ") > 2:
        return _SAYS.isdisjoint(word.split())
    is_name = text[value.end] == "`" and not is_said
    return (is_said or is_next) and not is_name and (is_phrase or values.is_plain_word(word))


def _is_secret_in_prose(word: str, label: Label, linked: bool, pointed: bool) -> bool:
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


def _before_name(text: str, name_start: int, label: Label) -> Iterator[Span]:
    """Yield a secret that comes before its name, as in "use ... as the password"."""
    window = text[max(0, name_start - 200) : name_start]
    if not label.sure or not any(map(window[-40:].__contains__, _BEFORE_NAME)):
        return
    found = _TRAILING_NAME.compiled.search(window)
    word = trimmed(found[1]) if found else ""
    if not found or values.is_placeholder(word) or (values.is_id(word) and " as " not in found[0]):
        return
    if _is_secret_in_prose(word, label, linked=True, pointed=False):
        start = name_start - len(window) + found.start(1)
        yield Span(start, start + len(word), label.kind)
