"""Secrets known by their shape or position: tokens, keys, passwords in commands, and addresses."""

import binascii
from collections.abc import Iterator
from itertools import islice

from boulder.redaction import values
from boulder.redaction.spans import Regex, Span, before, word_set
from boulder.redaction.values import true_end, value_at

# Lengths are left open: vendors change them, and people paste tokens that are cut off.
_PREFIXES = {
    "github-token": "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_",
    "gitlab-token": "glpat- gldt- glrt- glptt- glcbt- gloas- glsoat- glft- glagent- GR1348941",
    "slack-token": "xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xoxe. xoxc- xoxd- xapp-",
    "stripe-key": "sk_live_ sk_test_ rk_live_ rk_test_ whsec_",
    "anthropic-key": "sk-ant-",
    "google-key": "AIza GOCSPX- ya29. 1//0",
    "npm-token": "npm_",
    "pypi-token": "pypi-Ag",
    "huggingface-token": "hf_ api_org_",
    "sendgrid-key": "SG.",
    "digitalocean-token": "dop_v1_ doo_v1_ dor_v1_",
    "shopify-token": "shpat_ shpss_ shpca_ shppa_",
    "vault-token": "hvs. hvb. hvr.",
    "docker-token": "dckr_pat_ dckr_oat_",
    "grafana-token": "glsa_ glc_ eyJrIjoi",
    "sentry-token": "sntrys_ sntryu_",
    "atlassian-token": "ATATT ATCTT ATBB",
    "private-key": "AGE-SECRET-KEY-1 LS0tLS1CRUdJTiBSU0EgUFJJVkFURS LS0tLS1CRUdJTiBQUklWQVRF",
    "api-key": "sk- sk_ gsk_ xai- pplx- r8_ nvapi- pcsk_ lsv2_ tvly- fw_ csk- key- api- re_ rnd_ "
    "xkeysib- xsmtpsib- PMAK- NRAK- NRII- NRAA- lin_api_ AKCp cmVmdGtu waka_ phx_ sb_secret_ "
    "live_sk_ test_sk_ live_gsk_ test_gsk_ sk.eyJ",
    "token": "dapi dp.pt. dp.st. dp.sa. dp.ct. sq0atp- sq0csp- EAAA EAAB EAAC EAAG secret_ ntn_ "
    "sbp_ figd_ pul- nfp_ pscale_ tskey- rubygems_ CLOJARS_ sqp_ squ_ sqa_ fo1_ fm2_ bkua_ CCIPAT_ "
    "pat- CFPAT- HRKU- ops_eyJ sl. dt0c01. pnu_ tfp_ sgp_ sha256~ access_token$ oy2 LTAI",
}
_KINDS = {prefix: kind for kind, prefixes in _PREFIXES.items() for prefix in prefixes.split()}
_MOST_PARTS = 24
_ALL_PREFIXES = tuple(_KINDS)
_RUN = Regex(r"(?:(?<=\\[nt])|(?<!\\))[A-Za-z\d][\w+/.~$-]{15,}+={0,2}")
_PART = Regex(r"(?<![A-Za-z\d])[A-Za-z\d]")
_BODY = Regex(r"[\w-]*+(?:[.+/~$=]{1,3}[\w-]{4,}+|[+/]++[\w-]*+)*+={0,2}")
_LONGEST = Regex(r"[A-Za-z\d]{14,}")
_SHAPES = (
    (
        "aws-key",
        Regex(r"(?<![A-Za-z\d])((?:AKIA|ASIA|ABIA|ACCA)[A-Z\d]{16})\b", "akia asia abia acca"),
    ),
    (
        "jwt",
        Regex(r"(?<![\w-])(eyJ[\w-]{8,}+\.[\w-]*+(?:\.[\w-]++){1,3}|eyJhbGci[\w.-]{8,}+)", "eyj"),
    ),
    ("telegram-token", Regex(r"(?<!\d)(\d{8,10}:AA[\w-]{30,}+)", ":aa")),
    ("discord-token", Regex(r"(?<![\w-])([MNO][\w-]{22,27}\.[\w-]{6}\.[\w-]{27,}+)")),
    ("api-key", Regex(r"\b(SK[0-9a-f]{32}|[0-9a-f]{32}-us\d\d?|pat\w{14}\.[0-9a-f]{64})\b")),
    ("token", Regex(r"\b(\w{14}\.atlasv1\.[\w=-]{20,}+)", ".atlasv1.")),
    ("azure-secret", Regex(r"(?<![\w~.-])([\w~.-]{3}\dQ~[\w~.-]{30,33}[\w~-])", "q~")),
    (
        "password-hash",
        Regex(r"(\$(?:2[aby]|argon2id?|apr1|[156y])\$[\w$./+=,]{20,}[\w/=])", "$"),
    ),
    (
        "webhook",
        Regex(
            r"(?:hooks\.slack\.com/\w{1,12}|discord(?:app)?\.com/api/webhooks|hooks\.zapier\.com"
            r"|office\.com/webhook(?:b2)?|/(?:web)?hooks?(?=/[\w-]{20}))/([\w/@-]{16,}+)",
            "hook",
        ),
    ),
)
# A block that was cut off ends with its last line of base64.
_BREAK = r"""(?:[\s"',+>#]|\\{1,2}[nr]){1,80}"""
_PEM = Regex(
    r"-{4,5} ?BEGIN [A-Z\d ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
    rf"(?:{_BREAK}(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{0,80}}+){{0,3}}"
    rf"(?:(?:{_BREAK})?[A-Za-z\d+/=]{{16,}}+)++"
    rf"(?:(?:{_BREAK}[A-Za-z\d+/=]{{1,15}}+){{0,2}}(?:{_BREAK})?"
    r"-{4,5} ?END [A-Z\d ]{1,50}-{4,5}"
    r"|(?:\r?\n|\\n)[ \t]{0,40}(?=[A-Za-z]{0,14}[\d+/=]|[a-z]{1,14}[A-Z])[A-Za-z\d+/=]{1,15}+)?",
    "private",
)
_PEM_END = Regex(r"-----END [A-Z\d ]{0,30}PRIVATE KEY-----", "private")
_PEM_BODY = Regex(r"\s*+[A-Za-z\d+/=]*+(?:\s++[A-Za-z\d+/=]{16,}+)*+")
_OPEN_BLOCK = Regex(
    r"BEGIN [A-Z ]{0,20}(?:CERTIFICATE|PUBLIC KEY|SIGNATURE)[^-]{0,9}-++[^-]*+", "begin"
)
_PROCESSOR = Regex(
    r"(?i)[-_.](?:x86|x64|amd64|arm64|aarch64|armv\dl?|i[36]86|ppc64(?:le)?|s390x|riscv64|64bit"
    r"|universal2|sp\d)(?![a-z\d])"
)
_SAYS_OPEN = Regex(
    r"(?i)(?:sha-?\d*|h1|md5|hash|digest|checksum|integrity|etag|nonce|fingerprint|cursor|base64"
    r"|pub(?:lic|lishable)?[ _-]?(?:key)?|ssh-\w+|nistp\d+|(?<![a-z])u?u?id|(?-i:Id)|_id"
    r"|page_?token|해시|공개 ?키|지문)[^\w]{0,8}(?:is )?$"
)
_OPEN_PREFIXES = word_set(
    "sha1 sha256 sha384 sha512 pk cus pi ch sub price prod evt in pm cs acct req msg org user run "
    "chatcmpl call toolu asst thread file resp txn seti dpl prj"
)

