"""An outline holds names and nothing else, and keeps to its budget."""

import json
import random
import re

import pytest

from boulder.handoff.outlines import with_outlines
from boulder.handoff.packet import parse_packet
from boulder.handoff.preparing import describe
from boulder.repo.patterns import Protected
from tests.support.repo import FIXTURES

# Each line is a definition, which may stand anywhere in its file. `§` is a canary.
SOURCES = {
    "a.py": '''\
@route("§", §)⏎def shown_a(shown_b: "§" = "§", *shown_c, shown_d=lambda §: §, **shown_e) -> §: §
class shown_f(§, meta="§"):⏎    """§"""⏎    §: int = "§"⏎    def shown_g(shown_h=f"{§}"): pass
async def shown_i(  # §⏎  shown_j=(§, §)):⏎    def §(§): pass⏎    class §: pass
if "§":⏎    § = \'\'\'⏎def §(§): pass⏎\'\'\'
# def §(§): pass''',
    "a.js": """\
function shown_a(shown_b = "§", { §: shown_c = §, ["§"]: shown_d }, [shown_e = `${§}`]) { §() }
@§("§") class shown_f extends §("§") { §= "§"; "§"(§) {} ["§"]() {} shown_g(/* § */) {} 7() {} }
export const shown_h = (shown_i = (§) => /§/) => { function §(§) {} return <a b="§">§</a> };
const shown_j = { §: "§" }; describe("§", () => { function §() {} });
/** function §(§) {} */ export default "§";""",
    "a.ts": """\
export function shown_a<T = "§">(shown_b: "§" | § = "§", shown_c?: { §: "§" }): "§" { return § }
@§({ §: "§" }) class shown_d { @§("§") shown_e(@§("§") private shown_f: § = §) { § } "§"() {} }
enum shown_g { § = "§" } type shown_h = "§" | { §: § }; // §
interface shown_i { "§": "§"; shown_j(shown_k: (§: §) => `§`): § }
declare module "§" { const §: "§" } namespace shown_l { export function shown_m() { "§" } }""",
    "a.go": """\
func shown_a(shown_b [len("§")]§, shown_c ...func(§ §)) (§ §) { type § struct{}; §("§") }
type shown_d struct { § string `json:"§"` } // §
func (r *shown_d) shown_e( /* § */ shown_f map[§]§) { § := func(§ int) {} }
const shown_g = `⏎func §(§ int) {}⏎`
//go:generate §⏎var shown_h = []string{"§"}""",
    "a.rs": """\
#[§(§ = "§")] fn shown_a(#[§("§")] shown_b: &§, shown_c: [u8; §]) -> § { fn §() {} §!("§") }
/// §⏎#[doc = "§"] struct shown_d { #[serde(rename = "§")] §: § }
impl §<"§"> for shown_d { fn shown_e(&self, shown_f: fn(§: §)) { let § = '_'; } }
const shown_g: &str = r#"⏎fn §(§: u8) {}⏎"#;
macro_rules! shown_h { () => { fn §() {} } } §! { fn §() {} } extern "§" { }""",
    "A.java": '''\
@§("§") class shown_a { String § = "§"; void shown_b(@§(§ = "§") § shown_c) { class § {} } }
/** § */ enum shown_d { §("§") { void §() {} }; shown_d(String shown_e) { §("§"); } }
@interface shown_f { String name() default "§"; }
record shown_h(@§("§") int x) { static { §(); } Object § = new §() { void §() {} }; }
class shown_i { String § = """⏎void §(int §) {}⏎"""; }''',
}


def outlined(folder, *paths, task="", budget=16_000):
    return with_outlines(folder.root, [describe(folder.root, p) for p in paths], task, budget)


def planted(path, rng):
    lines = SOURCES[path].splitlines()
    rng.shuffle(lines)
    text = "package a\n" * path.endswith(".go") + "\n".join(lines).replace("⏎", "\n") + "\n"
    text = re.sub("§", lambda _: f"{rng.choice('Cc')}anary{rng.randrange(999)}", text)
    return text.replace("\n", rng.choice(["\n", "\r\n"]))


