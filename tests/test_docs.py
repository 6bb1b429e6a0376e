"""The manual's commands run, and its tables are complete."""

import re
import tomllib

import pytest

from boulder.commands.command import COMMANDS
from boulder.config.project import ProjectFile
from tests.support.repo import CHECKOUT, FIXTURES

PAGES = [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")]


def blocks(page, language="sh"):
    text = (CHECKOUT / page).read_text()
    return [code for _, code in re.findall(rf"(?ms)^(`{{3,}}){language}\n(.*?)^\1$", text)]


def without_ids(line):
    """Nor dates and durations, which also differ from run to run."""
    return re.sub(r"\b[0-9a-f]{12,}\b|\d{4}-\d\d-\d\d|\d+\.\d s", "...", line)


@pytest.mark.interop
def test_the_demo(folder):
    """.ci/run runs the README's installing and testing."""
    [block] = [block for block in blocks("README.md") if "-s demo" in block]
    demo = block.rpartition(".venv/bin/")[2].split()
    said = folder.run(*demo, "-f", CHECKOUT / "noxfile.py").ok().lines
    story = [
        "blocks  tests.contradicted  tests/test_durations.py:4",
        "result: FAILED",
        "advice  tests.too_loose  tests/test_durations.py:13",
        "result: PASSED",
        "proved: tests/test_durations.py::test_hours_and_minutes",
        "result: PASSED",
        "### Verified",
        "gate: PASSED",
        "commits: 1 verified",
    ]
    assert [line for line in said if line in story] == story


@pytest.mark.interop
def test_the_demo_of_the_whole_route(folder, outside_env):
    if outside_env.get("BOULDER_TEST_NO_NAMESPACES"):
        pytest.skip("user namespaces are switched off")
    [block] = [block for block in blocks("README.md") if "-s route" in block]
    demo = block.rpartition(".venv/bin/")[2].split()
    said = folder.run(*demo, "-f", CHECKOUT / "noxfile.py").ok().lines
    [rounds] = [block for block in blocks("README.md", "text") if "round 1" in block]
    story = [
        "delivery: sent",
        *rounds.splitlines(),
        "result: PASSED",
        "### Verified",
        "gate: PASSED",
    ]
    printed = (without_ids(line).split() for line in said)
    assert [line for line in story if without_ids(line).split() not in printed] == []


@pytest.mark.interop
def test_the_readme_leads_to_a_verdict_with_no_config(repo):
    script = "".join(block for block in blocks("README.md") if "install" not in block)
    test = "from shop import free\n\ndef test_free():\n    assert free({})\n"
    repo.write("shop.py", "def free(total):\n    return total >= 50\n")
    repo.write("test_shop.py", test.format(50))
    repo.commit()
    repo.git("switch", "-qc", "change")

    repo.write("shop.py", "def free(total):\n    return total > 49\n")
    assert "result: PASSED" in repo.run("bash", "-e", "-c", script).ok().lines

    repo.write("shop.py", "def free(total):\n    return total > 50\n")
    repo.write("test_shop.py", test.format(51))
    refused = repo.run("bash", "-e", "-c", script)
    assert refused.code == 1
    assert "blocks  tests.contradicted  test_shop.py:3" in refused.lines


def test_the_korean_readme_has_the_same_commands():
    def commands(page):
        """Without their comments and quoted words, which are translated."""
        script = "".join(blocks(page)).replace("클론/경로", "PATH/TO/CLONE")
        return re.sub(r' *#.*|".*"', "", script).splitlines()

    assert "boulder verify" in commands("README.ko.md")
    assert commands("README.ko.md") == commands("README.md")


@pytest.mark.interop
def test_getting_started_and_ci(folder):
    script = "".join(blocks("docs/getting-started.md") + blocks("docs/ci.md"))
    said = folder.run("bash", "-e", "-c", script).ok().lines
    shown = "".join(blocks("docs/getting-started.md", "text")).splitlines()
    printed = iter(map(without_ids, said))
    assert "gate: PASSED" in shown
    # Each search goes on from the last, so the order counts too.
    assert [line for line in shown if without_ids(line) not in printed] == []


def test_the_example_config_is_valid():
    [example] = blocks("docs/configuration.md", "toml")
    assert len(ProjectFile.parse(tomllib.loads(example), "", "").checks) == 3


def test_every_command_and_flag_is_listed():
    rows = dict(
        re.findall(r"(?m)^\| `([a-z ]+)` \|(.*?) \|", (CHECKOUT / "docs/commands.md").read_text())
    )
    for words, task in COMMANDS.items():
        flags = [option.flag for option in task.options[:-3] if not option.positional]
        assert re.findall(r"--[\w-]+", rows[words]) == flags


@pytest.mark.parametrize(
    ("page", "pattern", "least"),
    [
        (
            "commands",
            r'(?:BoulderError\(\s*|(?:INVALID|_ID|_LINKED|_REQUIRED) = )"([a-z_]+\.[a-z_.]+)"',
            50,
        ),
        ("commands", r'"(BOULDER_[A-Z_]+)"', 5),
        ("ci", r'"(gate\.\w+)"', 20),
        ("verbs", r'"(critic\.\w+)"', 10),
    ],
    ids=["errors", "variables", "gate", "critic"],
)
def test_every_id_and_variable_is_listed(page, pattern, least):
    source = "".join(path.read_text() for path in CHECKOUT.glob("boulder/**/*.py"))
    names = set(re.findall(pattern, source))
    listed = set(re.findall(r"`([\w.]+)[`=]", (CHECKOUT / f"docs/{page}.md").read_text()))
    assert len(names) >= least
    assert names - listed == set()


@pytest.mark.parametrize("readme", ["README.md", "README.ko.md"])
def test_the_readme_lists_every_page(readme):
    linked = set(re.findall(r"\(docs/([\w-]+\.md)\) \|", (CHECKOUT / readme).read_text()))
    assert linked == {page.name for page in CHECKOUT.glob("docs/*.md")}


def test_every_golden_file_that_is_named_exists():
    table = (CHECKOUT / "CONTRIBUTING.md").read_text().partition("| Golden file |")[2]
    named = re.findall("`(.+?)`", table.partition("\n\n")[0])
    assert [name for name in named if not (FIXTURES / name).exists()] == []
    assert "stored-v1/" in named


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        text = (page.parent / (path or page.name)).read_text(errors="replace")  # or a picture
        titles = re.findall(r"(?m)^#+ (.*)", text)
        anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
        assert not anchor or anchor in anchors, anchor
