"""Unary and binary ops, and activations."""

from functools import partial

import torch
from torch.nn import functional

from optest_backends.torch.base import Tensor, kernel, kernels, lacks, same_names

same_names(
    torch,
    """
    abs acos acosh asin asinh atan atanh ceil cos cosh erf erfc exp exp2 expm1 floor isfinite isinf isnan lgamma log
    log10 log1p log2 logical_not negative reciprocal round rsqrt sigmoid sign signbit sin sinh sqrt square tan tanh
    trunc

    add atan2 bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor copysign divide floor_divide
    fmod greater greater_equal hypot less less_equal logaddexp logical_and logical_or logical_xor maximum minimum
    multiply nextafter not_equal pow remainder subtract where
    """,
)
same_names(functional, "elu gelu hardsigmoid hardswish leaky_relu mish relu selu silu softplus softsign")
kernels(
    {
        "bitwise_invert": torch.bitwise_not,
        "cast": lambda x, *, out_dtype: x.to(getattr(torch, out_dtype)),
        "equal": torch.eq,
        "gelu_tanh": partial(functional.gelu, approximate="tanh"),
        "log_sigmoid": functional.logsigmoid,
    }
)


@kernel("clip")
def clip(x: Tensor, *, min: float | None, max: float | None) -> Tensor:
    lacks(min is None and max is None, "clamp without a bound")
    return torch.clamp(x, min, max)
