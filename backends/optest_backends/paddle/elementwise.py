"""Unary and binary ops, and activations."""

from functools import partial

import paddle
from paddle.nn import functional

from optest_backends.paddle.base import Tensor, kernel, kernels, lacks, same_names

same_names(
    paddle,
    """
    abs acos acosh asin asinh atan atanh bitwise_invert ceil clip cos cosh erf exp expm1 floor isfinite isinf isnan
    lgamma log log10 log1p log2 logical_not negative reciprocal round rsqrt sign signbit sin sinh sqrt square tan tanh
    trunc

    add atan2 bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor copysign divide equal
    floor_divide greater_equal hypot less_equal logaddexp logical_and logical_or logical_xor maximum minimum multiply
    nextafter not_equal pow remainder subtract where
    """,
)
same_names(functional, "elu gelu hardswish leaky_relu log_sigmoid mish relu selu sigmoid silu softplus softsign")
kernels(
    {
        "cast": lambda x, *, out_dtype: paddle.cast(x, out_dtype),
        "gelu_tanh": partial(functional.gelu, approximate=True),
        "greater": paddle.greater_than,
        "hardsigmoid": partial(functional.hardsigmoid, slope=1 / 6),
        "less": paddle.less_than,
    }
)


@kernel("swiglu")
def swiglu(x: Tensor, y: Tensor) -> Tensor:
    lacks(x.shape != y.shape, "broadcasting in swiglu")
    return functional.swiglu(x, y)
