"""What a spec's code knows as `special`: scipy.special, with the softmax family open to inspection.

SciPy turns the argument of these three into a plain array, which would hide their steps from the budgets and from
automatic differentiation. For any other kind of array they are written out in NumPy.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np


def _shifted(x: Any, axis: Any) -> tuple[Any, Any]:
    top = np.max(x, axis=axis, keepdims=True)
    top = np.where(np.isfinite(top), top, 0)
    return x - top, top


def _softmax(x: Any, axis: Any = None) -> Any:
    powers = np.exp(x - np.max(x, axis=axis, keepdims=True))
    return powers / np.sum(powers, axis=axis, keepdims=True)


def _log_softmax(x: Any, axis: Any = None) -> Any:
    shifted, _ = _shifted(x, axis)
    return shifted - np.log(np.sum(np.exp(shifted), axis=axis, keepdims=True))


def _logsumexp(x: Any, axis: Any = None, keepdims: bool = False) -> Any:
    shifted, top = _shifted(x, axis)
    total = np.log(np.sum(np.exp(shifted), axis=axis, keepdims=True)) + top
    return total if keepdims else np.squeeze(total, axis)


_WRITTEN_OUT: dict[str, Callable[..., Any]] = {
    "softmax": _softmax,
    "log_softmax": _log_softmax,
    "logsumexp": _logsumexp,
}


def _either(plain: Callable[..., Any], written_out: Callable[..., Any]) -> Callable[..., Any]:
    def call(x: Any, *arguments: Any, **options: Any) -> Any:
        inspected = type(x) is not np.ndarray and hasattr(x, "__array_function__") and x.size and x.ndim
        usual = len(arguments) <= 1 and options.keys() <= {"axis", "keepdims"}
        return (written_out if inspected and usual else plain)(x, *arguments, **options)

    return call


class _Special:
    """Imports SciPy on first use, because that takes longer than loading every spec."""

    def __getattr__(self, name: str) -> Any:
        function = getattr(import_module("scipy.special"), name)
        if name in _WRITTEN_OUT:
            function = _either(function, _WRITTEN_OUT[name])
        setattr(self, name, function)
        return function


special = _Special()
