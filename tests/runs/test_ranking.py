import unicodedata

import pytest

from boulder.repo.git import Git, repository, visible_files
from boulder.repo.patterns import Protected
from boulder.runs.ranking import mentioned, rank
from tests.benchmarks import ranking as benchmark


def ranked(repo, task, files=None, protected=()):
    for path, content in (files or {}).items():
        repo.write(path, content)
    paths = visible_files(repo.root)
    return rank(repo.root, task, paths, repository(repo.root), Protected(protected))


PATHS = ["src/shop/cart.py", "src/shop/utils.py", "lib/utils.py", "main.go", "src/a/Cart.java"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("see cart.py.", {"src/shop/cart.py": 1}),
        ("cart.py를 고쳐줘", {"src/shop/cart.py": 1}),
        ("see my_cart.py, cart.pyc and domain.go", {}),
        ("utils.py", {"src/shop/utils.py": 0.5, "lib/utils.py": 0.5}),
        ("c:\\work\\shop\\utils.py", {"src/shop/utils.py": 1}),
        ("https://example.invalid/x/blob/main/lib/utils.py#l3", {"lib/utils.py": 1}),
        ('file "/v/site-packages/requests/utils.py", line 3', {}),
        (
            'file "/v/site-packages/shop/cart.py", line 3\nfile "/x/shop/utils.py", line 9',
            {"src/shop/cart.py": 1, "src/shop/utils.py": 2.5},
        ),
        ("at a.cart.add(cart.java:3)\n/x/main.go:7", {"src/a/Cart.java": 2.5, "main.go": 1}),
    ],
)
def test_mentions(text, expected):
    assert mentioned(text, PATHS) == expected


SHOP = {
    "src/refunds.py": "def pay_back(amount):\n    return amount  # 환불 금액\n",
    "src/cart.py": 'def add(item):\n    raise ValueError("no room left")\n',
    "tests/test_refunds.py": "# refund amount\n" * 9,
    "docs/refunds.md": "The refund amount. 환불 금액\n" * 9,
    "CHANGELOG.md": "The refund amount, in the docs.\n" * 9,
    "pyproject.toml": "[tool.ruff]\nline-length = 80\n",
}


def test_source_comes_first_then_tests_then_docs(folder):
    assert ranked(folder, "The refund amount is wrong", SHOP)[:3] == [
        "src/refunds.py",
        "tests/test_refunds.py",
        "docs/refunds.md",
    ]


@pytest.mark.parametrize(
    ("task", "first"),
    [
        ("Explain the refund amount in the docs", "docs/refunds.md"),
        ("Note the refund amount in the changelog", "CHANGELOG.md"),
        ("Reword CHANGELOG.md on the refund amount", "CHANGELOG.md"),
        ("The refund amount is wrong\n\nNote it in CHANGELOG.md too.", "src/refunds.py"),
        ("Set ruff's line length to 100", "pyproject.toml"),
        ("Add a refund amount to pyproject.toml", "pyproject.toml"),
        ("The refund amount is wrong in cart.py", "src/cart.py"),
        ('It says "no room left"', "src/cart.py"),
        ("Fix add", "src/cart.py"),
        ("환불 금액이 틀려요", "src/refunds.py"),
        (unicodedata.normalize("NFD", "환불을 고쳐줘"), "src/refunds.py"),
        ("pay_back이 음수를 돌려줌", "src/refunds.py"),
        ("환불 문서를 고쳐줘", "docs/refunds.md"),
        ("docs: reword the refund amount", "docs/refunds.md"),
        ("docs: reword the refund amount's docstring", "src/refunds.py"),
    ],
)
def test_what_the_task_is_about_leads(folder, task, first):
    assert ranked(folder, task, SHOP)[0] == first


@pytest.mark.parametrize("path", ["cache/index.ts", "cache/__init__.py", "cache/src/lib.rs"])
def test_a_file_with_a_stock_name_goes_by_its_folder(folder, path):
    files = {path: "", "cache/a.ts": ""}
    assert ranked(folder, "The cache is stale", files) == [path, "cache/a.ts"]