@pytest.mark.parametrize("path", SOURCES)
def test_every_name_reaches_the_outline_and_no_canary_does(folder, path):
    for seed in range(10):
        folder.write(path, planted(path, random.Random(seed)))
        [file] = outlined(folder, path)
        said = file.model_dump_json()
        assert "anary" not in said
        assert set(re.findall(r"shown_\w", said)) == set(re.findall(r"shown_\w", SOURCES[path]))


@pytest.mark.parametrize("path", SOURCES)
def test_a_file_that_does_not_parse_gives_metadata_only(folder, path):
    text = planted(path, random.Random(0))
    folder.write(path, text)
    assert outlined(folder, path)[0].outline
    folder.write(path, f'{text}) "')
    assert outlined(folder, path) == [describe(folder.root, path)]


def test_no_canary_reaches_a_packet(project):
    for path in SOURCES:
        project.write(f"src/{path}", planted(path, random.Random(1)))
    packet = project.boulder("handoff", "packet", "--include", "src", "--outline", "--json").ok()
    assert all(file["outline"] for file in packet.json["contextSummary"]["files"])
    assert "anary" not in packet.out


def test_a_python_parameter_keeps_its_stars(folder):
    folder.write("a.py", "def a(b, *c, d, **e): ...\ndef f(*, g): ...\n")
    parameters = [each.parameters for each in outlined(folder, "a.py")[0].outline]
    assert parameters == [["b", "*c", "d", "**e"], ["*", "g"]]


def test_what_the_task_concerns_comes_first_and_the_rest_is_counted(folder):
    filler = "".join(f"def step_{n}(rows): ...\n" for n in range(50))
    folder.write("a.py", filler)
    folder.write("b.py", f"{filler}def refund_limit(order): ...\ndef round_total(order): ...\n")
    task = "round_total is wrong for refunds"
    first, second = outlined(folder, "a.py", "b.py", task=task, budget=130)
    assert [each.name for each in first.outline] == ["round_total", "refund_limit"]
    assert (first.left_out, second.outline, second.left_out) == (50, [], 50)


def test_a_review_of_a_full_budget_is_short_and_shows_all_that_would_leave(project):
    for number in range(10):
        project.write(f"src/m{number}.py", "".join(f"class A{n}: ...\n" for n in range(99)))
    made = project.boulder("handoff", "packet", "--include", "src", "--outline", "--json").ok()
    assert "a budget: 705." in made.json["contextSummary"]["relevantFacts"][-1]
    review = project.boulder("handoff", "review").ok()
    assert len(review.lines) <= 400
    assert project.read(".boulder/handoffs/gajae-code.json") in review.out
    project.write(".boulder/handoffs/gajae-code.json", json.dumps(made.json, indent=4))
    assert made.out in project.boulder("handoff", "review").ok().out


def test_a_budget_is_a_number_of_bytes(project):
    ask = ("handoff", "packet", "--include", "calc.py", "--budget")
    assert project.json(*ask, "16,000")["contextSummary"]["files"][0]["outline"]
    for typed in ("0", "-1", "1.5", "lots", "99999999"):
        project.boulder(*ask[:-1], f"--budget={typed}").refused("usage.invalid", "--budget")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp949"])
def test_a_file_is_outlined_however_it_was_saved(folder, encoding):
    folder.write("a.py", '# 합계\r\ndef total(rows):\r\n    return "합계"\r\n'.encode(encoding))
    assert [each.name for each in outlined(folder, "a.py")[0].outline] == ["total"]


def test_a_stored_packet_with_outlines_opens_whole():
    stored = (FIXTURES / "packets/outlined.json").read_bytes()
    assert parse_packet(stored, "The packet", Protected()).to_bytes() == stored
