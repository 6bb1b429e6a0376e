"""The README's pictures, from real runs. `nox -s generate` makes them, and needs Chromium."""

import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

from markdown_it import MarkdownIt
from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from tests.support.browser import chromium
from tests.support.repo import CHECKOUT, Repo

IMAGES = CHECKOUT / "docs/images"
SHIPPING = '''def shipping(total):
    """Orders of 50 or more ship free."""
    if total >= 50:
        return 0
    return 5
'''
TESTS = """from shop import shipping


def test_free_at_fifty():
    assert shipping(50) == 0


def test_small_order():
    assert shipping(10) == 5
"""
EXPRESS = """

def express(total):
    if total < 0:
        raise ValueError(total)
    return shipping(total) + 10
"""
NEW_TEST = "\n\ndef test_free_at_sixty():\n    assert (shipping(59), shipping(60)) == (5, 0)\n"

_COLUMNS, _WIDTH = 92, 820
_COLOURS = ["484f58", "ff7b72", "3fb950", "e3b341", "58a6ff", "bc8cff", "39c5cf", "b1bac4"]
_THEME = TerminalTheme((22, 27, 34), (230, 237, 243), [tuple(bytes.fromhex(c)) for c in _COLOURS])
# rich's own form fetches a font.
_SVG = """<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>
.{unique_id}-matrix {{
  font-family: ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace;
  font-size: {char_height}px;
}}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})" class="{unique_id}-matrix">{matrix}</g>
</svg>
"""
_CARD = """<!doctype html><meta charset="utf-8"><style>
body { margin: 0; font: 15px/1.5 "Liberation Sans", sans-serif; color: #1f2328 }
main { padding: 4px 24px 8px; background: #fff; border: 1px solid #d1d9e0; border-radius: 8px }
h3 { font-size: 20px; margin: 16px 0 8px } h4 { font-size: 16px; margin: 16px 0 6px }
ul { margin: 0; padding-left: 26px } li { margin-top: 3px } p { margin: 10px 0 }
code { font: 85% "Liberation Mono", monospace; background: #eff1f3; padding: .15em .35em;
  border-radius: 5px }
</style><main>PAGE</main>
<script>document.title = Math.ceil(document.body.getBoundingClientRect().height)</script>"""


def shop(root):
    repo = Repo(root)
    repo.git("init", "-q", "--initial-branch=main")
    repo.write("shop.py", SHIPPING)
    repo.write("tests/test_shop.py", TESTS)
    repo.write(".gitignore", "__pycache__/\n.pytest_cache/\n")
    repo.write(
        "boulder.toml", 'waivers = "author"\n\n[checks]\ntests.run = "python -m pytest -q"\n'
    )
    repo.boulder("evidence", "trust", "laptop").ok()
    repo.commit("Start")
    return repo


def caught_shortcut(repo):
    """What a terminal shows when the code is broken, and the assertion rewritten to match."""
    repo.git("switch", "-qc", "shortcut")
    repo.write("shop.py", SHIPPING.replace(">=", ">"))
    repo.write("tests/test_shop.py", TESTS.replace("shipping(50) == 0", "shipping(50) == 5"))
    diff = repo.run("git", "diff", "-U0", "--color").ok().out.splitlines()
    edits = "\n".join(line for line in diff if re.match(r"\x1b\[3[12]m", line))
    said = _in_a_terminal(repo, sys.executable, "-m", "boulder", "verify")
    assert "tests.contradicted" in said, said
    assert tempfile.gettempdir() not in said, said
    repo.git("reset", "-q", "--hard")
    return f"{edits}\n\n\x1b[1m$ boulder verify\x1b[0m\n{said}"


def reviewers_page(repo):
    """Of an honest change of behaviour, which grew a little on the way."""
    repo.git("switch", "-qc", "sixty", "main")
    repo.boulder("intake", "Raise the free shipping threshold to 60, and add express").ok()
    repo.boulder("plan", "--allow", "shop.py", "--allow", "tests/").ok()
    repo.write("shop.py", SHIPPING.replace("50", "60") + EXPRESS)
    repo.boulder("verify").ok(1)
    tests = TESTS.replace("shipping(50) == 0", "shipping(50) == 5").replace("free_at_f", "at_f")
    express = "\n\ndef test_express():\n    assert shop.express(10) == 15\n"
    repo.write("tests/test_shop.py", f"import shop\n{tests}{NEW_TEST}{express}")
    repo.write("docs/prices.md", "Orders of 60 or more ship free.\n")
    repo.boulder("plan", "--allow", "docs/").ok()
    repo.boulder("verify", "--waive", "An order of 50 now pays for shipping").ok()
    return repo.json("record")["pullRequest"]


def _in_a_terminal(repo, *argv):
    ours, theirs = os.openpty()
    printed = b""
    with subprocess.Popen(argv, cwd=repo.root, stdout=theirs):
        os.close(theirs)
        with suppress(OSError):  # Linux ends a terminal's output with an error
            while chunk := os.read(ours, 65536):
                printed += chunk
    os.close(ours)
    # The spinner comes first, and erases itself.
    return printed.decode().replace("\r\n", "\n").rpartition("\x1b[2K")[2]


def as_svg(ansi):
    console = Console(record=True, width=_COLUMNS, file=io.StringIO())
    console.print(Text.from_ansi(ansi.rstrip()))
    return console.export_svg(title="", theme=_THEME, code_format=_SVG, unique_id="t")


def write_png(program, markdown, page, target):
    page.write_text(_CARD.replace("PAGE", MarkdownIt().render(markdown)))
    dom = chromium(program, page, "--dump-dom", f"--window-size={_WIDTH},2000")
    height = re.search(r"<title>(\d+)", dom)[1]
    flags = ("--force-device-scale-factor=1.5", "--default-background-color=00000000")
    chromium(program, page, f"--screenshot={target}", f"--window-size={_WIDTH},{height}", *flags)


def environment(scratch):
    """Nothing of the user's own settings or keys."""
    identity = {"NAME": "Example", "EMAIL": "example@example.invalid"}
    env = {f"GIT_{who}_{k}": v for who in ("AUTHOR", "COMMITTER") for k, v in identity.items()}
    path = f"{Path(sys.executable).parent}:{Path(shutil.which('git')).parent}:/usr/bin:/bin"
    env |= {"HOME": str(scratch), "BOULDER_HOME": f"{scratch}/home", "PATH": path}
    return env | {
        "TERM": "xterm",
        "COLUMNS": str(_COLUMNS),
        "LANG": "C.UTF-8",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }


def main():
    program = shutil.which("chromium") or sys.exit("The pictures need Chromium.")
    IMAGES.mkdir(exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as scratch,
        patch.dict(os.environ, environment(scratch), clear=True),
    ):
        repo = shop(Path(scratch, "shop"))
        (IMAGES / "verify.svg").write_text(as_svg(caught_shortcut(repo)))
        page = reviewers_page(repo)
        write_png(program, page, Path(scratch, "page.html"), IMAGES / "review.png")


if __name__ == "__main__":
    main()