# The last `@` ends the password, since people leave theirs unescaped.
_URL_PASSWORD = Regex(r"""://[^\s:/"'<>]{0,100}+:([^\s"'`]{1,200})@(?=[\w\[$<{])""", "://")
_URL_TOKEN = Regex(r"://([\w.~%-]{16,200}+)(?::(?:x-oauth-basic)?)?@", "://")
_DSN = Regex(r"""(?:\w:(?!//)|:thin:\w{1,40}/)([^\s:@"'`]{4,100}+)@(?=tcp\(|unix\(|//)""", "@")
_PORT = Regex(r"(?s)\d+[/?].*")
_PGPASS = Regex(r"(?m)(?<![!-~])[\w.*-]++:(?:\d{4,5}|\*):[\w*-]++:[\w-]++:([!-~]{4,200}+)", ":")
_ARGUMENTS = r"(?:[^\n|]|(?<=\\)\n){0,240}?"
_USER = r"""(?P<quote>["']?)[^\s:"']{0,100}+:"""
# The programs, and what stands just before the password.
_FLAGS = (
    ("mysql mariadb 7z unrar", r" -p(?=\S)"),
    ("sshpass", r" -p ?"),
    ("mongo login twine poetry jfrog svn", r" -p ?+(?!\d{1,5}\b)"),
    ("snmp", r" -[cAX] (?!public)"),
    ("gh", r" secret set \S{1,80}+ (?:-b|--body)[ =]"),
    ("net", r" /user:\S{1,80}+ "),
    ("redis-cli valkey-cli", r" -a "),
    ("sqlcmd bcp mosquitto_ zip unzip ipmitool isql", r" -P ?"),
    ("ldap", r" -w ?"),
    ("ssh-keygen", r" -[NP] "),
    ("openssl", r" (?:pass:|-[kK] )"),
    ("curl http", rf" (?:-[uUa] ?|--(?:proxy-)?user[ =]|--auth[ =]){_USER}"),
    ("smbclient rpcclient", r" -U ?[^\s%]{1,60}+%"),
    ("lftp", r" -u [^\s,]{1,60}+,"),
    ("sqlplus expdp impdp", r" \w{1,40}+/"),
    ("htpasswd", r" -\w{0,4}b\w{0,4} \S{1,100}+ \S{1,60}+ "),
    ("rabbitmqctl", r" (?:add_user|change_password) \S{1,60}+ "),
    ("mysqladmin", r" password "),
)
_POSITIONS = (
    *(
        Regex(rf"\b(?:{programs.replace(' ', '|')}){_ARGUMENTS}{flag}", programs)
        for programs, flag in _FLAGS
    ),
    Regex(r"(?i)\bidentified (?:with \w{1,40} )?by (?=['\"]|\w{0,40}\d)", "identified"),
    Regex(r"(?i)\b(?:with|encrypted|login) password (?=')", "password"),
    Regex(rf"\becho {_USER}(?=[^\n|]{{1,100}}\| ?(?:sudo )?chpasswd)", "chpasswd"),
    Regex(
        r"\b(?:echo|printf) (?:-n )?(?=[^\n|]{1,200}\|[^\n|]{0,200}(?:password-stdin|sudo -S))",
        "password-stdin sudo",
    ),
    Regex(r"\bnet user \S{1,80}+ ", "net"),
    Regex(r"(?i)\bConvertTo-SecureString (?:-String )?", "securestring"),
    Regex(
        r"""(?i)(?:auth|login|credentials?|authenticate) ?[=:]? ?[(\[]"""
        r"""["'][^"'\n]{1,80}+["'], ?(?=["'])""",
        "auth login credential",
    ),
)
# For any program, `-p` after a user name.
_AFTER_USER = Regex(r" (?:-[uU]|--user(?:name)?)[ =]\S{1,80}+ -[pPw] ", "-u")
# Calls that take a secret without naming it.
_CALL = Regex(
    r"(?i)(?:connect|connection|jwt\.\w{1,9}|hmac(?:\.new)?|sign|fernet|crypt|cipher\w{0,4}|login"
    r"|auth\w{0,8}|credentials?|client|hashpw|create_(?:super)?user)\(([^\n]{1,300})",
    "(",
)
_LITERAL = Regex(r"""(["'])([^"']*+)\1|\)""")
# One-time links, and services that take their key in the URL under another name.
_SECRET_LINK = Regex(
    r"(?:[?&](?:code|ticket|otp|appid|t|k)=|(?:infura\.io|alchemy\.com)/v\d/"
    r"|/(?:reset|verify|confirm|invite|activate|magic|token|key)"
    r"[\w-]{0,12}/)([\w%~-]{16,}+(?:\.[\w-]{8,}+)*+)",
    "/ ?",
)
_SAMPLES = word_set("password pass passwd pwd pw secret token key bar p y flag option and or is to")

