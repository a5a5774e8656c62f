from functools import partial

import numpy as np
import pytest

from optest.dtypes import FLOATS, Precision
from optest_backends.numpy.base import unbroadcast
from tests.harness.support import assert_passes, check, failing, reasons, spec_from


def softmax_grad(dout, x, axis=-1):
    wide = Precision().accumulator_for(x.dtype.name).name
    powers = np.exp(x.astype(wide) - x.astype(wide).max(axis, keepdims=True, initial=-np.inf))
    y = powers / powers.sum(axis, keepdims=True)
    return (y * (dout.astype(wide) - (dout.astype(wide) * y).sum(axis, keepdims=True))).astype(x.dtype)


SOFTMAX = "np.exp(x - x.max(-1, keepdims=True)) / np.exp(x - x.max(-1, keepdims=True)).sum(-1, keepdims=True)"


def unary_spec(folder, reference, rest=""):
    return spec_from(folder, f"op: mine\ninputs: [x]\nreference: {reference}\ngrad: [x]\n{rest}")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("reference", "backward", "shape"),
    [
        ("np.tanh(x)", lambda dout, x: dout / np.cosh(x) ** 2, (100, 300)),
        (SOFTMAX, softmax_grad, (100, 300)),
        (SOFTMAX, softmax_grad, (30000,)),
        ("np.sum(x * x)", lambda dout, x: 2 * dout * x, (30000,)),
        ("np.cumsum(x)", lambda dout, x: np.cumsum(dout[::-1])[::-1], (30000,)),
    ],
)
def test_one_element_in_30000_wrong_by_one_percent_is_named(tmp_path, reference, backward, shape, seed):
    spec = unary_spec(tmp_path, reference, f"cases: {{big: {{inputs: {{x: {{shape: {list(shape)}}}}}}}}}")
    index = tuple(int(each) for each in np.random.default_rng(seed).integers(shape))

    def wrong(dout, x):
        gradient = backward(dout, x)
        gradient[index] *= 1.01
        return gradient

    assert_passes(check(spec, backward=backward, only="big", seed=seed))
    (failure,) = check(spec, backward=wrong, only="big", seed=seed).failures
    assert f"worst at {list(index)}" in failure.message


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_saturated_backward_passes_and_a_zero_one_fails(tmp_path, dtype):
    spec = unary_spec(tmp_path, SOFTMAX)
    assert_passes(check(spec, backward=softmax_grad, dtype=dtype))
    assert check(spec, backward=lambda dout, x: np.zeros_like(x), dtype=dtype, only="ordinary").failures


def test_a_float32_backward_fails_in_float64():
    def narrow(dout, x):
        return (dout / np.cosh(x) ** 2).astype("float32").astype(x.dtype)

    assert check("tanh", backward=narrow, dtype="float64", only="ordinary").failures


@pytest.mark.parametrize("dtype", ["bfloat16", "float64"])
@pytest.mark.parametrize(
    ("shares", "valid"), [((1, 0), True), ((0, 1), True), ((0.5, 0.5), True), ((1, 1), False), ((0, 0), False)]
)
def test_tie_rules_of_maximum(shares, valid, dtype):
    def backward(dout, x, y):
        wide = dout.astype("float64")
        pairs = ((x, y, shares[0]), (y, x, shares[1]))
        return tuple(unbroadcast(wide * np.where(a == b, share, a > b), a) for a, b, share in pairs)

    assert reasons(check("maximum", backward=backward, dtype=dtype)) == (set() if valid else {"subgradient"})


@pytest.mark.parametrize(("at_zero", "valid"), [(0, True), (0.5, True), (1, True), (1.5, False), (np.nan, False)])
def test_any_slope_between_the_sides_of_a_kink_passes(at_zero, valid):
    record = check("relu", backward=lambda dout, x: dout * np.where(x == 0, at_zero, x > 0).astype(x.dtype))
    assert (record.status == "passed") == valid


