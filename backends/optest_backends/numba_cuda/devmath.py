"""Math for device code. Each function takes float32 or float64, all arguments alike, and returns the same.

Compiled, they are CUDA's own. The simulator gets NumPy's, which return NaN and infinity where Python's `math` raises.
"""

import math
from typing import Any

import numpy as np

from optest_backends.numba_cuda.runtime import device, libdevice


def _lgamma(x: Any) -> Any:
    try:
        return type(x)(math.lgamma(x))
    except (ValueError, OverflowError):  # A pole, or too large.
        return type(x)(math.inf)


acos = libdevice("acos", np.arccos)
acosh = libdevice("acosh", np.arccosh)
asin = libdevice("asin", np.arcsin)
asinh = libdevice("asinh", np.arcsinh)
atan = libdevice("atan", np.arctan)
atan2 = libdevice("atan2", np.arctan2)
atanh = libdevice("atanh", np.arctanh)
ceil = libdevice("ceil", np.ceil)
copysign = libdevice("copysign", np.copysign)
cos = libdevice("cos", np.cos)
cosh = libdevice("cosh", np.cosh)
erf = libdevice("erf", lambda x: type(x)(math.erf(x)))
erfc = libdevice("erfc", lambda x: type(x)(math.erfc(x)))
exp = libdevice("exp", np.exp)
exp2 = libdevice("exp2", np.exp2)
expm1 = libdevice("expm1", np.expm1)
fabs = libdevice("fabs", abs)
floor = libdevice("floor", np.floor)
fmod = libdevice("fmod", np.fmod)
hypot = libdevice("hypot", np.hypot)
lgamma = libdevice("lgamma", _lgamma)
log = libdevice("log", np.log)
log10 = libdevice("log10", np.log10)
log1p = libdevice("log1p", np.log1p)
log2 = libdevice("log2", np.log2)
nextafter = libdevice("nextafter", np.nextafter)
power = libdevice("pow", lambda x, y: type(x)(np.float_power(x, y)))  # np.power(-inf, 0.5) can be NaN.
rint = libdevice("rint", np.rint)
rsqrt = libdevice("rsqrt", lambda x: 1 / np.sqrt(x))
sin = libdevice("sin", np.sin)
sinh = libdevice("sinh", np.sinh)
sqrt = libdevice("sqrt", np.sqrt)
tan = libdevice("tan", np.tan)
tanh = libdevice("tanh", np.tanh)
trunc = libdevice("trunc", np.trunc)

INF = math.inf
NAN = math.nan


@device
def like(x: Any, value: Any) -> Any:
    """`value` in the type of `x`. Compiled, a bare literal or an index would turn float32 arithmetic into float64."""
    return type(x)(value)


@device
def isnan(x: Any) -> Any:
    return x != x


@device
def isinf(x: Any) -> Any:
    return fabs(x) == type(x)(INF)


@device
def isfinite(x: Any) -> Any:
    return fabs(x) < type(x)(INF)


@device
def identity(x: Any) -> Any:
    return x


@device
def add(x: Any, y: Any) -> Any:
    return x + y


@device
def multiply(x: Any, y: Any) -> Any:
    return x * y


@device
def maximum(x: Any, y: Any) -> Any:
    """For integers too. It keeps NaN, which the device's own `max` drops."""
    return x if x > y or x != x else y


@device
def minimum(x: Any, y: Any) -> Any:
    return x if x < y or x != x else y


@device
def sigmoid(x: Any) -> Any:
    one = like(x, 1)
    small = exp(-fabs(x))
    return (small if x < like(x, 0) else one) / (one + small)


@device
def softplus(x: Any) -> Any:
    return maximum(x, like(x, 0)) + log1p(exp(-fabs(x)))


@device
def logaddexp(x: Any, y: Any) -> Any:
    gap = like(x, 0) if x == y else fabs(x - y)  # Equal infinities have no difference.
    return maximum(x, y) + log1p(exp(-gap))


@device
def sign(x: Any) -> Any:
    """For integers too. Zeros and NaN are their own sign."""
    return like(x, 1) if x > 0 else like(x, -1) if x < 0 else x


@device
def exp_below(x: Any, peak: Any) -> Any:
    """exp(x - peak), which is 1 where they are equal, infinities too."""
    return like(x, 1) if x == peak else exp(x - peak)
