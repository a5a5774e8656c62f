"""Scans and sorting."""

import torch

from optest_backends.torch.base import kernels

kernels(
    {
        "argsort": lambda x, *, axis, descending: torch.argsort(x, dim=axis, descending=descending, stable=True),
        "cumprod": lambda x, *, axis: torch.cumprod(x, axis),
        "cumsum": lambda x, *, axis: torch.cumsum(x, axis),
        "logcumsumexp": lambda x, *, axis: torch.logcumsumexp(x, axis),
        "searchsorted": torch.searchsorted,
        "sort": lambda x, *, axis, descending: torch.sort(x, dim=axis, descending=descending, stable=True).values,
        "topk": lambda x, *, k, axis, largest: tuple(torch.topk(x, k, axis, largest)),
    }
)
