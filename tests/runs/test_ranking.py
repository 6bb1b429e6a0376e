import shutil
import unicodedata

import pytest

from boulder.repo.git import Git, repository, visible_files
from boulder.repo.patterns import Protected
from boulder.runs.ranking import rank
from boulder.runs.ranking.clues import mentioned
from tests.benchmarks import ranking as benchmark
from tests.support.repo import Repo


def ranked(repo, task, files=None, protected=()):
    for path, content in (files or {}).items():
        repo.write(path, content)
    paths = visible_files(repo.root)
    return rank(repo.root, task, paths, repository(repo.root), Protected(protected))


@pytest.mark.parametrize(
    ("suffix", "definition", "use"),
    [
        ("py", "def roundTotal(x):\n    return x\n", "roundTotal(1)\n"),
        ("js", "class A { roundTotal(x) { return x } }\n", "a.roundTotal(1)\n"),
        ("ts", "export const roundTotal = (x: number) => x\n", "roundTotal(1)\n"),
        ("go", "package a\nfunc (a *A) roundTotal() {}\n", "var _ = a.roundTotal()\n"),
        ("rs", "impl A { pub fn roundTotal(&self) {} }\n", "const _: u8 = roundTotal();\n"),
        ("java", "class A { int roundTotal() { return 1; } }\n", "// a.roundTotal()\n"),
        ("rb", "def roundTotal(x)\nend\n", "roundTotal(1)\n"),
    ],
)
def test_the_file_that_defines_a_name_comes_before_those_that_use_it(
    folder, suffix, definition, use
):
    files = {f"a.{suffix}": use * 3, f"b.{suffix}": use * 3, f"z.{suffix}": definition}
    assert ranked(folder, "`roundTotal` is off by one", files)[0] == f"z.{suffix}"


def test_a_definition_is_found_behind_more_users_than_are_parsed(folder):
    files = {f"a{n}.py": "def run():\n" + "    round_total(1)\n" * 3 for n in range(30)}
    files["z.py"] = "def round_total(x):\n    return x\n"
    assert ranked(folder, "round_total is off by one", files)[0] == "z.py"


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


@pytest.mark.parametrize("scope", ["fix(ws):", "feat(ws)!:", "ws:", "net/ws:", "[ws]"])
def test_a_scope_points_to_its_folder(folder, scope):
    files = {"net/http/a.go": "timeout\n" * 3, "net/ws/a.go": "timeout\n" * 2}
    assert ranked(folder, "fix: a longer timeout", files)[0] == "net/http/a.go"
    assert ranked(folder, f"{scope} a longer timeout")[0] == "net/ws/a.go"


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


def test_history_adds_files_that_change_together_but_no_protected_one(repo):
    together = ["refunds.py", "wire 형식.py", "vault/rates.py"]
    for number in range(4):
        for path in together:
            repo.write(path, f"x = {number}\n")
        repo.commit()
    assert set(ranked(repo, "Refunds are late")) == set(together)
    assert ranked(repo, "Refunds are late", protected=["vault/"]) == together[:2]
    assert "vault/rates.py" not in ranked(repo, "Change vault/rates.py", protected=["vault/"])


@pytest.mark.parametrize("latest", ["a.py", "b.py"])
def test_of_two_files_that_fit_alike_the_one_changed_lately_leads(repo, latest):
    ranked(repo, "", {"a.py": "refund = 1\n", "b.py": "refund = 1\n", "c.py": "other = 1\n"})
    repo.commit()
    repo.write(latest, "refund = 2\n")
    repo.write("c.py", "other = 2\n")
    repo.commit()
    listed = ranked(repo, "The refund is late")
    assert (listed[0], sorted(listed)) == (latest, ["a.py", "b.py"])


def change(repo, message, *paths):
    for path in paths:
        file = repo.root / path
        repo.write(path, f"{file.read_text() if file.exists() else ''}x = 1\n")
    return repo.commit(message)


