import json
import unicodedata

import pytest

from boulder.errors import BoulderError
from boulder.handoff.pastes import Sources
from boulder.handoff.sanitizer import refuse_raw_workspace

LINES = [
    "def total_with_tax(order, region):",
    '    rate = TAX_RATES.get(region, "standard")',
    "    return round(order.subtotal * (1 + rate), 2)",
]
SOURCE = "\n".join(LINES) + "\n"


def refusal(workspace, *texts, exempt=()):
    """The message, or None when the texts are accepted."""
    try:
        refuse_raw_workspace(texts, Sources(workspace.root, exempt))
    except BoulderError as error:
        return str(error).removeprefix("ERROR external.raw_workspace_forbidden: ")
    return None


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Fix @src/index.ts.", "@src/index.ts"),
        ("Follow @plans/*.md", "@plans/*.md"),
        ("gjc --task=@README.md", "@README.md"),
        ("@app/models.py를 고쳐 주세요", "@app/models.py"),
        ("(see @main.go:12)", "@main.go"),
        ("Read @.env", "@.env"),
        ("Read @../other", "@../other"),
        ("Read @src\\index.ts", "@src\\index.ts"),
        ("Read @Makefile", "@Makefile"),
        ("lazycodex run --repo .", "--repo ."),
        ("gjc_delegate_plan --cwd . --task x", "--cwd ."),
        ('run --cwd="./"', '--cwd=".'),
    ],
)
def test_a_reference_is_refused_though_the_file_does_not_exist(folder, text, shown):
    assert refusal(folder, text.replace("@", "").replace("--", "")) is None
    assert refusal(folder, "Plan this.", text).startswith(f'"{shown}" would hand')


def test_packages_decorators_and_people_are_no_references(folder):
    folder.write("types/index.d.ts", "")
    text = (
        "@types/node @types/node@20.1.0 @scope/pkg @scope/* @pytest.fixture @someone. kim@acme.md "
        "@mock.patch @app.patch('/x') @types/chart.js @@ -1 +1 @@ --repo acme/shop --cwd DIR "
        f"@{'x' * 290} @a\0b"
    )
    assert refusal(folder, text) is None


def test_a_name_is_a_reference_once_it_is_a_file(folder):
    assert refusal(folder, "Run @bin/deploy") is None
    folder.write("bin/deploy", "")
    assert "@bin/deploy" in refusal(folder, "Run @bin/deploy")


@pytest.mark.parametrize(
    "paste",
    [
        lambda lines: ["\r\n".join(lines)],
        lambda lines: ["\n".join(f"\t\t{line.strip()}" for line in lines)],
        lambda lines: ["\n".join(f"{n:4} | {line}" for n, line in enumerate(lines))],
        lambda lines: ["\n".join(f"+{line}" for line in lines)],
        lambda lines: [" ".join(" ".join(lines).split())],
        lambda lines: ["\n".join(lines).replace(" ", "\u00a0")],
        lambda lines: [json.dumps("\n".join(lines))],
        lambda lines: [f"Step: {line}" for line in reversed(lines)],
    ],
    ids=["crlf", "indented", "numbered", "diff", "joined", "wide", "json", "spread"],
)
def test_three_lines_are_a_paste_and_two_are_not(repo, paste):
    repo.write("shop/tax.py", SOURCE)
    assert refusal(repo, *paste(LINES[:2] * 2)) is None
    message = refusal(repo, *paste(LINES))
    assert message.startswith("The text holds three or more lines of shop/tax.py.")
    assert "TAX_RATES" not in message


@pytest.mark.parametrize(
    "content",
    [
        SOURCE.replace("\n", "\r\n"),
        SOURCE.encode("utf-8-sig"),
        SOURCE.encode("utf-16"),
        b"# caf\xe9\n" + SOURCE.encode(),
        "# filler\n" * 200_000 + SOURCE,
    ],
    ids=["crlf", "bom", "utf-16", "latin-1", "large"],
)
def test_a_paste_is_found_however_the_file_was_saved(folder, content):
    folder.write("logo.png", bytes(range(256)) * 400)
    assert refusal(folder, SOURCE) is None
    folder.write("tax.py", content)
    assert "tax.py" in refusal(folder, SOURCE)


def test_decomposed_korean_is_the_same_text(folder):
    text = "".join(f"{n}단계에서는 주문 금액을 다시 계산한다\n" for n in range(3))
    assert refusal(folder, text) is None
    folder.write("notes.md", unicodedata.normalize("NFD", text))
    assert "notes.md" in refusal(folder, text)


