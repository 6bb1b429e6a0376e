"""Made-up values, assembled at run time so that no file holds anything like a live key."""

import base64
import json
import re
import string
import textwrap

ALNUM = string.ascii_letters + string.digits
ALPHABETS = {
    "a": ALNUM,
    "b": ALNUM + "+/",
    "u": ALNUM + "-_",
    "h": "0123456789abcdef",
    "H": "0123456789ABCDEF",
    "U": string.ascii_uppercase + "234567",
    "l": string.ascii_lowercase + string.digits,
    "L": string.ascii_letters,
    "d": string.digits,
    "s": ALNUM + "!@#%^*-_+",
}
WORDS = re.findall(
    r"\w+",
    "tiger maple summer dragon coffee winter falcon orange seoul rocket monkey silver harbor "
    "pepperoni violet thunder castle mango sunshine glacier",
)
# `{a36}` is 36 characters of the alphabet `a`.
VENDORS = re.findall(
    r"\S+",
    """
    ghp_{a36} gho_{a36} ghs_{a36} github_pat_{a22}_{a59} glpat-{u20} glrt-{u20}
    xoxb-{d12}-{d13}-{a24} xoxp-{d11}-{d12}-{d13}-{h32} xapp-1-A{U10}-{d13}-{h64}
    sk_live_{a24} rk_live_{a99} whsec_{a32} sk-{a48} sk-proj-{u120} sk-ant-api03-{u93}AA
    AIza{u35} GOCSPX-{u28} ya29.{u110} AKIA{U16} ASIA{U16} npm_{a36} pypi-AgEI{u90} hf_{L34}
    SG.{u22}.{u43} dop_v1_{h64} shpat_{h32} hvs.{u90} dckr_pat_{u27} glsa_{a32}_{h8}
    sntrys_{b90} ATATT3{u150}={H8} AGE-SECRET-KEY-1{U58} gsk_{a52} xai-{a80} r8_{a37}
    PMAK-{h24}-{h34} NRAK-{U27} lin_api_{a40} dapi{h32} dp.pt.{a43} sq0atp-{u22} key-{h32}
    {h32}-us{d2} SK{h32} {d10}:AA{u33} M{a23}.{u6}.{u38} {a14}.atlasv1.{a67} ntn_{d11}{a35}
    sbp_{h40} figd_{u40} pul-{h40} tskey-auth-{a12}-{a32} {a3}8Q~{u33}x rubygems_{h48}
    """,
)


def make(name, rng):
    """A value by its name, by `a|b` for either, or by a shape such as `sk-{a48}`."""
    name = rng.choice(name.split("|"))
    if name in _MAKERS:
        return _MAKERS[name](rng)
    return re.sub(
        r"\{(\w)(\d+)\}",
        lambda part: "".join(rng.choices(ALPHABETS[part[1]], k=int(part[2]))),
        name,
    )


def _password(rng):
    one, two = rng.sample(WORDS, 2)
    leet = one.translate(str.maketrans("aeio", "@310")).capitalize()
    shapes = (
        *(f"{one.title()}{{d4}}!", f"{one}{{d3}}", f"{leet}#{{d2}}", "{a12}{d1}", "{a20}"),
        *(f"{one.title()}{two.title()}{{d2}}", f"{one.title()}-{two}-{{d2}}", "{L1}{s14}{d1}"),
    )
    return make(rng.choice(shapes), rng)


def _jwt(rng):
    parts = ({"alg": "HS256", "typ": "JWT"}, {"sub": make("{d9}", rng), "exp": 1900000000})
    encoded = (base64.urlsafe_b64encode(json.dumps(part).encode()).decode() for part in parts)
    return ".".join(part.rstrip("=") for part in encoded) + make(".{u43}", rng)


_MAKERS = {
    "pw": _password,
    "word": lambda rng: rng.choice(WORDS) + rng.choice(WORDS),
    "phrase": lambda rng: " ".join(rng.sample(WORDS, 4)),
    "key": lambda rng: make("{a32}|{h32}|{h40}|{h64}|{u43}|{b43}=|{l24}|{a20}|uuid", rng),
    "vendor": lambda rng: make(rng.choice(VENDORS), rng),
    "jwt": _jwt,
    "basic": lambda rng: base64.b64encode(f"admin:{_password(rng)}".encode()).decode(),
    "pem": lambda rng: "\n".join(textwrap.wrap(make("MIIE{b188}|MIIE{b215}", rng), 64)),
    "begin": lambda rng: (
        f"-----BEGIN {rng.choice(['RSA ', 'EC ', 'OPENSSH ', ''])}PRIVATE KEY-----"
    ),
    "end": lambda rng: "-----END {} KEY-----".format("PRIVATE"),
    "commit": lambda rng: make("{h40}|{h7}|{h12}", rng),
    "uuid": lambda rng: make("{h8}-{h4}-4{h3}-a{h3}-{h12}", rng),
}