@pytest.fixture
def shop(folder, tmp_path_factory):
    """Return a repo in which no file says what it is for, and c.py was changed last."""
    # Built once, but by the first test that asks, so that git runs with that test's fresh HOME.
    original = Repo(tmp_path_factory.getbasetemp() / "ranking-shop")
    if not (original.root / ".git").exists():
        original.git("init", "-q", "--template=")
        change(original, "Start", "a.py", "b.py", "c.py", "d.py")
        for message, path in [("Round refunds", "a.py"), ("Cap coupons", "b.py")] * 2:
            change(original, message, path)
        change(original, "Tidy", "c.py")
    shutil.copytree(original.root, folder.root, dirs_exist_ok=True)
    return folder


@pytest.mark.parametrize(
    ("task", "first"), [("A refund is late", "a.py"), ("Coupon is stale", "b.py")]
)
def test_history_teaches_what_a_word_means(shop, task, first):
    assert ranked(shop, task)[0] == first
    assert first not in ranked(shop, task, protected=[first])


def test_history_alone_lists_nothing_for_a_task_that_fits_nothing(shop):
    assert ranked(shop, "Tidy")[0] == "c.py"
    assert ranked(shop, "zebra") == []


def test_a_page_that_is_asked_for_leads_though_history_speaks_for_the_source(shop):
    files = {"refunds.py": "refund = 1\n" * 5, "refunds.md": "Soon.\n"}
    change(shop, "Round refunds", "refunds.py")
    assert ranked(shop, "docs: refunds", files)[0] == "refunds.py"
    assert ranked(shop, "Explain refunds in the docs")[0] == "refunds.md"


def test_the_innermost_frame_leads_though_all_else_speaks_for_an_outer_one(shop):
    outer, inner = 'File "a.py", line 1, in round_refunds', 'File "d.py", line 1, in x'
    files = {"a.py": "def round_refunds():\n    return refunds\n"}
    assert ranked(shop, f"Round refunds\n{outer}\n{inner}", files)[:2] == ["d.py", "a.py"]


def test_a_config_file_that_once_rode_along_is_not_listed(shop):
    change(shop, "Ship parcels", "d.py", ".editorconfig")
    assert ranked(shop, "Parcels are late") == ["d.py"]


def test_a_moved_file_keeps_its_history_unless_it_has_a_namesake(shop):
    (shop.root / "lib").mkdir()
    shop.git("mv", "a.py", "lib/a.py")
    assert ranked(shop, "Refunds are late")[0] == "lib/a.py"
    assert ranked(shop, "Refunds are late", {"app/a.py": ""}) == []


def test_a_commit_that_the_task_names_leads_to_its_files(shop):
    culprit = change(shop, "Speed up", "d.py")
    change(shop, "Tidy", "c.py")
    assert ranked(shop, f"Broken since {culprit[:7]}") == ["d.py"]
    assert ranked(shop, "Broken since 0000000") == []


def test_a_message_of_any_shape_is_read_as_one_commit(shop):
    change(shop, "배송비 계산\n\n/b.py\n%x00/ \x1b[0m\n\nc.py\n", "d.py")
    assert ranked(shop, "배송비가 틀려요") == ["d.py"]


def test_a_word_that_most_messages_have_counts_for_little(repo):
    files = {"a.py": "update\n" * 4, "b.py": "coupon\n" * 2}
    assert ranked(repo, "Update the coupon", files)[0] == "a.py"
    repo.commit()
    for _ in range(3):
        change(repo, "Update", "tests/test_c.py")
    assert ranked(repo, "Update the coupon")[0] == "b.py"


@pytest.mark.parametrize("spelling", ["keepAlive", "keep_alive", "KEEP_ALIVE", "# keep-alive"])
def test_words_side_by_side_count_for_more_than_apart(folder, spelling):
    files = {"a.py": "alive\nx\nkeep\nx\n" * 2, "b.py": f"{spelling}\n"}
    assert ranked(folder, "keep alive is ignored", files)[0] == "b.py"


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