@pytest.mark.parametrize("path", [".env.local", "secrets/tax", "scratch/tax.py"])
def test_ignored_files_count_but_dependencies_and_boulders_state_do_not(repo, path):
    repo.write(".gitignore", "*\n")
    for skipped in (
        "node_modules/a",
        "env/lib/site-packages/a",
        ".boulder/a",
        "evidence/records/a",
    ):
        repo.write(skipped, SOURCE)
    assert refusal(repo, SOURCE) is None
    repo.write(path, SOURCE)
    assert path in refusal(repo, SOURCE)


def test_a_nested_repo_counts(repo):
    repo.git("init", "-q", "inner")
    assert refusal(repo, SOURCE) is None
    repo.write("inner/tax.py", SOURCE)
    assert "inner/tax.py" in refusal(repo, SOURCE)


def test_an_exempt_file_does_not_excuse_another(repo):
    repo.write("task.md", SOURCE)
    assert refusal(repo, SOURCE, exempt=["task.md"]) is None
    repo.write("tax.py", SOURCE)
    assert "tax.py" in refusal(repo, SOURCE, exempt=["task.md"])


def test_lines_of_different_files_do_not_add_up(repo):
    for n, line in enumerate(LINES):
        repo.write(f"part_{n}.py", line)
    assert refusal(repo, SOURCE) is None


def test_a_list_of_paths_is_no_paste_of_a_manifest(repo):
    paths = [f"shop/billing/{name}_{n}.py" for name in ("invoice", "old invoice") for n in range(3)]
    for path in paths:
        repo.write(path, "")
    repo.write("MANIFEST", "\n".join(paths))
    assert refusal(repo, *paths, *(f"{path}: Python, 0 lines" for path in paths)) is None


def test_rulers_and_the_parts_of_one_line_are_not_substantial(repo):
    line = "total = add_up(rows, region) + shipping + tax"
    text = "\n".join(["-" * 30, "=" * 30, "#" * 30, line])
    repo.write("notes.txt", f"{text}\n{line[:-6]}\n{line[:-17]}\n")
    assert refusal(repo, text) is None


@pytest.mark.parametrize(
    "text",
    [
        "Cannot find module '@/lib/utils'",
        "The alias @/components/Button.vue is broken",
        "import '@acme/ui/dist/style.css'",
        'import { a } from "@src/totals"',
    ],
)
def test_an_import_is_no_reference(folder, text):
    assert refusal(folder, text) is None


def test_an_alias_is_a_reference_once_it_is_a_file_or_on_this_machine(folder):
    assert refusal(folder, "Read @/shop/tax.py") is None
    folder.write("shop/tax.py", "")
    assert refusal(folder, "Read @/shop/tax.py")
    assert refusal(folder, "Read @/home/kim/plan.md")


@pytest.mark.parametrize("path", [".github/ISSUE_TEMPLATE/bug.yml", "pull_request_template.md"])
def test_a_template_is_made_to_be_pasted(repo, path):
    text = "".join(f"Describe step {n} of what you expected to happen.\n" for n in range(4))
    repo.write(path, text)
    assert refusal(repo, text) is None
    repo.write("docs/template.md", text)
    assert "docs/template.md" in refusal(repo, text)


def test_a_minified_file_is_a_paste_though_it_has_one_line(repo):
    minified = "".join(f"function f{n}(a,b){{return a*{n}+b}}" for n in range(40))
    repo.write("app.min.js", minified)
    assert refusal(repo, f"It breaks at {minified[300:360]}") is None
    assert "app.min.js" in refusal(repo, f"It breaks at {minified[300:600]}")


@pytest.mark.parametrize("how", [["rm", "tax.py"], ["git", "rm", "-q", "tax.py"]])
def test_a_deleted_file_counts(repo, how):
    assert refusal(repo, SOURCE) is None
    repo.write("tax.py", SOURCE)
    repo.commit()
    repo.run(*how).ok()
    assert "tax.py" in refusal(repo, repo.git("diff", "HEAD"))


def test_the_two_sides_of_a_diff_add_up(repo):
    repo.write("tax.py", "\n".join(LINES[:2]))
    repo.commit()
    repo.write("tax.py", LINES[2])
    assert "tax.py" in refusal(repo, repo.git("diff"))
