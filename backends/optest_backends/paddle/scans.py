"""Scans and sorting."""

from functools import partial

import paddle

from optest_backends.paddle.base import Tensor, kernel, kernels, lacks, same_names

same_names(paddle, "cumsum logcumsumexp searchsorted")
kernels({"argsort": partial(paddle.argsort, stable=True), "sort": partial(paddle.sort, stable=True)})
kernel("cumprod")(lambda x, *, axis: paddle.cumprod(x, axis))


@kernel("topk")
def topk(x: Tensor, *, k: int, axis: int, largest: bool) -> tuple[Tensor, Tensor]:
    lacks(k == 0, "topk of no elements")
    return tuple(paddle.topk(x, k, axis, largest))
