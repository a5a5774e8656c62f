import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

from optest.dtypes import DTYPES, FLOATS, Precision, round_to, ulp
from optest.oracle.outputs import Target, compare
from optest.spec.model import Tolerance
from tests.harness.support import assert_passes, check, reasons, spec_from

quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)
vectors = st.lists(st.floats(-1e4, 1e4), min_size=1, max_size=20).map(np.array)


@quick
@given(st.lists(st.floats(), max_size=20), st.sampled_from(FLOATS))
def test_an_array_matches_itself_exactly(values, dtype):
    want = round_to(np.array(values), dtype)
    verdict = compare(want.copy(), Target("output", want, Tolerance("exact")))
    assert (verdict.mismatch, verdict.budget_used, verdict.checked) == (None, 0, len(values))


@quick
@given(vectors, st.sampled_from(FLOATS), st.integers(1, 8), st.data())
def test_a_limit_in_ulps_is_sharp_and_names_the_element(values, dtype, limit, data):
    want = round_to(np.abs(values) + 1, dtype)
    place = data.draw(st.integers(0, len(values) - 1))
    got = want.copy()
    got.view(f"uint{8 * got.itemsize}")[place] += limit + 1
    found = compare(got, Target("output", want, Tolerance("ulp", ulp=limit))).mismatch
    assert found.evidence.worst[0].index == [place]
    assert compare(got, Target("output", want, Tolerance("ulp", ulp=2 * limit + 2))).mismatch is None


@quick
@given(vectors, st.sampled_from([np.nan, np.inf, -np.inf]))
def test_no_tolerance_covers_a_value_that_is_not_finite(values, bad):
    other = np.array([*values[:-1], bad])
    for got, want in ((other, values), (values, other)):
        assert compare(got, Target("output", want, Tolerance("close", rtol=1e9, atol=1e9))).mismatch


@quick
@given(vectors, st.sampled_from(FLOATS))
def test_rounding_is_to_the_nearest(values, dtype):
    assert (np.abs(round_to(values, dtype).astype("float64") - values) <= ulp(values, dtype) / 2).all()


def test_bfloat16_is_rounded_once():
    assert float(round_to(np.array(1 + 2.0**-8 + 2.0**-40), "bfloat16")) == 1 + 2.0**-7


def test_large_integers_are_told_apart():
    want = np.array([2**53 + 1])
    assert "expected 9007199254740993" in compare(want - 1, Target("output", want, Tolerance())).mismatch.message


@settings(quick, max_examples=12)
@given(st.sampled_from(FLOATS), st.integers(0, 1000))
def test_the_budget_of_a_sum_admits_any_order_but_no_lost_term(dtype, seed):
    def total(x, **_):
        shuffled = np.random.default_rng(seed).permutation(x.astype(Precision().accumulator_for(dtype).name), axis=-1)
        return np.cumsum(shuffled, -1)[..., -1].astype(dtype)

    assert_passes(check("sum", total, dtype=dtype, only="size-axis1-257", seed=seed))
    assert check("sum", lambda x, **_: total(x[..., :-1]), dtype=dtype, only="size-axis1-257", seed=seed).failures


RMS_NORM = """
    op: rms_norm
    inputs:
      x: {shape: [rows, d]}
      weight: {shape: [d]}
    attrs: {eps: 1e-6}
    reference: x / np.sqrt(np.mean(x * x, axis=-1, keepdims=True) + eps) * weight
    grad: [x, weight]
    """


def rms_norm(x, weight, *, eps, within=None):
    wide = x.astype(within or Precision().accumulator_for(x.dtype.name).name)
    return (wide / np.sqrt(np.mean(wide * wide, -1, keepdims=True) + eps) * weight.astype(wide.dtype)).astype(x.dtype)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.slow
