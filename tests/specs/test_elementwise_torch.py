"""Every elementwise and quantisation reference against PyTorch, in float64 and in each of its other kinds of dtype."""

import itertools
from functools import partial

import numpy as np
import pytest

from optest.dtypes import round_to, widen
from optest.spec.catalogue import bundled, find
from tests.specs.support import reference

torch = pytest.importorskip("torch")
functional = torch.nn.functional

OPS = [op for op, path in bundled().items() if path.parent.name in ("unary", "activations", "binary")]
WITH_A_TEST_OF_THEIR_OWN = {"cast", "where"}

# The tails, where PyTorch's own formulas cancel or overflow, are left to the comparison with mpmath.
FINITE = np.concatenate([[0, -0.0, 0.5, -0.5, 1, -1, 1.5, 2, -2.5, 3, -3], np.random.default_rng(0).normal(0, 2, 30)])
SPECIAL = np.array([np.nan, np.inf, -np.inf])
VALUES = {
    "float64": np.concatenate([FINITE, SPECIAL]),
    "int64": np.array([0, 1, -1, 2, -2, 7, -7, 63, 2**31, 2**53 + 1, -(2**53) - 1, 2**63 - 1, -(2**63) + 1]),
    "bool": np.array([False, True]),
}
# PyTorch gives NaN at some infinities where the spec has the limit, and 0 for the sign of NaN.
FINITE_ONLY = {"floor_divide", "gelu", "gelu_tanh", "hardswish", "mish", "sign", "silu", "softsign", "swiglu"}

SPELLINGS = {
    "bitwise_invert": torch.bitwise_not,
    "clip": lambda x, min, max: x if min is max is None else torch.clamp(x, min, max),
    "equal": torch.eq,
    "gelu_tanh": partial(functional.gelu, approximate="tanh"),
    "log_sigmoid": functional.logsigmoid,
    "softplus": partial(functional.softplus, threshold=700),
    "swiglu": lambda x, y: functional.silu(x) * y,
}
ATTRS = {
    "clip": [{"min": low, "max": high} for low, high in itertools.product([None, -1, 0], [None, 0, 2])],
    "elu": [{"alpha": alpha} for alpha in (1.0, 0.3, 2.5)],
    "leaky_relu": [{"negative_slope": slope} for slope in (0.01, 2.5, -0.5)],
}
INTEGER_Y = {
    **dict.fromkeys(("floor_divide", "fmod", "remainder"), VALUES["int64"][1:]),
    **dict.fromkeys(("pow", "bitwise_left_shift", "bitwise_right_shift"), np.arange(64)),
}


def assert_same(got, tensor):
    want = tensor.numpy()
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    if want.dtype.kind == "f":
        np.testing.assert_allclose(got, want, rtol=1e-13, atol=1e-15)
    else:
        np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize("op", sorted(set(OPS) - WITH_A_TEST_OF_THEIR_OWN))
def test_reference_agrees(op):
    spec = find(op)
    function = SPELLINGS.get(op) or getattr(torch, op, None) or getattr(functional, op)
    kinds = [dtype for dtype in VALUES if dtype in spec.dtypes]
    assert kinds
    for dtype, attrs in itertools.product(kinds, ATTRS.get(op, [{}])):
        x = FINITE if dtype == "float64" and op in FINITE_ONLY else VALUES[dtype]
        y = INTEGER_Y.get(op, x) if dtype == "int64" else x
        inputs = [x[:, None], y][: len(spec.inputs)]
        assert_same(reference(op, *inputs, dtype=dtype, **attrs), function(*map(torch.tensor, inputs), **attrs))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_nextafter_steps_in_the_dtype_under_test(dtype):
    values = widen(round_to(VALUES["float64"], dtype))
    tensor = torch.tensor(values).to(getattr(torch, dtype))
    got = reference("nextafter", values[:, None], values, dtype=dtype)
    np.testing.assert_array_equal(got, torch.nextafter(tensor[:, None], tensor).double().numpy())


@pytest.mark.parametrize("out_dtype", find("cast").dtypes)
def test_cast(out_dtype):
    for x in (FINITE * 100, VALUES["int64"], VALUES["bool"]):
        got = round_to(reference("cast", x, out_dtype=out_dtype), out_dtype)
        want = torch.tensor(x).to(getattr(torch, out_dtype))
        np.testing.assert_array_equal(widen(got), (want.double() if want.is_floating_point() else want).numpy())


@pytest.mark.parametrize("dtype", VALUES)
def test_where(dtype):
    inputs = VALUES["bool"][:, None, None], VALUES[dtype][:, None], VALUES[dtype]
    assert_same(reference("where", *inputs, dtype=dtype), torch.where(*map(torch.tensor, inputs)))


@pytest.mark.parametrize("axis", [0, 1, 2, -1, -3])
def test_quantize_then_dequantize(axis):
    rng = np.random.default_rng(0)
    # Eighths over powers of two are exact in PyTorch's float32 arithmetic, and give many ties.
    x = rng.integers(-400, 400, (4, 4, 4)) / 8
    scale, zero_point = np.array([0.125, 0.25, 0.5, 2]), np.array([-128, -3, 0, 127], np.int8)
    levels = reference("quantize_linear", x, scale, zero_point, axis=axis)
    assert levels.dtype == np.int8
    tensors = torch.tensor(x).float(), torch.tensor(scale).float(), torch.tensor(zero_point).int()
    want = torch.fake_quantize_per_channel_affine(*tensors, axis % 3, -128, 127)
    assert_same(reference("dequantize_linear", levels, scale, zero_point, axis=axis), want.double())
