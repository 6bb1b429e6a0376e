import json

import pytest

from boulder.handoff.pastes import Sources, cut_pastes, pasted_file
from boulder.repo.patterns import Protected

SOURCE = """\
def total_with_tax(order, region):
    rate = TAX_RATES.get(region, "standard")
    if rate:
        return round(order.subtotal * (1 + rate), 2)
    return fail()


def fail():
    raise LookupError(f"there is no rate for this region")
"""
LINES = SOURCE.splitlines()


def cut(workspace, text):
    sources = Sources(workspace.root)
    assert pasted_file([text], sources)
    shortened, _ = cut_pastes([text], sources, Protected())
    assert pasted_file([shortened[text]], sources) is None
    return shortened[text]


@pytest.mark.parametrize(
    "paste",
    [
        SOURCE.strip(),
        "\r\n".join(LINES),
        "\n".join(f"{n} | {line}" for n, line in enumerate(LINES, 1)),
        "\n".join(f"+{line}" for line in LINES),
        " ".join(SOURCE.split()),
        json.dumps(SOURCE.strip())[1:-1],
    ],
    ids=["plain", "crlf", "numbered", "diff", "joined", "json"],
)
def test_a_paste_goes_with_its_short_lines_and_the_words_around_it_stay(folder, paste):
    folder.write("shop/tax.py", f"import math\r\n{SOURCE}")
    assert cut(folder, f"왜 이러죠?\n{paste}\nIt should not raise.") == (
        "왜 이러죠?\n[cut: shop/tax.py, lines 2-10]\nIt should not raise."
    )


def test_a_traceback_keeps_its_frames_and_its_message(folder):
    folder.write("shop/tax.py", f"{SOURCE}\n{SOURCE}")
    folder.write("main.py", "import shop\nshop.go()\n")
    frames = [("main.py", 2, "shop.go()")]
    frames += [("shop/tax.py", n, LINES[n % 10 - 1].strip()) for n in (12, 4, 5, 9)]

    def traceback(shown):
        middle = (
            f'  File "{p}", line {n}, in f\n    {shown(p, n, code)}\n' for p, n, code in frames
        )
        return f"Traceback:\n{''.join(middle)}LookupError: there is no rate for this region"

    assert cut(folder, traceback(lambda path, n, code: code)) == traceback(
        lambda path, n, code: f"[cut: {path}, line {n}]"
    )


def test_both_sides_of_a_diff_go(repo):
    repo.write("tax.py", SOURCE)
    repo.commit()
    repo.write("tax.py", SOURCE.replace("if rate:", "if not rate:").replace(", 2)", ", 3)"))
    assert cut(repo, repo.git("diff")).endswith(" @@\n [cut: tax.py, lines 1-5]")


def test_a_part_of_a_minified_file_goes_to_its_last_character(folder):
    minified = "".join(f"function f{n}(a,b){{return a*{n}+b}}" for n in range(40))
    folder.write("app.min.js", minified)
    assert cut(folder, f"At «{minified[305:700]}»") == "At «[cut: app.min.js, line 1]»"


def test_a_protected_file_is_not_named(folder):
    folder.write("secrets/tax", SOURCE)
    assert cut(folder, SOURCE) == "[cut: a protected file, lines 1-9]\n"
