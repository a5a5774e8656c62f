"""A small kernel for each mend, run at the start: the mends reach into Triton, whose next release may move them."""

import math
from collections.abc import Callable
from typing import Any

import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice

from optest.errors import describe_exception
from optest.triton.memory import BadAccess

_X = [1.0, 2.0, -3.0, 1 + 3 * 2**-9]


@triton.jit  # type: ignore[untyped-decorator]
def _apply(x: Any, out: Any, scale: Any, function: tl.constexpr) -> None:
    lanes = tl.arange(0, 4)
    tl.store(out + lanes, function(tl.load(x + lanes), scale, out))


def _bfloat16(x: Any, scale: Any, out: Any) -> Any:
    scratch = out.to(tl.pointer_type(tl.bfloat16)) + tl.arange(0, 4)
    tl.store(scratch, x)
    narrow = tl.load(scratch)
    return tl.where(narrow < 0, tl.sum(narrow), narrow * 2 + narrow)


def _float8(x: Any, scale: Any, out: Any) -> Any:
    return (x * 200).to(tl.float8e4nv).to(tl.float32)


def _float_argument(x: Any, scale: Any, out: Any) -> Any:
    return scale.to(tl.float64) * 2**27


def _libdevice(x: Any, scale: Any, out: Any) -> Any:
    return libdevice.rsqrt(tl.floor(x) * tl.floor(x) * 4)


def _dot(x: Any, scale: Any, out: Any) -> Any:
    halves = tl.full((4, 16), 1.5, tl.bfloat16)
    singles = tl.full((4, 16), 1 + 2**-11, tl.float32)
    return tl.max(tl.dot(halves, halves.T) + tl.dot(singles, singles.T), 0)


def _nan_in_maximum(x: Any, scale: Any, out: Any) -> Any:
    return tl.maximum(x * math.nan, 1.0)


def _python(x: Any, scale: Any, out: Any) -> Any:
    for i in range(1, 2):
        x = tl.where(x > 0 and not x > 1, i.to(tl.float32) * 7, max(tl.floor(x), 0.0))  # type: ignore[attr-defined]
    return x


def _scan(x: Any, scale: Any, out: Any) -> Any:
    return tl.cumsum(tl.floor(x), reverse=True) + tl.argmax(x, 0)


def _past_the_end(x: Any, scale: Any, out: Any) -> Any:
    return tl.load(out + 4)


_EXPECTED: dict[Callable[..., Any], list[float] | None] = {
    _bfloat16: [3, 6, 1.0078125, 3.03125],
    _float8: [192, 384, -448, 208],
    _float_argument: [13_421_773] * 4,
    _libdevice: [0.5, 0.25, torch.tensor(1 / 6).item(), 0.5],
    _dot: [52] * 4,
    _nan_in_maximum: [1] * 4,
    _python: [7, 2, 0, 1],
    _scan: [2, 1, -1, 2],
    _past_the_end: None,
}


def first_fault() -> str:
    """Why kernels must be declined, or nothing."""
    for function, expected in _EXPECTED.items():
        x, out = (torch.tensor(each, dtype=torch.float32, device="cpu") for each in (_X, [0] * 4))
        got: object
        try:
            _apply[(1,)](x, out, 0.1, triton.jit(function))
            got = out.tolist()
        except BadAccess:
            got = None
        except Exception as error:
            got = describe_exception(error)
        if got != expected:
            name = function.__name__.strip("_").replace("_", " ")
            return f"the interpreter of triton {triton.__version__} fails optest's self-test of {name}: got {got}"
    return ""