_EMAIL = Regex(
    r"(?<![\w.%+-])([\w.%+-]{1,64}+)(?:@|%40)(?:[A-Za-z\d-]{1,63}+\.){1,8}([A-Za-z]{2,24}+)(?![\w-])",
    "@",
)
_FILE_ENDINGS = word_set("png jpg jpeg gif svg webp js ts tsx json service patch txt yaml yml")
_IN_URL = Regex(r"://[^\s/]*$")


def shaped(text: str) -> Iterator[Span]:
    """Yield vendors' tokens, private keys, password hashes and webhooks."""
    runs = list(_RUN.matches(text))
    if not runs:
        return
    for found in _PEM.matches(text):
        yield Span(*found.span(), "private-key")
    yield from _pem_tails(text)
    done = 0
    for run in runs:
        for span in _prefixed(text, max(done, run.start()), run.end()):
            done = span.end
            yield span
    for kind, rule in _SHAPES:
        for found in rule.matches(text):
            is_name = kind != "aws-key" and values.is_wordy(found[1][:200])
            if not is_name and not values.is_dummy(found[1]):
                yield Span(found.start(1), found.start(1) + len(found[1].rstrip(".")), kind)


def positional(text: str) -> Iterator[Span]:
    """Yield passwords in a URL, on a command line, in SQL or in a call."""
    if "@" in text:
        yield from _in_urls(text)
    if text.count(":") >= 4:
        for found in _PGPASS.matches(text):
            if values.is_chosen(found[1]) and not values.is_placeholder(found[1]):
                yield Span(*found.span(1), "password")
    for found in _SECRET_LINK.matches(text):
        if values.is_random(found[1][:200]) and not values.is_placeholder(found[1]):
            yield Span(*found.span(1), "token")
    if " " not in text and "(" not in text:
        return
    yield from _in_calls(text)
    for found in _AFTER_USER.matches(text):
        value = value_at(text, found.end())
        if value and values.is_chosen(value.text) and _is_password(value.text):
            yield Span(value.start, true_end(text, value.start, value.end), "password")
    for rule in _POSITIONS:
        for found in rule.matches(text):
            value = value_at(text, found.end())
            if value and _is_password(value.text) and value.text[0] != "-":
                yield Span(value.start, true_end(text, value.start, value.end), "password")


