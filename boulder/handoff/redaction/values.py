"""What a string looks like by itself: a placeholder, code, a chosen password, a random key."""

from boulder.handoff.redaction.spans import MASK, Rule, word_set

_PIECES = Rule(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_UNSPEAKABLE = Rule(r"(?i)^[^aeiouy]*$|[^aeiouy]{6}|q[^ul]|[jvx][^aeiouypct]|^[^aeiouys]{4}")
_SHORT_WORDS = word_set(
    "a an as at be by db do go id if in io is it js me my no of ok on or os py to ts ui up us v "
    "cfg cmd css csv ctx dns gcp html http https jwt md pdf pkg sdk sql src ssh ssl std str tcp "
    "tls tmp txt xml"
)
_REFERENCE = Rule(
    r"(?s)\$(?:[{(].*|[A-Z_][A-Z_\d]*|[a-z_]+|\d|env:\w+)|[#%]?\{[{%]?[\w .|:()\[\]'\"-]*[}%]*"
    r"|<[^<>]*>|<[A-Za-z_-]+|\[[A-Za-z _:.-]*\]?|%\w+%|%(?:\(\w+\))?[sr]|__\w+__|[:@*&!][a-z_]+"
    r"|![A-Z][a-z]+|(?:vault|op|env|ssm|arn|file|secretref|ref\+\w+):.+|ENC[\[(].*|\W*"
)
_STAND_IN = Rule(
    r"(?i)x{4}|\*{3}|\.\.\.|…|•|\$\{|\{\{|example|placeholder|redacted|change[_ -]?(?:me|this|it)"
    r"|replace[_ -]?(?:me|with|this)|(?<![a-z])(?:your|dummy|fake|sample|insert|todo|tbd)(?![a-z])"
    r"|^your|[_ -]here$|^x+$|0{12}"
)
_CODE = Rule(
    r"(?s)[&*!]?(?:[A-Za-z_][\w$]*+(?:\??\.|::|->))*+([A-Za-z_]\w*+)(?:[(\[<].*|[)\]}!?]*)"
)
_TECHNICAL = Rule(
    r"(?i)(?:sha|md|aes|rsa|[her]s|ps|ed|x|p|utf|base|oauth|argon|pbkdf|blake|chacha|tls|ssl|http"
    r"|ipv|u?int|float|pkcs|rfc|iso|cve|pep|python|py|node|java|win|ec|fido|saml|log|uuid|secp|cp"
    r"|hmac-sha|scram-sha|nist|fips|x86_|arm|amd|sqlite|psycopg|urllib|boto|auth|ansi|latin)"
    r"[-.#]?v?\d[\d.-]*(?:[a-z]{1,3}\d?|[-_][a-z]+\d*)?"
    r"|[v<>=~^]*\d+(?:[.:/-]\d+)+(?:[-+.T]?[a-z]{0,5}[\d.:]*z?)|#\d+|[a-z]\d\d[a-z]|1password"
    r"|\d+\+?-?(?:[a-z]{1,2}|bits?|bytes?|char\w*|digits?|min\w*|sec\w*|hours?|days?|[kmg]ib)"
    r"|(?-i:[A-Z]{2,8}-\d{1,6})|[a-z]+[=<>]=[\d.]+"
)
_LOCATION = Rule(
    r"(?is)[a-z][a-z\d+.-]*://.*|(?:~|\.\.?|[a-z]:)[/\\].*|(?-i:/[a-z_.{:][\w.{}:-]*(?:/.*)?)"
    r"|[\w./\\@*-]+\.(?:py|[jt]sx?|json|ya?ml|toml|ini|cfg|conf|env|md|rst|txt|pem|key|crt|pub|go"
    r"|rs|rb|java|kt|php|sh|html|css|xml|sql|log|csv|lock|com|org|net|io|dev|internal|local|kr)"
    r"(?:[:#].*)?"
)
_ID = Rule(r"(?i)[0-9a-f]{7,128}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_TWIST = Rule(r"\d|[!@#$%^&*~+?]")
_NUMBERED_NAME = Rule(
    r"[a-z]+\d?(?:[-_./:]+(?:[a-z]+\d{0,3}[a-z]?|\d{1,2}))+"
    r"|[A-Z\d]+(?:_[A-Z\d]+)+"
)


def pieces(value: str) -> list[str]:
    """`getHTTPToken_2` gives get, HTTP, Token and 2."""
    return _PIECES.regex.findall(value)


def is_placeholder(value: str) -> bool:
    """It stands for a value without being one: `$TOKEN`, `<key>`, `your-key-here`, a marker."""
    return MASK in value or _REFERENCE.fits(value) or _STAND_IN.occurs(value)


def is_stand_in(value: str) -> bool:
    return _STAND_IN.occurs(value)


def is_id(value: str) -> bool:
    """A commit id, a digest or a UUID, which only its label can make a secret."""
    return _ID.fits(value)


def is_location(value: str) -> bool:
    """A URL, a path or a host name."""
    return _LOCATION.fits(value) and not (value[0] == "/" and is_generated(value))


def is_technical(value: str) -> bool:
    """A version, a quantity, a ticket or the name of a standard."""
    return len(value) < 32 and _TECHNICAL.fits(value)


def is_code(value: str) -> bool:
    """A call, an attribute or an identifier of several words."""
    found = _CODE.regex.fullmatch(value)
    if not found:
        return False
    name = value[: found.end(1)]
    if _noise(name) > 0.34:
        return False
    if value[found.end(1) : found.end(1) + 1] in ("(", "[", "<"):
        return not name[-1].isdigit() or is_technical(found[1]) or "." in name
    if any(map(str.isdigit, name)):
        return _NUMBERED_NAME.fits(name)
    return len(pieces(name)) > 1 and not value.endswith("!")


def is_wordy(value: str) -> bool:
    return _noise(value) < 0.25


def is_random(value: str, shortest: int = 12) -> bool:
    """Nobody would have typed it from memory."""
    if len(value) < shortest or " " in value or len(set(value)) < 5:
        return False
    if is_id(value):
        return True
    return _noise(value) > 0.4 and not is_technical(value) and not is_location(value)


def is_generated(value: str) -> bool:
    """Random beyond doubt, with no label to say so: both cases, in many short runs."""
    found = pieces(value)
    mixed = value != value.lower() and value != value.upper()
    return mixed and len(found) * 3.4 > len(value) > 15 and _noise(value) > 0.45


def is_chosen(value: str) -> bool:
    """A password as people make them up: a word with a digit or a symbol, or plain noise."""
    if len(value) < 6 or not any(map(str.isalnum, value)) or value.isdigit():
        return False
    if is_technical(value) or is_location(value) or is_code(value) or _NUMBERED_NAME.fits(value):
        return False
    return _TWIST.occurs(value.rstrip("!?")) or is_random(value, 8)


def _noise(value: str) -> float:
    """The share of letters and digits that are in no word."""
    found = pieces(value)
    noise = sum(len(piece) for piece in found if not _is_word(piece))
    return noise / (sum(map(len, found)) or 1)


def _is_word(piece: str) -> bool:
    if piece.lower() in _SHORT_WORDS:
        return True
    return 2 < len(piece) < 21 and not _UNSPEAKABLE.occurs(piece)