def test_an_example_leads_only_where_the_task_is_about_examples(folder):
    files = {"examples/a.py": "login\n" * 9, "lib/a.py": "example\n" * 5 + "login\n" * 8}
    assert ranked(folder, "The login fails", files)[0] == "lib/a.py"
    assert ranked(folder, "The login example fails")[0] == "examples/a.py"


@pytest.mark.parametrize(
    "task",
    ["v2.1.0", "Release 2.1", "2.1 release prep (#7)", "chore(release): 2.1.0-rc1\n\nAt last"],
)
def test_a_release_leads_to_the_version_and_a_report_on_one_does_not(folder, task):
    files = {"a/_version.py": 'number = "2.0"\n', "a/run.py": "crash\n"}
    assert ranked(folder, task, files) == ["a/_version.py"]
    assert ranked(folder, "Crash in 2.1") == ["a/run.py"]


@pytest.mark.parametrize("task", ["", "?", "zebra", "\udcff", "a." * 50_000], ids=range(5))
def test_a_task_that_fits_nothing_lists_nothing(folder, task):
    assert ranked(folder, task, SHOP) == []


@pytest.mark.parametrize("latest", ["a.py", "b.py"])
def test_of_two_files_that_fit_alike_the_one_changed_lately_leads(repo, latest):
    ranked(repo, "", {"a.py": "refund = 1\n", "b.py": "refund = 1\n", "c.py": "other = 1\n"})
    repo.commit()
    repo.write(latest, "refund = 2\n")
    repo.write("c.py", "other = 2\n")
    repo.commit()
    listed = ranked(repo, "The refund is late")
    assert (listed[0], sorted(listed)) == (latest, ["a.py", "b.py"])


def test_the_innermost_frame_leads_though_all_else_speaks_for_an_outer_one(folder):
    outer, inner = 'File "a.py", line 1, in round_refunds', 'File "d.py", line 1, in x'
    files = {"a.py": "def round_refunds():\n    return refunds\n", "d.py": ""}
    assert ranked(folder, f"Round refunds\n{outer}\n{inner}", files) == ["d.py", "a.py"]


def test_type_declarations_lead_only_where_the_task_is_about_types(folder):
    files = {"a.d.ts": "// retry\n" * 3, "b.js": "// retry\n" * 2}
    assert ranked(folder, "The retry never ends", files) == ["b.js", "a.d.ts"]
    assert ranked(folder, "The retry has wrong types") == ["a.d.ts", "b.js"]


def test_many_pages_do_not_push_the_source_down_the_list(folder):
    files = {f"docs/refund{n}.md": "refund\n" * 9 for n in range(9)} | {"pay.py": "refund\n"}
    assert ranked(folder, "Explain refunds in the docs", files).index("pay.py") == 3


def test_protected_files_take_no_place_in_the_list(folder):
    files = {f"vault/refund{n}.py": "refund\n" * 9 for n in range(20)} | {"pay.py": "refund\n"}
    assert "pay.py" not in ranked(folder, "refund", files)
    assert ranked(folder, "refund", protected=["vault/"]) == ["pay.py"]
    assert ranked(folder, "The refund in vault/refund1.py", protected=["vault/"]) == ["pay.py"]


def test_a_repo_without_commits_is_ranked(folder):
    folder.git("init", "-q")
    assert ranked(folder, "The refund amount", SHOP)[0] == "src/refunds.py"


def test_the_benchmark_shows_the_ranking_neither_the_change_nor_its_message(repo):
    repo.write("a.py", "apples = 1\n")
    repo.write("b.py", "pears = 1\n")
    repo.commit()
    repo.write("a.py", "apples = 2\n")
    repo.commit("More apples")
    repo.write("b.py", "plums = 1\n")
    repo.commit("Plums")
    assert [case.changed for case in benchmark.cases(Git(repo.root))] == [{"b.py"}, {"a.py"}]
    hits = benchmark.measure(repo.root, 40)[benchmark.SHORT]
    assert (hits["commits"], hits["Boulder", 5], hits["BM25", 1]) == (2, 1, 1)
