"""Values that real libraries get wrong, and the argument checks, as tests of the numpy elementwise kernels."""

import math

import numpy as np
import pytest

from optest.backend.registry import find_kernel
from optest.dtypes import widen
from optest_backends.numpy import backend

INF = math.inf


def forward(op, dtype, *inputs, **attrs):
    return widen(find_kernel(backend, op, dtype)(*(np.array(each, dtype) for each in inputs), **attrs))


def backward(op, dtype, *inputs):
    arrays = [np.array(each, dtype) for each in inputs]
    return widen(np.array(find_kernel(backend, op, dtype, backward=True)(np.ones_like(arrays[0]), *arrays)))


@pytest.mark.parametrize("length", [15, 16])
def test_remainder_of_a_quotient_that_overflows(length):
    np.testing.assert_allclose(forward("remainder", "float32", [1e38] * length, [1e-3] * length), 9.231979e-5, 1e-7)


@pytest.mark.parametrize("op", ["gelu", "gelu_tanh", "hardswish", "mish", "silu"])
def test_gated_activations_at_the_ends_of_the_range(op):
    assert forward(op, "float32", [INF, 3e38, -3e38, -INF]).tolist() == [INF, np.float32(3e38), 0, 0]


def test_gelu_tanh_gradient_where_the_cube_overflows():
    assert backward("gelu_tanh", "float16", [148, -148]).tolist() == [1, 0]
    assert backward("gelu_tanh", "float64", [1e200, -1e200]).tolist() == [1, 0]


def test_logaddexp_gradient_at_large_equal_inputs():
    assert backward("logaddexp", "float32", 1e8, 1e8).tolist() == [0.5, 0.5]


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_hypot_gradient_where_the_squares_leave_the_range(scale):
    np.testing.assert_allclose(backward("hypot", "float64", 3 * scale, 4 * scale), [0.6, 0.8], 1e-15)


def test_pow_of_minus_infinity_with_a_lone_exponent():
    assert forward("pow", "float64", [-INF, 4], 0.5).tolist() == [INF, 2]


def test_pow_gradient_at_a_zero_base():
    assert backward("pow", "float64", [0, 0, 0], [0, 1, 2]).tolist() == [[0, 1, 0], [0, 0, 0]]


def test_cast_to_bfloat16_rounds_once():
    just_above_a_tie = 1 + 2**-8 + 2**-40
    assert forward("cast", "float64", just_above_a_tie, out_dtype="bfloat16") == 1 + 2**-7


@pytest.mark.parametrize(
    ("op", "y", "message"),
    [
        ("floor_divide", 0, "divisor is 0"),
        ("remainder", 0, "divisor is 0"),
        ("fmod", 0, "divisor is 0"),
        ("pow", -1, "exponent is negative"),
        ("bitwise_left_shift", 32, "shift is outside"),
        ("bitwise_right_shift", -1, "shift is outside"),
    ],
)
def test_integer_operands_outside_the_domain_are_refused(op, y, message):
    with pytest.raises(ValueError, match=message):
        forward(op, "int32", [5, 6], [1, y])


def test_clip_refuses_crossed_bounds():
    with pytest.raises(ValueError, match="above max"):
        forward("clip", "float32", [1], min=2, max=1)


def test_a_plain_list_is_refused():
    with pytest.raises(TypeError, match="must be an array"):
        find_kernel(backend, "exp", "float32")([1.0])
