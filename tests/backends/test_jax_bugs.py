"""The bugs in docs/bugs/jax.md, shown with JAX alone."""

import math

import numpy as np
import pytest

jax = pytest.importorskip("jax")
jnp = jax.numpy

pytestmark = pytest.mark.skipif(not jax.__version__.startswith("0.10."), reason="the page describes JAX 0.10")
half, single = np.float16, np.float32


@pytest.fixture(autouse=True)
def wide_types():
    with jax.enable_x64(True):
        yield


def result(function, *inputs):
    return np.asarray(jax.jit(function)(*inputs)).tolist()


def gradients(function, *inputs):
    return [float(each) for each in jax.jit(jax.grad(function, range(len(inputs))))(*inputs)]


def test_a_long_max_drops_nan():
    x = np.zeros(4096, single)
    x[0] = np.nan
    assert math.isnan(result(jnp.max, x[:4095]))
    if math.isnan(result(jnp.max, x)):
        pytest.skip("the bug does not show on this CPU")
    assert result(jnp.max, x) == 0


def test_top_k_ranks_nan_by_its_sign():
    assert jax.lax.top_k(single([1, np.nan]), 1)[1].tolist() == [1]
    assert jax.lax.top_k(single([1, -np.nan]), 1)[1].tolist() == [0]


def test_the_quantile_of_infinity_is_nan():
    assert math.isnan(result(lambda x: jnp.quantile(x, 0.5), single([np.inf])))


def test_median_overflows_float16():
    assert result(jnp.median, half([40000])) == math.inf


def test_std_overflows_float16():
    assert result(jnp.std, half([0, 600])) == math.inf


def test_exp2_misses_whole_powers_in_bfloat16():
    assert result(jnp.exp2, jnp.bfloat16(10)) == 1000


def test_log1p_loses_two_digits_in_float64():
    right = math.log1p(-0.41)
    assert 50 < abs(result(jnp.log1p, -0.41) - right) / math.ulp(right) < 200


def test_the_power_of_a_subnormal_is_wrong():
    got = result(jnp.pow, single(1e-39), single(-0.5))
    if got in (math.inf, pytest.approx(1e-39**-0.5, rel=1e-5)):
        pytest.skip("the bug does not show with this C library")
    assert got == pytest.approx(3.78e22, rel=1e-2)


def test_logaddexp_doubles_its_gradient_at_large_ties():
    assert gradients(jnp.logaddexp, single(1e8), single(1e8)) == [1, 1]


def test_the_gradient_of_gelu_tanh_is_nan_in_float16():
    assert math.isnan(gradients(jax.nn.gelu, half(256))[0])


def test_the_gradient_of_a_zero_power_is_nan_at_zero():
    assert math.isnan(gradients(jnp.pow, single(0), single(0))[0])


def test_the_gradient_of_hypot_is_not_finite_for_small_inputs():
    assert not np.isfinite(gradients(jnp.hypot, single(3e-30), single(4e-30))).any()


def test_the_gradient_of_a_divisor_overflows_float16():
    assert gradients(jnp.divide, half(0.001), half(0.001))[1] == -math.inf


def test_division_by_a_large_scalar_is_zero():
    assert result(jnp.divide, single([1e38, 1e38]), single([1e38, 1e38])) == [1, 1]
    assert result(jnp.divide, single([1e38, 1e38]), single(1e38)) == [0, 0]


def test_division_by_a_small_scalar_overflows_float16():
    assert result(jnp.divide, half([1e-5, 1e-5]), half([1e-5, 1e-5])) == [1, 1]
    assert result(jnp.divide, half([1e-5, 1e-5]), half(1e-5)) == [math.inf, math.inf]


def test_softmax_is_zero_where_its_sum_overflows_float16():
    assert result(jax.nn.softmax, np.zeros(65519, half))[0] == 2**-16
    assert result(jax.nn.softmax, np.zeros(65520, half))[0] == 0


def test_the_gradient_of_soft_sign_loses_a_term_in_float16():
    assert gradients(jax.nn.soft_sign, half(254)) == pytest.approx([255**-2], rel=0.2)
    assert gradients(jax.nn.soft_sign, half(255)) == [1 / 256]


def test_logsumexp_overflows_float16():
    assert result(jax.nn.logsumexp, np.zeros(65520, half)) == math.inf


def test_the_gradient_of_softmax_loses_a_term_from_256_elements():
    def second(length):
        return result(jax.grad(lambda x: 1000 * jax.nn.softmax(x)[0]), np.zeros(length, half))[1]

    assert second(255) == pytest.approx(-1000 / 255**2, rel=0.01)
    assert second(256) == 0


def test_the_gradient_of_take_is_added_up_in_bfloat16():
    indices = np.zeros(1000, np.int64)
    assert result(jax.grad(lambda x: jnp.take(x, indices).sum()), jnp.ones(1, jnp.bfloat16)) == [256]


def test_attention_takes_a_float64_softmax_in_float32():
    query, key, value = np.ones((1, 1, 1)), np.zeros((3, 1, 1)), np.ones((3, 1, 1))
    assert result(jax.nn.dot_product_attention, query, key, value) == [[[3 * float(single(1 / 3))]]]


def test_the_gradient_of_asinh_is_lost_where_the_square_overflows():
    slope = jax.jit(jax.grad(jnp.arcsinh))
    assert slope(jnp.float32(1e19)) == pytest.approx(1e-19, abs=0, rel=1e-6)
    assert slope(jnp.float32(2e19)) == 0


def test_the_gradient_of_a_bias_is_added_up_in_bfloat16():
    dout = jnp.full((2, 18, 17, 16), 1 + 2**-7, jnp.bfloat16)
    _, pull_back = jax.vjp(jax.jit(lambda bias: dout + bias[:, None, None]), jnp.zeros(18, jnp.bfloat16))
    assert (pull_back(dout)[0][0], dout[:, 0].sum()) == (512, 548)


def test_the_gradient_of_std_has_the_error_of_a_subnormal_variance():
    assert jax.grad(jnp.std)(half([0, 6e-4]))[1] == pytest.approx(0.43, abs=0.03)


def test_segment_sum_adds_up_in_bfloat16():
    assert jax.ops.segment_sum(jnp.ones(1000, jnp.bfloat16), jnp.zeros(1000, int), 1).tolist() == [256]
