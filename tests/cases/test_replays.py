"""Cases that are run again with the same values, in another layout or after another call."""

from itertools import groupby

import numpy as np
import pytest

from optest import Ragged
from optest.audit.witnesses import with_other_values
from optest.cases.build import build
from optest.dtypes import UNDECLARED
from optest.harness import trial
from optest.harness.passed import Passed
from optest.harness.settings import Settings
from optest.harness.suite import Suite
from optest.oracle.verdict import Mismatch, Verdict
from optest.spec import catalogue
from tests.cases.test_pairs import good, recipes
from tests.harness.support import assert_passes, check, failing


@pytest.mark.parametrize(("op", "kind"), [("linear", "grad"), ("sequence_pool", "output"), ("concat", "output")])
def test_a_replay_is_the_case_that_its_id_gives(op, kind):
    suite = Suite(catalogue.find(op), "float32", kind, Settings(), served=("float32",))
    small = [each for each in suite.recipes if each.searched and each.elements < 5000]
    assert len({each.drawn_as for each in small}) < len(small) - 5
    for recipe in filter(suite.trial, small):
        played = suite.trial(recipe)
        alone = trial.Trial(suite.spec, build(suite.spec, suite.plan.find(recipe.name), "float32", 0), kind)
        assert (played.case.name, played.case.describe()) == (alone.case.name, alone.case.describe())
        assert played.traits == alone.traits
        np.testing.assert_equal(played.case.arrays, alone.case.arrays)
        np.testing.assert_equal(*(each.earlier and each.earlier.case.arrays for each in (played, alone)))
        if kind == "grad":
            np.testing.assert_equal(played.gradient.objective.cotangents, alone.gradient.objective.cotangents)


def test_cases_with_the_same_values_follow_each_other():
    found = [each.drawn_as for each in recipes("layer_norm", 0) if each.searched and "batch0=3+d=7" not in each.name]
    assert len(list(groupby(found))) == len({*found}) < 0.7 * len(found)


def test_the_same_bits_are_judged_once(monkeypatch):
    judged, judge = [], trial.judge_output
    monkeypatch.setattr(trial, "judge_output", lambda expected, *rest: judged.append(1) or judge(expected, *rest))
    record = check("flip", good("flip"), only="search-*", dtypes=("float32",), seed=17)
    assert_passes(record)
    assert len(judged) < 0.8 * record.cases_run


def test_a_fault_in_one_layout_of_long_rows_fails_there_alone():
    def softmax(x, *, axis):
        forgets = x.ndim == 2 and x.shape[1] > 1024 and len(x) > 1 and x.strides[0] > x.shape[1] * x.strides[1] > 0
        return good("softmax")(x[::-1] if forgets else x, axis=axis)

    names = failing(check("softmax", softmax, only="search-*", dtypes=("float32",)))
    assert names and all("x.padded-rows" in name or "x.half-rows" in name for name in names)


@pytest.mark.parametrize(
    "other",
    [
        (Ragged(np.zeros(3), [[2, 1]]), None),
        (Ragged(-np.zeros(3), [[1, 2]]), None),
        (Ragged(np.zeros(3, np.int64), [[1, 2]]), None),
        (Ragged(np.zeros((3, 1)), [[1, 2]]), None),
        (np.zeros(3), None),
        (Ragged(np.zeros(3), [[1, 2]]),),
    ],
)
def test_a_pass_is_remembered_only_for_the_very_same_result(other):
    passed, result = Passed(), (Ragged(np.zeros(3), [[1, 2]]), None)
    passed.add(other, UNDECLARED, Verdict(Mismatch("value", "")))
    passed.add(result, UNDECLARED, Verdict(checked=3))
    assert passed.verdict_on(result, UNDECLARED) == Verdict(checked=3)
    assert passed.verdict_on(other, UNDECLARED) is None
    result[0].data[0] = 1
    assert passed.verdict_on(result, UNDECLARED) is None


def test_the_audit_s_cases_with_other_attrs_are_no_replays():
    suite = Suite(catalogue.find("leaky_relu"), "float32", "output", Settings())
    others = list(with_other_values(suite.spec, "negative_slope", 0.01, suite.plan.calibrating()))
    assert len(others) > 1
    assert [suite.trial(each).case.attrs for each in others] == [each.template.source.attrs for each in others]
