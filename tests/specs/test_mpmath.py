"""The references of elementary and special functions against mpmath, at ordinary and extreme values."""

import itertools
import math

import numpy as np
import pytest

from optest.dtypes import ulp
from tests.specs.support import reference

mpmath = pytest.importorskip("mpmath")
mp = mpmath.mp.clone()
mp.prec = 200

# Half of what the judge allows for the result's own roundings, so that a reference cannot use a kernel's share up.
ULPS = 2
# These round an argument on the way, which counts for as much as it does in any float64 kernel: eps * |x f'(x)|.
CONDITIONED = {"erfc", "gelu", "gelu_tanh", "lgamma"}
# These round after each of several functions.
COMPOSITE_ULPS = dict.fromkeys(("erf", "mish", "selu", "silu", "swiglu", *CONDITIONED), 4)

TINY = [5e-324, 1e-310, 2.3e-308, 1e-200, 1e-30, 1e-17, 1e-8, 1e-3]
NEAR_ONE = [1 - 2**-53, 1 - 1e-8, 1, 1 + 2**-52, 1 + 1e-8]
ORDINARY = [0.1, 0.5, 0.75, math.pi / 2, 2, 2.5, 3 - 1e-9, 3, math.pi, 5.25, 8, 12.5, 20.5]
# Where erfc, gelu and exp run out of range, gradually or at once.
EDGES = [21.25, 26.5, 27, 37.5, 38.25, 40.5, 100.5, 709.5, 710.25, 720.5, 744.5, 750.5, 1023.5, 1070.5]
HUGE = [1e8 + 0.5, 1e15 + 0.5, 1e22, 1e155, 1e300, 1e308, 1.7976931348623157e308]
DRAWN = list(10 ** np.random.default_rng(0).uniform(-2, 1.5, 25))
POINTS = [sign * size for size in (*TINY, *NEAR_ONE, *ORDINARY, *EDGES, *HUGE, *DRAWN) for sign in (1, -1)]
PAIRED = [sign * size for size in (5e-324, 1e-200, 1e-3, 0.5, 1, 1 + 1e-8, 3, 37.5, 720.5, 1e200) for sign in (1, -1)]


def exp(x):
    # Far past float64's range nothing changes, and mpmath would labour over the exponent.
    return mp.exp(max(min(x, 10**4), -(10**4)))


def erfc(x):
    return mp.erfc(max(min(x, 100), -100))


def sigmoid(x):
    return 1 / (1 + exp(-x))


def softplus(x):
    return max(x, 0) + mp.log1p(exp(-abs(x)))


def elu(x, alpha=1):
    return x if x > 0 else alpha * mp.expm1(max(x, -(10**4)))


def hardsigmoid(x):
    return min(max(x / 6 + 0.5, 0), 1)


def gelu_tanh(x):
    # 1 + tanh needs enough digits to survive down to the subnormals.
    with mp.workprec(1400):
        inner = mp.sqrt(2 / mp.pi) * (x + mp.mpf("0.044715") * x**3)
        return x * (1 + mp.tanh(max(min(inner, 1000), -1000))) / 2


def lgamma(x):
    return mp.inf if x <= 0 and mp.isint(x) else mp.re(mp.loggamma(x))


def exactly(function):
    """Runs `function` with enough digits to hold any quotient of two float64 values in full."""

    def run(x, y):
        with mp.workprec(2300):
            return function(x, y)

    return run


def power(x, y):
    if x < 0 and not mp.isint(y):
        return mp.nan
    return (-1 if x < 0 and not mp.isint(y / 2) else 1) * exp(y * mp.log(abs(x)))


