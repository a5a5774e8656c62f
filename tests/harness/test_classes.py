"""A failure's class comes from simplifying its case, and classes can be chosen or left out."""

import numpy as np
import pytest

from tests.harness.support import assert_passes, check, failing, spec_from

SPEC = """
    op: scale
    inputs: {x: {shape: [rows, columns]}}
    attrs: {factor: 2}
    reference: factor * x
    skip_generated: {"*": one case that has something of every class is enough}
    cases:
      plain: {inputs: {x: {shape: [3, 5]}}}
      everything:
        inputs: {x: [[1, nan, 1e20, 0.5, 0.25, -1, 2, 3, 1, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1]]}
        attrs: {factor: 3}
      nothing: {inputs: {x: {shape: [0, 40]}}}
"""


@pytest.fixture
def spec(tmp_path):
    return spec_from(tmp_path, SPEC)


@pytest.mark.parametrize(
    ("kernel", "needs", "trigger"),
    [
        (lambda x, factor: 1.5 * factor * x, "ordinary", ""),
        (lambda x, factor: factor * x * (x.shape[1] < 18), "size", ""),
        (lambda x, factor: 2 * x, "attr", "factor"),
        (lambda x, factor: factor * x.clip(-1e6, 1e6), "magnitude", "huge"),
        (lambda x, factor: factor * np.nan_to_num(x), "nonfinite", "NaN"),
    ],
)
def test_one_case_gets_the_class_of_its_fault(spec, kernel, needs, trigger):
    (failure,) = check(spec, kernel, only="everything").failures
    assert (failure.needs, failure.trigger) == (needs, trigger)


def test_an_empty_tensor_is_the_class_only_where_it_is_the_cause(spec):
    (empty,) = check(spec, lambda x, factor: factor * x + 0 * x.max(), only="nothing").failures
    (anything,) = check(spec, lambda x, factor: 1 // 0, only="nothing").failures
    assert (empty.needs, anything.needs) == ("empty", "ordinary")


@pytest.mark.parametrize(
    ("kernel", "needs"), [(lambda x: abs(x.ravel("K")).reshape(x.shape), "layout"), (np.negative, "ordinary")]
)
def test_a_case_is_not_classed_by_its_name(kernel, needs):
    assert [failure.needs for failure in check("abs", kernel, only="transposed").failures] == [needs]


def test_an_attr_that_only_picks_the_long_axis_is_not_the_class(tmp_path):
    text = "op: scan\ninputs: [x]\nattrs: {axis: -1}\nreference: np.cumsum(x, axis)\n"
    spec = spec_from(tmp_path, text + "cases: {tall: {inputs: {x: {shape: [200, 3]}}, attrs: {axis: 0}}}")
    (failure,) = check(spec, lambda x, axis: np.cumsum(x, axis) * (x.shape[axis] < 100), only="tall").failures
    assert failure.needs == "size"


def test_a_fault_that_needs_a_size_as_well_says_so(spec):
    def kernel(shortest):
        return lambda x, factor: factor * (np.nan_to_num(x) if x.shape[1] >= shortest else x)

    found = [check(spec, kernel(shortest), only="everything").failures[0] for shortest in (1, 18)]
    assert [(each.needs, each.needs_size) for each in found] == [("nonfinite", False), ("nonfinite", True)]


def test_a_plain_size_is_tried_with_the_one_odd_value_of_a_reduction(tmp_path):
    x = "{shape: [1, 200], put: [{at: [0, 199], value: inf}]}"
    spec = spec_from(tmp_path, f"op: top\ninputs: [x]\nreference: x.max(-1)\ncases: {{late: {{inputs: {{x: {x}}}}}}}")
    (failure,) = check(spec, lambda x: (x if x.size < 100 else np.nan_to_num(x)).max(-1), only="late").failures
    assert (failure.needs, failure.needs_size) == ("nonfinite", True)


def test_a_fault_at_one_ordinary_value_needs_no_size_though_the_worst_element_lies_far_from_it(tmp_path):
    x = "{shape: [200], put: [{at: [0], value: 1e20}, {at: [199], value: 20}]}"
    spec = spec_from(tmp_path, f"op: twice\ninputs: [x]\nreference: 2 * x\ncases: {{apart: {{inputs: {{x: {x}}}}}}}")
    (failure,) = check(spec, lambda x: np.where(x > 10, np.nan, 2 * x), only="apart").failures
    assert failure.needs == "ordinary"


@pytest.mark.parametrize("case", ["special-values", "every-value"])
def test_cancellation_near_zero_needs_no_size(case):
    (failure,) = check("expm1", lambda x: np.exp(x) - 1, dtype="float16", only=case).failures
    assert failure.needs in ("ordinary", "magnitude")


def test_cancellation_in_a_tail_does_not_explain_an_overflow():
    (failure,) = check("softplus", lambda x: np.log(1 + np.exp(x)), only="edge-values").failures
    assert failure.needs == "magnitude"


@pytest.mark.parametrize(("shortest", "needs"), [(0, "ordinary"), (1000, "size")])
def test_a_bias_needs_a_size_if_many_short_rows_are_free_of_it(shortest, needs):
    def tanh(x):
        return ((1 + 0.004 * (x.shape[-1] > shortest)) * np.tanh(x.astype(np.float64))).astype(x.dtype)

    (failure,) = check("tanh", tanh, dtype="bfloat16", only="offset-axis1-1031").failures
    assert (failure.reason, failure.needs) == ("bias", needs)


def test_a_small_ordinary_error_does_not_explain_a_gross_one(spec):
    (failure,) = check(spec, lambda x, factor: 1.001 * factor * x.clip(-1e6, 1e6), only="everything").failures
    assert [fault.needs for fault in failure.faults] == ["magnitude", "ordinary"]


def test_a_wrong_factor_does_not_explain_a_gross_error_in_small_values():
    def softmax(x, axis):
        e = np.exp(x - x.max(axis, keepdims=True))
        return 1.01 * e / e[..., :1024].sum(axis, keepdims=True)

    (failure,) = check("softmax", softmax, only="long-axis1-4099").failures
    assert [fault.needs for fault in failure.faults] == ["size", "ordinary"]


def test_classes_are_chosen_or_left_out(spec):
    def kernel(x, factor):
        return factor * np.nan_to_num(x) + 0 * x.size // x.size

    assert failing(check(spec, kernel)) == ["everything", "nothing"]
    assert failing(check(spec, kernel, classes=("empty",))) == ["nothing"]
    assert failing(check(spec, kernel, skip_classes=("empty",))) == ["everything"]
    narrowed = check(spec, kernel, skip_classes=("empty", "nonfinite"))
    assert_passes(narrowed)
    assert (narrowed.cases_run, narrowed.cases_deselected) == (1, 2)
    assert check(spec, kernel, classes=("layout",)).status == "unsupported"