def test_a_kink_with_a_curved_side_passes(tmp_path):
    spec = unary_spec(tmp_path, "np.where(x > 0, x, 2 * np.expm1(np.minimum(x, 0)))")
    assert_passes(check(spec, backward=lambda d, x: d * np.where(x > 0, 1, 2 * np.exp(x)), dtype="float64"))


def test_a_bound_may_be_held_in_the_kernel_s_dtype(tmp_path):
    spec = unary_spec(tmp_path, "np.clip(x, 0.1, 0.7)", "cases: {edges: {inputs: {x: [0.1, 0.7, 0.4]}}}")
    for inside in (lambda x: (x >= 0.1) & (x <= 0.7), lambda x: (x > 0.1) & (x < 0.7)):
        assert_passes(check(spec, backward=lambda d, x, inside=inside: d * inside(x), dtype="float16", only="edges"))


@pytest.mark.parametrize(
    ("gradient", "valid"), [((0, 1, 0), True), ((1, 0, 0), True), ((0, 0, 0), False), ((1, 1, 1), False)]
)
def test_three_tied_inputs_of_a_median_must_add_up(tmp_path, gradient, valid):
    spec = unary_spec(tmp_path, "np.median(x)", "cases: {tied: {inputs: {x: [2, 2, 2]}}}")
    record = check(spec, backward=lambda dout, x: dout * np.array(gradient, x.dtype), only="tied")
    assert (record.status == "passed") == valid


def test_a_jump_is_undecided_and_no_pass(tmp_path):
    spec = unary_spec(tmp_path, "np.sign(x)", "cases: {jump: {inputs: {x: [0, 0]}}}")
    record = check(spec, backward=lambda dout, x: np.zeros_like(x), only="jump")
    assert (record.status, record.elements_undecided, record.elements_checked) == ("not_run", 2, 0)


def test_a_dependence_that_nan_hides_raises_no_alarm(tmp_path):
    # Only large values bring in the neighbour, so the probe takes the elements for independent.
    reference = "x + np.where(np.roll(x, 1) > 2, np.roll(x, 1), 0)"
    spec = unary_spec(tmp_path, reference, "cases: {large: {inputs: {x: {shape: [9], uniform: [3, 4]}}}}")
    assert_passes(check(spec, backward=lambda dout, x: dout + np.roll(dout, -1), only="large"))
    assert check(spec, backward=lambda dout, x: dout, only="large").failures


def test_a_sum_of_two_at_large_ties_fails():
    def backward(dout, x, y):
        return tuple(dout * np.exp(each - np.logaddexp(x, y)) for each in (x, y))

    assert check("logaddexp", backward=backward, only="large-ties").failures


def test_a_tiny_input_is_not_taken_for_a_kink_at_zero():
    def backward(dout, x, y):
        return tuple(dout * each / np.maximum(np.hypot(x, y), 1e-12) for each in (x, y))

    assert check("hypot", backward=backward, only="squares_leave_float32").failures


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_small_gradient_that_is_lost_at_large_inputs_fails(dtype):
    def backward(dout, x):
        return np.where(x > 1000, 0, dout.astype(float) / x.astype(float)).astype(x.dtype)

    with np.errstate(all="ignore"):
        assert reasons(check("log", np.log, backward, dtype, only="large")) == {"value"}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_derivative_must_not_overflow_where_its_op_does_not(dtype):
    with np.errstate(over="ignore"):
        squared = check("asinh", np.arcsinh, lambda dout, x: dout / np.sqrt(x * x + 1), dtype)
    assert sorted(failing(squared)) == ["huge-negative", "huge-positive"]
    assert_passes(check("asinh", np.arcsinh, lambda dout, x: dout / np.hypot(x, 1), dtype))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("op", "slope"), [("sin", np.cos), ("tan", lambda x: np.cos(x) ** -2)])
def test_steps_that_pass_over_whole_periods_decide_nothing(op, slope, seed):
    record = check(op, getattr(np, op), lambda dout, x: dout * slope(x), "float64", only="huge-*", seed=seed)
    assert not record.failures
    assert record.elements_undecided > 100