UNARY = {
    **{name: getattr(mp, name) for name in ("acos", "acosh", "asin", "asinh", "atan", "atanh", "cos", "sin", "tan")},
    **{name: getattr(mp, name) for name in ("erf", "log", "log10", "log1p", "sqrt", "tanh")},
    "cosh": lambda x: (exp(x) + exp(-x)) / 2,
    "elu": elu,
    "erfc": erfc,
    "exp": exp,
    "exp2": lambda x: exp(x * mp.ln2),
    "expm1": lambda x: mp.expm1(x) if abs(x) < 1 else exp(x) - 1,
    "gelu": lambda x: x * erfc(-x / mp.sqrt(2)) / 2,
    "gelu_tanh": gelu_tanh,
    "hardsigmoid": hardsigmoid,
    "hardswish": lambda x: x * hardsigmoid(x),
    "lgamma": lgamma,
    "log2": lambda x: mp.log(x, 2),
    "log_sigmoid": lambda x: -softplus(-x),
    "mish": lambda x: x * mp.tanh(softplus(x)),
    "reciprocal": lambda x: 1 / x,
    "rsqrt": lambda x: 1 / mp.sqrt(x),
    "selu": lambda x: mp.mpf("1.05070098735548049342") * elu(x, mp.mpf("1.67326324235437728482")),
    "sigmoid": sigmoid,
    "silu": lambda x: x * sigmoid(x),
    "sinh": lambda x: mp.sinh(x) if abs(x) < 1 else (exp(x) - exp(-x)) / 2,
    "softplus": softplus,
    "softsign": lambda x: x / (1 + abs(x)),
}
BINARY = {
    "atan2": mp.atan2,
    "divide": lambda x, y: x / y,
    "floor_divide": exactly(lambda x, y: mp.floor(x / y)),
    "fmod": exactly(lambda x, y: x - int(x / y) * y),
    "hypot": mp.hypot,
    "logaddexp": lambda x, y: max(x, y) + mp.log1p(exp(-abs(x - y))),
    "pow": power,
    "remainder": exactly(lambda x, y: x - mp.floor(x / y) * y),
}


def real(value):
    return math.nan if mp.im(value) != 0 else float(mp.re(value))


def assert_close(op, points, got, want, slack=0):
    with np.errstate(all="ignore"):
        near = np.isfinite(want) & (np.abs(got - want) <= COMPOSITE_ULPS.get(op, ULPS) * ulp(want, "float64") + slack)
    wrong = np.flatnonzero(~(near | (got == want) | (np.isnan(got) & np.isnan(want))))
    assert not wrong.size, [f"{op}({points[at]}) is {got[at]}, not {want[at]}" for at in wrong]


def moved_by_rounding(function, x):
    """How far `function` moves when `x` is off by two roundings."""
    change = real(abs(function(x * (1 - mp.ldexp(1, -51))) - function(x)))
    return change if math.isfinite(change) else 0


@pytest.mark.parametrize("op", UNARY)
def test_unary(op):
    exact = [mp.mpf(x) for x in POINTS]
    want = np.array([real(UNARY[op](x)) for x in exact])
    slack = np.array([moved_by_rounding(UNARY[op], x) for x in exact]) if op in CONDITIONED else 0
    assert_close(op, POINTS, reference(op, np.array(POINTS)), want, slack)


@pytest.mark.parametrize("op", BINARY)
def test_binary(op):
    pairs = list(itertools.product(PAIRED, PAIRED))
    want = np.array([real(BINARY[op](mp.mpf(x), mp.mpf(y))) for x, y in pairs])
    x, y = np.array(pairs).T
    # A sum of two terms of opposite signs is accurate beside the terms.
    slack = ulp(np.maximum(x, y), "float64") if op == "logaddexp" else 0
    assert_close(op, pairs, reference(op, x, y), want, slack)


def test_swiglu_keeps_a_product_whose_gate_underflows():
    pairs = list(itertools.product([-800.5, -720.5, -37.5, -0.5, 1e-200, 3, 1e200], [-1e300, 1e-100, 3]))
    want = np.array([real(x * sigmoid(mp.mpf(x)) * y) for x, y in pairs])
    assert_close("swiglu", pairs, reference("swiglu", *np.array(pairs).T), want)


@pytest.mark.parametrize(
    ("op", "at_minus_inf", "at_minus_zero", "at_inf"),
    [
        ("elu", -1, -0.0, math.inf),
        ("erfc", 2, 1, 0),
        ("gelu", -0.0, -0.0, math.inf),
        ("gelu_tanh", -0.0, -0.0, math.inf),
        ("hardsigmoid", 0, 0.5, 1),
        ("hardswish", -0.0, -0.0, math.inf),
        ("lgamma", math.inf, math.inf, math.inf),
        ("log_sigmoid", -math.inf, -math.log(2), -0.0),
        ("mish", -0.0, -0.0, math.inf),
        ("sigmoid", 0, 0.5, 1),
        ("silu", -0.0, -0.0, math.inf),
        ("softplus", 0, math.log(2), math.inf),
        ("softsign", -1, -0.0, 1),
    ],
)
def test_limits_signed_zeros_and_nan(op, at_minus_inf, at_minus_zero, at_inf):
    got = reference(op, np.array([-math.inf, -0.0, math.inf, math.nan]))
    want = [at_minus_inf, at_minus_zero, at_inf, math.nan]
    assert [repr(float(each)) for each in got] == [repr(float(each)) for each in want]