def emails(text: str) -> Iterator[Span]:
    """Yield e-mail addresses, but no git remote or file name that looks like one."""
    for found in _EMAIL.matches(text):
        is_remote = found[1] == "git" or _IN_URL.occurs(before(text, found.start(), 200))
        if not is_remote and found[2] not in _FILE_ENDINGS and any(map(str.isalnum, found[1])):
            yield Span(*found.span(), "email")


def unlabelled(text: str) -> Iterator[Span]:
    """Yield long random strings that nothing marks as a digest, an id or public."""
    runs = [run for run in _RUN.matches(text) if len(run[0]) >= 30]
    if not runs:
        return
    text = _OPEN_BLOCK.compiled.sub(lambda block: " " * len(block[0]), text)
    for run in runs:
        start, word = run.start(), run[0].rstrip(".")
        before = text[max(0, start - 200) : start]
        if text[start] == " " or not values.is_generated(word[:200]) or values.is_dummy(word):
            continue
        in_url = "://" in before.rpartition(" ")[2].rpartition("\n")[2]
        is_open = word.replace("-", "_").partition("_")[0] in _OPEN_PREFIXES
        is_open = is_open or _names_a_platform(word)
        if in_url or is_open or _SAYS_OPEN.occurs(before[-30:]) or values.is_location(word[:200]):
            continue
        if not _is_encoded_document(word) and not word.startswith(("Qm", "AAAA")):
            yield Span(start, start + len(word), "random-string")


