"""The derivatives of NumPy's and SciPy's ufuncs, by name.

Each takes the result `y` and then the arguments. Where a backward usually starts from the result, as in 1 - y * y, so
does the rule here: noise on `y` then shows the cancellation that such a kernel has. At a tie, the first argument counts
as the larger.
"""

from collections.abc import Callable
from math import log, pi, sqrt
from typing import Any

import numpy as np

from optest.spec.special import special

Partial = Callable[..., Any]

_BELL = 2 / sqrt(pi)
FACTORS = {"erf": [_BELL], "erfc": [_BELL]}
"""Constants of a derivative that float16 holds less well than those of exp and log."""


def _side(x: Any) -> Any:
    return np.where(x < 0, -1.0, 1.0)


def _density(x: Any) -> Any:
    return np.exp(-x * x / 2) / sqrt(2 * pi)


_POWER = (lambda y, a, b: b * np.float_power(a, b - 1), lambda y, a, b: y * np.log(a))
_LARGER = (lambda y, a, b: a >= b, lambda y, a, b: a < b)

EXACT: dict[str, tuple[Partial, ...]] = {
    "positive": (lambda y, x: 1.0,),
    "negative": (lambda y, x: -1.0,),
    "absolute": (lambda y, x: _side(x),),
    "fabs": (lambda y, x: _side(x),),
    "copysign": (lambda y, a, b: _side(a) * np.copysign(1, b), lambda y, a, b: 0.0),
    "maximum": _LARGER,
    "minimum": _LARGER[::-1],
    "fmod": (lambda y, a, b: 1.0, lambda y, a, b: -np.rint((a - y) / b)),
    "remainder": (lambda y, a, b: 1.0, lambda y, a, b: -np.rint((a - y) / b)),
}
"""These never round."""

ALGEBRAIC: dict[str, tuple[Partial, ...]] = {
    "add": (lambda y, a, b: 1.0, lambda y, a, b: 1.0),
    "subtract": (lambda y, a, b: 1.0, lambda y, a, b: -1.0),
    "multiply": (lambda y, a, b: b, lambda y, a, b: a),
    "divide": (lambda y, a, b: np.divide(1.0, b), lambda y, a, b: -y / b),
    "reciprocal": (lambda y, x: -y * y,),
    "square": (lambda y, x: 2 * x,),
    "sqrt": (lambda y, x: 0.5 / y,),
    "hypot": (lambda y, a, b: a / y, lambda y, a, b: b / y),
}

TRANSCENDENTAL: dict[str, tuple[Partial, ...]] = {
    "power": _POWER,
    "float_power": _POWER,
    "cbrt": (lambda y, x: 1 / (3 * y * y),),
    "exp": (lambda y, x: y,),
    "exp2": (lambda y, x: y * log(2),),
    "expm1": (lambda y, x: np.exp(x),),
    "log": (lambda y, x: 1 / x,),
    "log2": (lambda y, x: 1 / x / log(2),),
    "log10": (lambda y, x: 1 / x / log(10),),
    "log1p": (lambda y, x: 1 / (1 + x),),
    "logaddexp": (lambda y, a, b: special.expit(a - b), lambda y, a, b: special.expit(b - a)),
    "sin": (lambda y, x: np.cos(x),),
    "cos": (lambda y, x: -np.sin(x),),
    "tan": (lambda y, x: 1 + y * y,),
    "arcsin": (lambda y, x: 1 / np.sqrt((1 - x) * (1 + x)),),
    "arccos": (lambda y, x: -1 / np.sqrt((1 - x) * (1 + x)),),
    "arctan": (lambda y, x: 1 / (1 + x * x),),
    "arctan2": (
        lambda y, a, b: b / np.hypot(a, b) / np.hypot(a, b),
        lambda y, a, b: -a / np.hypot(a, b) / np.hypot(a, b),
    ),
    "sinh": (lambda y, x: np.cosh(x),),
    "cosh": (lambda y, x: np.sinh(x),),
    "tanh": (lambda y, x: 1 - y * y,),
    "arcsinh": (lambda y, x: 1 / np.hypot(x, 1),),
    "arccosh": (lambda y, x: 1 / np.sqrt(x - 1) / np.sqrt(x + 1),),
    "arctanh": (lambda y, x: 1 / ((1 - x) * (1 + x)),),
    "erf": (lambda y, x: _BELL * np.exp(-x * x),),
    "erfc": (lambda y, x: -_BELL * np.exp(-x * x),),
    "erfcx": (lambda y, x: 2 * x * y - _BELL,),
    "ndtr": (lambda y, x: _density(x),),
    "log_ndtr": (lambda y, x: np.exp(-x * x / 2 - y) / sqrt(2 * pi),),
    "expit": (lambda y, x: y * (1 - y),),
    "log_expit": (lambda y, x: special.expit(-x),),
    "logit": (lambda y, x: 1 / (x * (1 - x)),),
    "gammaln": (lambda y, x: special.digamma(x),),
    "xlogy": (lambda y, a, b: np.log(b), lambda y, a, b: a / b),
}

FLAT = frozenset({"ceil", "floor", "floor_divide", "heaviside", "rint", "sign", "trunc"})
"""Their derivative is zero wherever there is one."""

PARTIALS = EXACT | ALGEBRAIC | TRANSCENDENTAL
