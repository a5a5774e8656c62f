import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from optest import Ragged
from optest.cases.example import Example
from optest.cases.shrink import shrink
from optest.harness.settings import Settings
from optest.harness.suite import Suite
from optest.oracle.verdict import Mismatch
from optest.repro.rerun import Rerun
from optest.repro.script.helpers import HELPERS
from optest.repro.script.values import array_source
from optest.spec import catalogue
from tests.harness.support import spec_from

quick = settings(max_examples=6, deadline=None, derandomize=True, database=None)


def shrunk(spec, name, reason_for, seed=0, check="output", **rest):
    """Shrinks a case for a made-up kernel, which fails with `reason_for(case)`. Also gives each case that was tried."""
    spec = catalogue.find(spec) if isinstance(spec, str) else spec
    suite, tried = Suite(spec, "float32", check, Settings(seed)), []
    recipe = next(recipe for recipe in suite.recipes if recipe.name == name)

    def ask(example):
        tried.append(example.case)
        reason = reason_for(example.case)
        return Rerun(Mismatch("value" if reason is True else reason, "") if reason else None)

    start = Example.of(spec, recipe, suite.trial(recipe).case)
    first = ask(start)
    assert first.mismatch
    result = shrink(start, first, recipe, check, ask, **rest)
    assert ask(result.example).fails_like(first)
    return result, tried


@quick
@given(limit=st.integers(1, 4098), seed=st.integers(0, 99))
def test_any_threshold_is_found_exactly(limit, seed):
    result, _ = shrunk("softmax", "long-axis1-4099", lambda case: case.arrays[0].shape[-1] > limit, seed)
    assert result.example.arrays[0].tolist() == [0] * (limit + 1)
    assert [(each.neighbour, each.fails, each.outcome.passed) for each in result.boundaries] == [
        (limit, limit + 1, True)
    ]


@quick
@given(width=st.sampled_from([2, 4, 8, 16, 32, 64, 128]))
def test_a_fault_in_the_tail_gives_the_first_length_with_one(width):
    result, _ = shrunk(
        "softmax", "long-axis1-4099", lambda case: (n := case.arrays[0].shape[-1]) > width and n % width > 0
    )
    assert result.example.arrays[0].shape == (width + 1,)


@quick
@given(seed=st.integers(0, 999), limit=st.floats(1.5, 3))
def test_one_bad_value_is_isolated_and_made_round(seed, limit):
    result, _ = shrunk("softmax", "offset-axis1-4099", lambda case: bool((case.arrays[0] > limit).any()), seed)
    [value] = result.example.arrays[0].tolist()
    assert value > limit
    assert len(f"{value:.0f}".rstrip("0")) == 1
    assert result.boundaries == []


@quick
@given(rows=st.integers(0, 30), inner=st.integers(0, 30), columns=st.integers(0, 30))
def test_named_sizes_stay_consistent(rows, inner, columns):
    def fails(case):
        (m, k), (other, n) = np.atleast_2d(case.arrays[0]).shape[-2:], case.arrays[1].shape[-2:]
        assert k == other
        return m > rows and k > inner and n > columns

    result, _ = shrunk("matmul", "all-sizes-35", fails)
    assert [array.shape[-2:] for array in result.example.arrays] == [(rows + 1, inner + 1), (inner + 1, columns + 1)]
    assert len(result.boundaries) == sum(limit > 0 for limit in (rows, inner, columns))


@quick
@given(seed=st.integers(0, 999), longest=st.integers(0, 7))
def test_ragged_inputs_and_their_indices_stay_valid(seed, longest):
    result, tried = shrunk("sequence_slice", "vectors", lambda case: max(case.inputs["x"].lod[0]) > longest, seed)
    assert result.example.case.inputs["x"].lod == [[longest + 1]]
    for case in tried:
        x, offset, length = case.inputs.values()
        assert len(x.data) == sum(x.lod[0])
        assert offset.min() >= 0 and length.min() >= 0
        assert ((offset + length).ravel() <= x.lod[0]).all()


def test_domains_constraints_and_formulas_hold_in_every_case_tried(tmp_path):
    text = """
        op: mine
        inputs:
          x: {shape: [2 * d], domain: [2.5, 9]}
          y: {shape: [d], constrain: np.sort(y)}
        reference: x[::2] + y
        cases: {one: {sizes: {d: 40}}}
    """
    result, tried = shrunk(spec_from(tmp_path, text), "one", lambda case: len(set(case.arrays[1])) > 2)
    assert [array.size for array in result.example.arrays] == [6, 3]
    for x, y in (case.arrays for case in tried):
        assert x.size == 2 * y.size
        assert x.min() >= 2.5 and x.max() <= 9
        assert (np.diff(y) >= 0).all()


def test_nested_sequences_keep_their_levels_in_step(tmp_path):
    text = """
        op: mine
        inputs: {x: {ragged: true, shape: [n, d]}}
        reference: x
        cases: {one: {inputs: {x: {shape: [9, 2], lod: [[2, 0, 3], [1, 2, 0, 4, 2]]}}}}
    """
    result, tried = shrunk(spec_from(tmp_path, text), "one", lambda case: len(case.inputs["x"].lod[1]) > 1)
    assert len(result.example.case.inputs["x"].lod[1]) == 2
    for x in (case.inputs["x"] for case in tried):
        assert isinstance(x, Ragged)
        assert (sum(x.lod[0]), sum(x.lod[1])) == (len(x.lod[1]), len(x.data))


def test_simpler_values_bring_in_no_nan_of_their_own():
    result, _ = shrunk("divide", "size-axis1-16", lambda case: case.arrays[0].size > 3)
    assert [array.ravel().tolist() for array in result.example.arrays] == [[0] * 4, [1] * 4]


def test_it_does_not_slip_to_another_failure():
    result, _ = shrunk("softmax", "size-axis1-129", lambda case: "value" if case.arrays[0].shape[-1] > 50 else "shape")
    [boundary] = result.boundaries
    assert (boundary.fails, boundary.outcome.mismatch.reason) == (51, "shape")


@pytest.mark.parametrize("matters", [False, True])
def test_a_layout_stays_only_if_it_matters(matters):
    result, _ = shrunk("softmax", "strided", lambda case: bool(case.layouts) or not matters)
    assert result.example.layouts == ("strided" if matters else "",)


def test_bad_arguments_stay_bad():
    _, tried = shrunk("binary_cross_entropy_with_logits", "shapes_differ", lambda case: "no_error", check="error")
    for x, target in (case.arrays for case in tried):
        with pytest.raises(ValueError):
            np.broadcast_shapes(x.shape, target.shape)


def test_it_stops_when_time_is_up():
    result, _ = shrunk("softmax", "size-axis1-129", lambda case: True, seconds=-1)
    assert not result.finished
    assert result.example.arrays[0].shape[-1] == 129


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "int64"])
def test_arrays_survive_being_written_as_source(dtype):
    scope = {}
    exec("import base64, zlib, ml_dtypes, numpy as np\nfrom numpy import inf, nan" + "".join(HELPERS.values()), scope)
    suite = Suite(catalogue.find("maximum"), dtype, "output", Settings())
    for recipe in suite.recipes[::3]:
        case = suite.trial(recipe).case
        for position, array in enumerate(case.arrays):
            copy = eval(array_source(array, case.layouts.get(position, "")), scope)
            assert (copy.shape, copy.dtype, copy.tobytes()) == (array.shape, array.dtype, array.tobytes())