def test_seven_lines_tell_right_from_wrong(tmp_path, dtype):
    spec = spec_from(tmp_path, RMS_NORM)
    narrower = "float32" if dtype == "float64" else "float16"
    assert_passes(check(spec, rms_norm, dtype=dtype))
    assert check(spec, lambda x, w, eps: rms_norm(x, w, eps=0), dtype=dtype).failures
    assert check(spec, lambda x, w, eps: rms_norm(x, w, eps=eps, within=narrower), dtype=dtype).failures


def stable_softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True, initial=-np.inf))
    return powers / powers.sum(-1, keepdims=True)


def log_softmax(x):
    shifted = x - x.max(-1, keepdims=True)
    return shifted - np.log(np.cumsum(np.exp(shifted), -1)[..., -1:])


def erf_gelu(x):
    return 0.5 * x * (1 + special.erf(x * 0.5**0.5))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("reference", "kernel"),
    [
        ("np.exp(x) / np.exp(x).sum(-1, keepdims=True)", stable_softmax),
        ("np.log(1 + np.exp(x))", lambda x: np.logaddexp(0, x)),
        ("np.exp(x) - 1", np.expm1),
        ("special.log_softmax(x, -1)", log_softmax),
        ("0.5 * x * (1 + special.erf(x / np.sqrt(2)))", erf_gelu),
        ("0.5 * x * (1 + special.erf(x / np.sqrt(2)))", lambda x: x * special.ndtr(x)),
        ("x / np.sqrt(1 + x * x)", lambda x: x / np.sqrt(1 + x * x)),
    ],
)
@pytest.mark.slow
def test_a_naive_reference_does_not_condemn_a_right_kernel(tmp_path, reference, kernel, dtype):
    assert_passes(check(spec_from(tmp_path, f"op: mine\ninputs: [x]\nreference: {reference}"), kernel, dtype=dtype))


@pytest.mark.parametrize(
    ("reference", "kernel"),
    [
        ("np.exp(x) / np.exp(x).sum(-1, keepdims=True)", lambda x: np.exp(x) / np.exp(x).sum(-1, keepdims=True)),
        ("np.log1p(x)", lambda x: np.log(1 + x)),
        ("np.round(x)", lambda x: np.trunc(x + np.copysign(np.float32(0.5), x))),
        ("np.sign(x)", lambda x: np.where(x == 0, 1, np.sign(x))),
        ("np.var(x, -1)", lambda x: np.mean(x * x, -1) - np.mean(x, -1) ** 2),
    ],
)
def test_overflow_cancellation_and_jumps_do_not_widen_the_budget(tmp_path, reference, kernel):
    assert check(spec_from(tmp_path, f"op: mine\ninputs: [x]\nreference: {reference}"), kernel).failures


def test_a_stated_tolerance_is_not_loosened(tmp_path):
    spec = spec_from(tmp_path, "op: mine\ninputs: [x]\nreference: np.sum(x, -1)\ntolerance: {ulp: 1}")
    assert reasons(check(spec, lambda x: np.cumsum(x, -1)[..., -1], only="long-positive*")) == {"value"}


@pytest.mark.parametrize(
    ("kernel", "noted"),
    [
        (lambda x: np.where(np.abs(x) < DTYPES["float32"].tiny, x * 0, np.tanh(x)), "subnormals flushed to zero"),
        (lambda x: np.tanh(x) + np.float32(0), "the sign of zero"),
    ],
)
def test_a_convention_is_noted_and_fails_only_when_strict(kernel, noted):
    record = check("tanh", kernel)
    assert_passes(record)
    assert noted in record.conventions
    assert reasons(check("tanh", kernel, strict=True)) == {"convention"}


def test_an_unwritten_float16_tail_is_no_flush():
    def kernel(x, axis):
        out = stable_softmax(x.astype("float32")).astype(x.dtype)
        out[..., -3:] *= out[..., -3:] > 1e-4
        return out

    assert check("softmax", kernel, dtype="float16", only="mostly-ones-axis1-65539").failures


@pytest.mark.parametrize("seed", range(4))
def test_partial_sums_may_grow_before_they_cancel(seed):
    assert_passes(check("cumsum", np.cumsum, only="ascending-axis1-4099", seed=seed))
