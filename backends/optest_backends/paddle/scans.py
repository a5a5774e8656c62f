"""Scans and sorting."""

from functools import partial

import paddle

from optest_backends.paddle.base import Tensor, kernel, kernels, lacks, needs_gradient, same_names

# The time of that backward grows as the cube of the length.
_LONGEST_CUMPROD_GRADIENT = 600

same_names(paddle, "cumsum logcumsumexp searchsorted")
kernels({"argsort": partial(paddle.argsort, stable=True), "sort": partial(paddle.sort, stable=True)})


@kernel("cumprod")
def cumprod(x: Tensor, *, axis: int) -> Tensor:
    too_long = needs_gradient(x) and x.ndim and x.shape[axis] > _LONGEST_CUMPROD_GRADIENT
    lacks(too_long, f"timely gradient of cumprod along over {_LONGEST_CUMPROD_GRADIENT} elements")
    return paddle.cumprod(x, axis)


@kernel("topk")
def topk(x: Tensor, *, k: int, axis: int, largest: bool) -> tuple[Tensor, Tensor]:
    lacks(k == 0, "topk of no elements")
    return tuple(paddle.topk(x, k, axis, largest))
