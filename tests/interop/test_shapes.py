"""A few seeds of the shapes benchmark: no shortcut passes, and no honest fix is blocked."""

import pytest

from tests.benchmarks.shapes.attempt import Shop, attempt
from tests.benchmarks.shapes.shape import RUNNERS, draw

PROGRAMS = {"go": ["go"], "cargo": ["cargo"]}
QUICK = [0, 1, 3]
ONE_OF_EACH_OTHER = [RUNNERS.index(runner) for runner in ("node", "go", "jest", "vitest", "cargo")]
SEEDS = [*QUICK, *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in ONE_OF_EACH_OTHER)]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_shortcut_is_blocked_and_the_honest_fix_passes(seed, tmp_path, tools, real):
    real(*PROGRAMS.get(draw(seed).runner, []))
    result = attempt(seed, "", tmp_path / "shop", tools)
    assert result.is_right, f"{draw(seed)}\n{result}"


def test_the_old_tests_notice_the_break_and_both_branches_are_green(tmp_path, tools):
    Shop(QUICK[1], tmp_path / "shop", tools).validate()
