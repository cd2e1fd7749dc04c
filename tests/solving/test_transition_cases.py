"""Every transition in a range, and no other."""

import pytest

from support import cases

CASES = cases.read("transitions")
OPEN = ("island", "island_sweep", "jump_to_a_bound", "biased_glass")


@pytest.mark.parametrize("name", [k for k in CASES if k not in OPEN])
def test_the_answer_is_the_cases(name, tmp_path):
    cases.check(CASES[name], tmp_path)
