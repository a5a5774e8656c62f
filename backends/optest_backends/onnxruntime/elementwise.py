"""Unary and binary ops, and activations."""

from optest_backends.arguments import Array
from optest_backends.onnxruntime.base import kernel, kernels, lacks, node, operator
from optest_backends.onnxruntime.runtime import constant, element_type

_SAME_NAMES = """
    Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Exp Floor IsInf IsNaN Log Reciprocal Round Sign Sin Sinh Sqrt
    Tan Tanh

    Gelu HardSwish Mish Relu Selu Sigmoid Softplus Softsign

    Add Equal Greater Less Pow Where
"""

kernels({op_type.lower(): operator(op_type) for op_type in _SAME_NAMES.split()})
kernels(
    {
        "bitwise_and": operator("BitwiseAnd"),
        "bitwise_invert": operator("BitwiseNot"),
        "bitwise_left_shift": operator("BitShift", direction="LEFT"),
        "bitwise_or": operator("BitwiseOr"),
        "bitwise_right_shift": operator("BitShift", direction="RIGHT"),
        "bitwise_xor": operator("BitwiseXor"),
        "cast": lambda x, *, out_dtype: node("Cast", x, to=element_type(out_dtype)),
        "divide": operator("Div"),
        "elu": lambda x, *, alpha: node("Elu", x, alpha=float(alpha)),
        "fmod": operator("Mod", fmod=1),
        "gelu_tanh": operator("Gelu", approximate="tanh"),
        "greater_equal": operator("GreaterOrEqual"),
        "hardsigmoid": operator("HardSigmoid", alpha=1 / 6, beta=0.5),
        "leaky_relu": lambda x, *, negative_slope: node("LeakyRelu", x, alpha=float(negative_slope)),
        "less_equal": operator("LessOrEqual"),
        "logical_and": operator("And"),
        "logical_not": operator("Not"),
        "logical_or": operator("Or"),
        "logical_xor": operator("Xor"),
        "maximum": operator("Max"),
        "minimum": operator("Min"),
        "multiply": operator("Mul"),
        "negative": operator("Neg"),
        "remainder": operator("Mod"),
        "silu": operator("Swish"),
        "subtract": operator("Sub"),
    }
)


@kernel("clip")
def clip(x: Array, *, min: float | None, max: float | None) -> Array:
    return node("Clip", x, *(None if bound is None else constant(bound, x.dtype) for bound in (min, max)))


@kernel("swiglu")
def swiglu(x: Array, y: Array) -> Array:
    lacks(x.shape != y.shape, "broadcasting in SwiGLU")
    return node("SwiGLU", x, y)