def _names_a_platform(word: str) -> bool:
    """Return whether it has short parts and a CPU's name, as a wheel's name does."""
    parts = word.replace("_", "-").replace(".", "-").split("-")
    return _PROCESSOR.occurs(word) and max(map(len, parts)) <= 14


def _prefixed(text: str, start: int, end: int) -> Iterator[Span]:
    """Yield the first token in a run. It may start anywhere, as in a URL's path."""
    for part in islice(_PART.compiled.finditer(text[start:end]), _MOST_PARTS):
        at = start + part.start()
        if not text.startswith(_ALL_PREFIXES, at):
            continue
        prefix = max((known for known in _KINDS if text.startswith(known, at)), key=len)
        sample = text[at + len(prefix) : min(end, at + 120)]
        head = _BODY.compiled.match(sample)
        if not head or not _is_token_body(head[0], _KINDS[prefix]):
            continue
        if body := _BODY.compiled.match(text, at + len(prefix)):
            yield Span(at, body.end(), _KINDS[prefix])
            return


def _is_token_body(body: str, kind: str) -> bool:
    if len(body) < 16 or values.is_dummy(body) or values.is_location(body):
        return False
    if kind not in ("api-key", "token") and body.isalnum() and len(body) >= 30:
        return True
    if values.is_generated(body) or (len(body) <= 40 and values.is_id(body[-36:])):
        return True
    return any(not values.is_wordy(run) for run in _LONGEST.compiled.findall(body))


def _pem_tails(text: str) -> Iterator[Span]:
    """Yield keys whose first line was cut off, reading backwards from their last."""
    position = 0
    for end in _PEM_END.matches(text):
        body = _PEM_BODY.compiled.match(text[position : end.start()][::-1])
        if body and len(body[0].strip()) >= 16:
            yield Span(end.start() - len(body[0].rstrip()), end.end(), "private-key")
        position = end.end()


def _is_encoded_document(word: str) -> bool:
    """Return whether it is base64 of an image or of a sentence."""
    try:
        data = binascii.a2b_base64(word[: min(len(word), 200) // 4 * 4])
    except binascii.Error:
        return False
    is_text = data.isascii() and (b" " in data or data.startswith(b"{"))
    return is_text or data.startswith((b"\x89PNG", b"GIF8", b"\xff\xd8\xff", b"%PDF"))


def _in_calls(text: str) -> Iterator[Span]:
    for call in _CALL.matches(text):
        for literal in _LITERAL.compiled.finditer(text, *call.span(1)):
            word = literal[2]
            if word is None:
                break
            is_named = text[literal.start() - 1] == "="
            if is_named or " " in word or values.is_placeholder(word):
                continue
            is_first = not text[call.start(1) : literal.start()].strip("b")
            if values.is_random(word, 16) or (not is_first and values.is_chosen(word)):
                yield Span(*literal.span(2), "secret")


def _in_urls(text: str) -> Iterator[Span]:
    for rule in (_URL_PASSWORD, _DSN):
        for found in rule.matches(text):
            # An `@` after the host belongs to the path, the query or a second URL.
            first, at, rest = f"{found[1]}@".partition("@")
            password = (first + at + rest.partition("/")[0]).rpartition("@")[0]
            if not _PORT.fits(password) and _is_password(password, shortest=1):
                yield Span(found.start(1), found.start(1) + len(password), "password")
    for found in _URL_TOKEN.matches(text):
        if values.is_random(found[1]) and not values.is_placeholder(found[1]):
            yield Span(*found.span(1), "token")


def _is_password(word: str, shortest: int = 3) -> bool:
    if len(word) < shortest or word.lower() in _SAMPLES or values.is_placeholder(word):
        return False
    is_ports = ":" in word and word.replace(":", "").replace(".", "").isdigit()
    is_variable = word.isupper() and word.replace("_", "").isalpha() and values.is_wordy(word)
    return not (is_ports or is_variable or values.is_location(word))
