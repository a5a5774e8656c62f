"""Scans and sorting."""

from functools import partial

import paddle

from optest_backends.paddle.base import kernel, kernels, same_names

same_names(paddle, "cumsum logcumsumexp searchsorted")
kernels({"argsort": partial(paddle.argsort, stable=True), "sort": partial(paddle.sort, stable=True)})
kernel("cumprod")(lambda x, *, axis: paddle.cumprod(x, axis))
kernel("topk")(lambda x, *, k, axis, largest: tuple(paddle.topk(x, k, axis, largest)))
