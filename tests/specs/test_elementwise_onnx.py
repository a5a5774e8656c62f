"""The elementwise and quantisation references against the test cases that the onnx package generates."""

import numpy as np
import pytest

from optest import dtypes
from tests.specs.support import node_cases, reference

onnx = pytest.importorskip("onnx")

SAME_NAME = (
    "Abs Acos Acosh Add Asin Asinh Atan Atanh Ceil Cos Cosh Equal Erf Exp Expm1 Floor Greater HardSwish IsNaN Less Log "
    "Log1p Mish Reciprocal Relu Round Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Tan Tanh Where"
)
RENAMED = {
    "And": "logical_and",
    "BitwiseAnd": "bitwise_and",
    "BitwiseNot": "bitwise_invert",
    "BitwiseOr": "bitwise_or",
    "BitwiseXor": "bitwise_xor",
    "GreaterOrEqual": "greater_equal",
    "LessOrEqual": "less_equal",
    "Mul": "multiply",
    "Neg": "negative",
    "Not": "logical_not",
    "Or": "logical_or",
    "Sub": "subtract",
    "Xor": "logical_xor",
}


def plain(op):
    """For an op that takes ONNX's inputs as they are. Cases that set an attribute are not ours."""
    return lambda case: None if case.attrs else reference(op, *case.inputs)


def of_two(op):
    return lambda case: reference(op, *case.inputs) if len(case.inputs) == 2 else None


def clip(case):
    low, high = (None if bound is None else bound.item() for bound in (case.input(1), case.input(2)))
    return reference("clip", case.inputs[0], min=low, max=high)


def cast(case):
    name = onnx.helper.tensor_dtype_to_np_dtype(case.attrs["to"]).name
    if name == "float8_e8m0fnu":
        return None  # ONNX rounds up to it, and not to the nearest.
    values = reference("cast", *case.inputs, out_dtype=name)
    # ONNX saturates casts to float8 unless it is told not to.
    saturates = name.startswith("float8") and case.attrs.get("saturate", 1)
    return dtypes.DTYPES[name].saturate(values) if saturates else dtypes.round_to(values, name)


def divide(case):
    return reference("divide", *case.inputs) if dtypes.is_float(case.inputs[0]) else None


def power(case):
    x, y = case.inputs
    return reference("pow", x, y) if x.dtype == y.dtype else None


def gated(op):
    return lambda case: reference(op, *case.inputs) if case.attrs.get("alpha", 1) == 1 else None


def hardsigmoid(case):
    # ONNX's is clip(alpha * x + beta, 0, 1), which is ours at another x.
    alpha, beta = case.attrs.get("alpha", 0.2), case.attrs.get("beta", 0.5)
    return reference("hardsigmoid", 6 * (alpha * dtypes.widen(case.inputs[0]) + beta) - 3)


def quantisation(op):
    def run(case):
        x, scale, zero_point = map(case.input, range(3))
        if zero_point is None or zero_point.dtype not in (np.int8, np.uint8) or case.attrs.get("block_size"):
            return None
        # uint8 is int8 moved up by 128.
        shift = 128 if zero_point.dtype == np.uint8 else 0
        x, zero_point = (a if dtypes.is_float(a) else (a.astype(int) - shift).astype(np.int8) for a in (x, zero_point))
        axis = case.attrs.get("axis", 1) if scale.size > 1 else -1
        result = reference(op, x, scale.reshape(-1), zero_point.reshape(-1), axis=axis)
        return result if dtypes.is_float(result) else result.astype(int) + shift

    return run


TRANSLATIONS = {
    **{name: plain(name.lower()) for name in SAME_NAME.split()},
    **{name: plain(op) for name, op in RENAMED.items()},
    "BitShift": lambda case: reference(f"bitwise_{case.attrs['direction'].lower()}_shift", *case.inputs),
    "Cast": cast,
    "Clip": clip,
    "DequantizeLinear": quantisation("dequantize_linear"),
    "Div": divide,
    "Elu": lambda case: reference("elu", *case.inputs, **case.attrs),
    "Gelu": lambda case: reference("gelu_tanh" if case.attrs.get("approximate") == "tanh" else "gelu", *case.inputs),
    "HardSigmoid": hardsigmoid,
    "IsInf": plain("isinf"),
    "LeakyRelu": lambda case: reference("leaky_relu", *case.inputs, negative_slope=case.attrs.get("alpha", 0.01)),
    "Max": of_two("maximum"),
    "Min": of_two("minimum"),
    "Mod": lambda case: reference("fmod" if case.attrs.get("fmod") else "remainder", *case.inputs),
    "Pow": power,
    "QuantizeLinear": quantisation("quantize_linear"),
    "Selu": plain("selu"),
    "SwiGLU": gated("swiglu"),
    "Swish": gated("silu"),
    "Sum": of_two("add"),
}


def in_our_dtypes(case):
    return all(array is None or dtypes.name_of(array) in dtypes.NAMES for array in (*case.inputs, *case.outputs))


@pytest.mark.parametrize("op_type", TRANSLATIONS)
def test_reference_gives_onnx_results(op_type):
    compared = 0
    for case in filter(in_our_dtypes, node_cases(op_type)):
        got = TRANSLATIONS[op_type](case)
        if got is None:
            continue
        (want,) = case.outputs
        assert np.shape(got) == want.shape, case.name
        if dtypes.is_float(want):
            rounded = dtypes.widen(dtypes.round_to(np.asarray(got), dtypes.name_of(want)))
            np.testing.assert_allclose(rounded, dtypes.widen(want), case.rtol, case.atol, err_msg=case.name)
        else:
            np.testing.assert_array_equal(got, want, err_msg=case.name)
        compared += 1
    assert compared, f"none of onnx's cases for {op_type} fits our signature"
