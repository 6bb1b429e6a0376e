"""Where a value starts and ends, and what it looks like: a placeholder, code, a password, a key."""

from functools import lru_cache
from typing import NamedTuple

from boulder.redaction.spans import MASK, Regex, word_set

_PIECES = Regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_UNSPEAKABLE = Regex(r"(?i)^[^aeiouy]*$|[^aeiouy]{6}|q[^ul]|[jvx][^aeiouypct]|^[^aeiouys]{4}")
_SHORT_WORDS = word_set(
    "a an as at be by db do go id if in io is it js me my no of ok on or os py to ts ui up us v "
    "cfg cmd css csv ctx dns gcp html http https jwt md pdf pkg sdk sql src ssh ssl std str tcp "
    "tls tmp txt xml"
)
# What a schema, a form or a sentence puts after the word "password".
ORDINARY = word_set(
    "str string text bytes int integer number bool boolean any object char varchar none null nil "
    "true false yes no on off undefined required optional empty blank missing invalid incorrect "
    "wrong unset hidden secret password passwd pass pwd pw token key value hash await new self "
    "this lambda not the same reset include omit default auto prompt ask stdin env file plain "
    "unknown ok raw bcrypt scrypt argon input data config user username name test foo bar set "
    "valid correct secure insecure strong stronger weaker longer shorter simple complex random "
    "unique public private plaintext cleartext broken written chosen forgotten stolen enough "
    "unsafe better common either always before option column header policy change update length "
    "toggle button submit confirm forgot normal manual global static dynamic generic numeric "
    "alphanumeric obsolete inside elsewhere there expiry manager options command argument parameter"
)
_DESCRIPTIVE = Regex(r"(?:ed|ing|[ai]ble|ly|ive|[ae]nt|ful|less|ous|[oa]ry|[ts]ion|ity|nce)$")
_REFERENCE = Regex(
    r"(?s)\$(?:[{(].*|[A-Z_][A-Z_\d]*|[a-z_]+|\d|env:\w+)|[#%]?\{[{%]?[\w .|:!()\[\]'\"-]*[}%]*"
    r"|<[^<>]*>|<[A-Za-z_-]+|\[[A-Za-z _:.-]*\]?|%\w+%|%(?:\(\w+\))?[sr]|__\w+__|[:@*&!][a-z_]+"
    r"|![A-Z][a-z]+|(?:vault|op|env|ssm|arn|file|secretref|ref\+\w+):.+|ENC[\[(].*|\W*"
)
_DUMMY = Regex(
    r"(?i)(?-i:x{4}|X{4})|\*{3}|\.\.\.|…|•|\$\{|\{\{|example|placeholder|redacted"
    r"|change[_ -]?(?:me|this|it)"
    r"|replace[_ -]?(?:me|with|this)|(?<![a-z])(?:your|dummy|fake|sample|insert|todo|tbd)(?![a-z])"
    r"|^your|[_ -]here$|^x+$|0{12}"
)
_CODE = Regex(
    r"(?s)[&*!]?(?:[A-Za-z_][\w$]*+(?:\??\.|::|->))*+([A-Za-z_]\w*+)(?:[(\[<].*|[)\]}!?]*)"
)
_TECHNICAL = Regex(
    r"(?i)(?:sha|md|aes|rsa|[her]s|ps|ed|x|p|utf|base|oauth|argon|pbkdf|blake|chacha|tls|ssl|http"
    r"|ipv|u?int|float|pkcs|rfc|iso|cve|pep|python|py|node|java|win|ec|fido|saml|log|uuid|secp|cp"
    r"|hmac-sha|scram-sha|nist|fips|x86_|arm|amd|sqlite|psycopg|urllib|boto|auth|ansi|latin)"
    r"[-.#]?v?\d[\d.-]*(?:[a-z]{1,3}\d?|[-_][a-z]+\d*)?"
    r"|[v<>=~^]*\d+(?:[.:/-]\d+)+(?:[-+.T]?[a-z]{0,5}[\d.:]*z?)|#\d+|[a-z]\d\d[a-z]|1password"
    r"|\d+\+?-?(?:[a-z]{1,2}|bits?|bytes?|char\w*|digits?|min\w*|sec\w*|hours?|days?|[kmg]ib)"
    r"|(?-i:[A-Z]{2,8}-\d{1,6})|[a-z]+[=<>]=[\d.]+|\d+\w{0,3}/(?:[smhd]|sec\w*|min\w*|hour|day)"
)
_REGEX = Regex(r"\[(?:a-z|A-Z|0-9)|\(\?[=:!]|\\[dws][+*{]|\{\d+,\d*\}")
_LOCATION = Regex(
    r"(?is)[a-z][a-z\d+.-]*://.*|(?:~|\.\.?|[a-z]:)[/\\].*|(?-i:/[a-z_.{:][\w.{}:-]*(?:/.*)?)"
    r"|[\w./\\@*-]+\.(?:py|[jt]sx?|json|ya?ml|toml|ini|cfg|conf|env|md|rst|txt|pem|key|crt|pub|go"
    r"|rs|rb|java|kt|php|sh|html|css|xml|sql|log|csv|lock|com|org|net|io|dev|internal|local|kr)"
    r"(?:[:#].*)?"
)
_RELATIVE_PATH = Regex(r"[a-z][\w.-]{1,20}/[\w./-]+\.\w{1,4}")
_ID = Regex(r"(?i)[0-9a-f]{7,128}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SHUFFLED = Regex(r"[A-Za-z]\d++[A-Za-z]++\d++[A-Za-z]++\d|[a-z]\d[a-z]{3,20}+\d[a-z]{3}")
_GROUPED = Regex(r"(?=.*\d)(?:[A-Z\d]{4,6}-){3,}[A-Z\d]{4,6}")
_STANDARD = Regex(
    r"(?i:(?:ed|x)(?:25519|448|509)|pkcs\d\d?|(?:sha|aes|rsa|base|utf)\d{1,4}|oauth2?|pbkdf2)"
    r"(?![a-z\d])"
)
_TWIST = Regex(r"\d|[!@#$%^&*~+?]")
_NUMBERED_NAME = Regex(
    r"[a-z]+\d?(?:[-_./:]+(?:[a-z]+\d{0,3}[a-z]?|\d{1,2}))+"
    r"|[A-Z\d]+(?:_[A-Z\d]+)+"
)

# Only this much of a value is judged, so that the work for each name is bounded.
_JUDGED = 160
_QUOTED = Regex(
    r"(?:[bfru]|(?:\[\]byte|Secret\w{0,6}|String::from|Some)\()?"
    r"""(?:\\"(.{0,400}?)\\"|"{3}([^"]{1,400})"{3}|"((?:[^"\\\n]|\\.){0,400}+)"|"""
    r"""'([^'\n]{0,400}+)'|`([^`\n]{0,400}+)`|[“‘「]([^”’」\n]{0,400}+)[”’」])"""
)
_OPENING = Regex(r"""(?:\\?["'`])?""")
# Printable ASCII, so an attached Korean particle stays. `;name=` starts the next setting.
_BARE = r"""(?:(?![;,&][\w -]{1,30}[=:]|</|\]\]>|\\[nr"])[\0!#-&(-_a-~])*+"""
_BARE_VALUE = Regex(_BARE)
_PARAMETER = Regex(_BARE.replace("(?!", "(?![&#]|"))
_CLOSERS = {")": "(", "]": "[", "}": "{", ">": "<"}


class Value(NamedTuple):
    """A value's span, and its text. Of a long value, the text is only the start."""

    start: int
    end: int
    text: str
    quoted: bool


def value_at(text: str, position: int, *, in_query: bool = False) -> Value | None:
    """Return the quoted or bare value that starts here."""
    found = _QUOTED.compiled.match(text, position)
    if found and found.lastindex:
        start, end = found.span(found.lastindex)
        # In `"password:" and "user:"`, the first quote closes a string.
        is_value = end > start and text[start] not in " ,)"
        return Value(start, end, text[start:end][:_JUDGED], True) if is_value else None
    opening = _OPENING.compiled.match(text, position)
    start = opening.end() if opening else position
    word = (_PARAMETER if in_query else _BARE_VALUE).compiled.match(text, start, start + _JUDGED)
    end = start + len(trimmed(word[0])) if word else start
    if word and len(word[0]) == _JUDGED:
        end = start + _JUDGED
    return Value(start, end, text[start:end], False) if end > start else None


def true_end(text: str, start: int, end: int) -> int:
    """Return the end of a value that was cut short to be judged."""
    rest = _BARE_VALUE.compiled.match(text, end) if end - start == _JUDGED else None
    return end + len(trimmed(rest[0])) if rest else end


def trimmed(word: str) -> str:
    """Return a word without the sentence's punctuation or the brackets around it."""
    unopened = "".join(closer for closer, opener in _CLOSERS.items() if opener not in word)
    return word.rstrip(f".,;:\\{unopened}")


def pieces(value: str) -> list[str]:
    """Split a name into words, so that `getHTTPToken_2` gives get, HTTP, Token and 2."""
    return _PIECES.compiled.findall(value)


def is_plain_word(value: str) -> bool:
    """Return whether these letters could be a password, and not a word said about one."""
    if len(value) < 6 or not value.isascii() or not value.isalpha():
        return False
    return value.lower() not in ORDINARY and not _DESCRIPTIVE.occurs(value.lower())


def is_placeholder(value: str) -> bool:
    """Return whether it only stands for a value, like `$TOKEN`, `<key>` or a marker."""
    return MASK in value or _REFERENCE.fits(value) or _DUMMY.occurs(value)


def is_dummy(value: str) -> bool:
    """Return whether it is plainly made up, like `your-key-here` or `xxxx`."""
    return _DUMMY.occurs(value)


def is_id(value: str) -> bool:
    """Return whether it is a commit id, a digest or a UUID, which only a label makes secret."""
    return _ID.fits(value)


def is_location(value: str) -> bool:
    """Return whether it is a URL, a path or a host name."""
    if value.count("/") > 1 and _RELATIVE_PATH.fits(value):
        return not is_generated(value)
    return _LOCATION.fits(value) and not (value[0] == "/" and is_generated(value))


def is_technical(value: str) -> bool:
    """Return whether it is a version, a quantity, a ticket, a regex or a standard's name."""
    return (len(value) < 32 and _TECHNICAL.fits(value)) or _REGEX.occurs(value)


def is_code(value: str) -> bool:
    """Return whether it is a call, an attribute or an identifier of several words."""
    value = _with_standards_as_words(value.lstrip("("))
    found = _CODE.compiled.fullmatch(value)
    if not found:
        return False
    name = value[: found.end(1)]
    if _noise(name) > 0.34 or _SHUFFLED.occurs(name):
        return False
    if value[found.end(1) : found.end(1) + 1] in ("(", "[", "<"):
        return not name[-1].isdigit() or is_technical(found[1]) or "." in name
    if any(map(str.isdigit, name)):
        return _NUMBERED_NAME.fits(name)
    return len(pieces(name)) > 1 and not value.endswith("!")


def is_wordy(value: str) -> bool:
    return _noise(value) < 0.25


def is_random(value: str, shortest: int = 12) -> bool:
    """Return whether nobody would have typed it from memory."""
    if len(value) < shortest or " " in value or len(set(value)) < 5:
        return False
    if is_id(value) or _GROUPED.fits(value):
        return True
    is_noisy = _noise(value) > (0.25 if _is_choppy(value) else 0.4) or _SHUFFLED.occurs(value)
    return is_noisy and not is_technical(value) and not is_location(value)


def is_generated(value: str) -> bool:
    """Return whether it is random even with no label: both cases, in many short runs."""
    return _is_choppy(value) and _noise(value) > 0.4


def is_chosen(value: str) -> bool:
    """Return whether it is like a password that people make up: a word with a twist, or noise."""
    if len(value) < 6 or not any(map(str.isalpha, value)) or value.startswith("--"):
        return False
    if is_technical(value) or is_location(value) or is_code(value) or _NUMBERED_NAME.fits(value):
        return False
    return _TWIST.occurs(value.rstrip("!?").strip("*")) or is_random(value, 8)


def _with_standards_as_words(value: str) -> str:
    """Make `Ed25519PrivateKey` as much a name of words as `NamePrivateKey` is."""
    return _STANDARD.compiled.sub("Name", value)


def _is_choppy(value: str) -> bool:
    mixed = value != value.lower() and value != value.upper()
    return mixed and len(pieces(value)) * 3.6 > len(value) > 15


@lru_cache(maxsize=1024)
def _noise(value: str) -> float:
    """Return the share of letters and digits that are in no word."""
    found = pieces(_with_standards_as_words(value))
    noise = sum(len(piece) for piece in found if not _is_word(piece))
    return noise / (sum(map(len, found)) or 1)


@lru_cache(maxsize=4096)
def _is_word(piece: str) -> bool:
    if piece.lower() in _SHORT_WORDS:
        return True
    return 2 < len(piece) < 21 and not _UNSPEAKABLE.occurs(piece)