def in_order(terms):
    return np.cumsum(terms, axis=0, dtype=terms.dtype)[-1]


def test_a_long_mean_inside_a_backward_may_be_summed_in_order(tmp_path):
    spec = spec_from(
        tmp_path,
        """
        op: centred
        inputs: {x: {shape: [n, c]}, weight: {shape: [c]}}
        reference: (x - x.mean(0)) * weight
        grad: [weight]
        """,
    )

    def backward(dout, x, weight, *, left_out=0):
        mean = in_order(x[left_out:]) / np.float32(len(x))
        return in_order(dout * (x - mean))

    for seed in range(10):
        assert_passes(check(spec, backward=backward, only="long-positive-n", seed=seed))
    assert check(spec, backward=partial(backward, left_out=1), only="long-positive-n").failures


def test_a_gradient_that_is_summed_in_half_precision_fails_whichever_axis_is_summed(tmp_path):
    spec = spec_from(
        tmp_path,
        """
        op: scaled
        inputs: {x: {shape: [n, a, b, c, d]}, weight: {shape: [a, b, c, d]}}
        reference: (x * weight).sum((1, 2, 3, 4))
        grad: [weight]
        """,
    )

    def backward(dout, x, weight):
        return in_order(dout.reshape(-1, 1, 1, 1, 1) * x)

    assert check(spec, backward=backward, dtype="bfloat16", only="long-positive-n").failures


def test_the_gradients_of_many_copies_may_not_be_summed_in_half_precision(tmp_path):
    spec = unary_spec(tmp_path, "np.tile(x, (4099, 1))", "cases: {many: {inputs: {x: {shape: [3]}}, generate: false}}")
    in_float32 = check(
        spec, backward=lambda dout, x: dout.sum(0, np.float32).astype(x.dtype), dtype="bfloat16", only="many"
    )
    assert_passes(in_float32)
    for seed in range(5):
        assert check(spec, backward=lambda dout, x: in_order(dout), dtype="bfloat16", only="many", seed=seed).failures


def test_an_epsilon_in_a_backward_is_found():
    def backward(dout, x, *, ord, axis, keepdims, epsilon=1e-12):
        return dout[:, None] * x / (np.linalg.norm(x, axis=axis, keepdims=True) + np.float32(epsilon))

    assert check("vector_norm", backward=backward, only="tiny").failures
    assert_passes(check("vector_norm", backward=partial(backward, epsilon=0), only="tiny"))


def test_two_pairs_on_an_axis_of_four_are_not_taken_for_independent():
    from optest_backends.numpy import backend

    name = "search-one_sequence,interleaved=false@length=40+half=2+x~masked"
    record = check("rope", backward=backend._backward["rope"][-1].function, only=name)
    assert record.elements_checked
    assert not record.failures


def test_a_sum_of_equal_terms_of_a_broadcast_cotangent_may_be_sequential():
    def backward(dout, x, y):
        return np.cumsum(dout, 1)[:, -1:], np.cumsum(dout, 0)[-1:]

    name = "search-defaults-outer@axis0=20000+axis1=8+cotangent-broadcast"
    assert_passes(check("add", backward=backward, only=name))


def test_a_wrong_guess_at_groups_is_found_beside_infinite_outputs():
    from optest_backends.numpy import backend

    name = "search-matrix_of_indices,axis=-1@batch0=1540+batch1=2+batch2=3+axis0=3+axis1=1+x~masked"
    record = check("take", backward=backend._backward["take"][-1].function, dtype="float16", only=name)
    assert (record.cases_run, record.failures) == (1, [])


def test_a_share_of_a_tie_may_be_lost_in_the_rounding_of_a_long_sum():
    def backward(dout, x, y):
        wide = dout.astype("float64")
        return unbroadcast(wide * (x <= y), x), unbroadcast(wide * (x > y), y)

    assert_passes(check("minimum", backward=backward, dtype="bfloat16", only="y-row-over-4099"))
