"""Recall, false alarms and scaling of redaction and the paste check.

Run as `python -m tests.benchmarks.redaction`. `--show` lists the mistakes, and `--prose DIR`
counts the altered lines of the READMEs and changelogs under DIR.
"""

import argparse
import tempfile
import time
from pathlib import Path

from boulder.handoff.pastes import Sources
from boulder.handoff.sanitizer import refuse_raw_workspace
from boulder.redaction.paths import LocalPaths
from boulder.redaction.redactor import Redactor
from tests.support.secret_corpus import BATCHES, samples

ROOT = Path("/srv/shop")
# Each is repeated to fill the text: the start of something that a rule looks for, never ended.
HOSTILE = (
    *("a", "aB3", " ", "\n", "a.", "a-", "a@", "a:", "@a/", '"', "\\", "sk-", "eyJ", "1:", "$1$"),
    *("password", "password=", "password ", 'token="', "key:", "pw is a ", "password a1! b2 "),
    *("비밀번호는 ", "키", "://a:", "://a:b@", "mysql ", "curl -u ", "echo sudo ", "cookie: a=b;"),
    *(
        "/home/",
        "/home/a ",
        "C:\\Users\\",
        "/srv/shop/",
        "/hook/",
        "../",
        "/a/b.md ",
        "D:\\a b",
        "\\\\ab",
        "a@b.",
        "a as the key ",
    ),
    "sk-" + "aB3" * 9 + "==",
    *("-----BEGIN " + "PRIVATE KEY-----", "-----END " + "PRIVATE KEY-----", "BEGIN CERTIFICATE-"),
)


def accuracy(redactor, batch, show):
    cases = samples(batch, each=10)
    outputs = redactor.redact_all([case.text for case in cases])
    wrong = [
        (case, output.text)
        for case, output in zip(cases, outputs, strict=True)
        if not case.is_handled_by(output.text)
    ]
    secrets = sum(case.secret is not None for case in cases)
    missed = sum(case.secret is not None for case, _ in wrong)
    harmless = len(cases) - secrets
    print(
        f"{batch:18} {'+'.join(redactor.engines):19} removed {1 - missed / secrets:.1%} of "
        f"{secrets}, altered {(len(wrong) - missed) / harmless:.1%} of {harmless}"
    )
    for template, output in {case.template: output for case, output in wrong if show}.items():
        count = sum(case.template == template for case, _ in wrong)
        print(f"  {count:2} {'missed' if '«' in template else 'altered'} {output[:150]!r}")


def prose(redactor, folders, show):
    """E-mail addresses and home paths are left out: there they are real."""
    names = ("README*", "METADATA", "CHANGE*", "HISTORY*")
    files = [path for folder in folders for name in names for path in folder.rglob(name)]
    texts = (path.read_text(errors="replace") for path in files if path.suffix in ("", ".md"))
    lines = sorted({line for text in texts for line in text.splitlines() if line.strip()})
    altered = [
        line
        for line, output in zip(lines, redactor.redact_all(lines), strict=True)
        if set(output.kinds) - {"email", "home-path"}
    ]
    print(f"prose: altered {len(altered)} of {len(lines)} distinct lines")
    for line in altered if show else ():
        print(f"  {line.strip()[:160]}\n    {redactor.redact(line).text.strip()[:160]}")


def seconds(action, *args):
    start = time.process_time()
    action(*args)
    return time.process_time() - start


def scaling(redactor):
    rows = [
        (
            [
                seconds(redactor.redact, unit * (kib * 1024 // len(unit.encode())))
                for kib in (64, 256)
            ],
            unit,
        )
        for unit in HOSTILE
    ]
    print(f"slowest of {len(rows)} hostile texts, in CPU seconds for 64 and 256 KiB:")
    for (small, large), unit in sorted(rows, key=lambda row: -row[0][1])[:6]:
        print(f"  {small:.2f} {large:.2f} {unit!r}")
    paths = [f"src/area_{n % 97}/module_{n}.py" for n in range(5000)]
    print(f"5,000 paths: {seconds(redactor.redact_all, paths):.2f} s")


def paste_check(count):
    with tempfile.TemporaryDirectory() as folder:
        for n in range(count):
            path = Path(folder, f"area_{n % 100}", f"module_{n}.py")
            path.parent.mkdir(exist_ok=True)
            path.write_text("".join(f"    total_{n} = add_up(rows, {k})\n" for k in range(30)))
        task = " ".join(f"Make step {n} of the report faster." for n in range(120))
        start = time.perf_counter()
        refuse_raw_workspace([task], Sources(Path(folder)))
        print(f"paste check, {count:,} files: {time.perf_counter() - start:.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--show", action="store_true")
    parser.add_argument("--prose", type=Path, action="append", default=[])
    parser.add_argument("--files", type=int, default=10_000)
    options = parser.parse_args()
    for batch in BATCHES:
        accuracy(Redactor(ROOT), batch, options.show)
        accuracy(Redactor(ROOT, scan=True), batch, False)
    if options.prose:
        prose(Redactor(ROOT), options.prose, options.show)
    with tempfile.TemporaryDirectory() as folder:
        scaling(Redactor(ROOT, local_paths=LocalPaths(Path(folder))))
    paste_check(options.files)


if __name__ == "__main__":
    main()
