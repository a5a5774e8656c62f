"""The dtypes that optest knows, and correct rounding into them."""

from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]

FLOATS = ("float16", "bfloat16", "float32", "float64")
INTEGERS = ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
NAMES = (*FLOATS, *INTEGERS, "bool")

_ALIASES = {
    **dict.fromkeys(("fp16", "f16", "half"), "float16"),
    "bf16": "bfloat16",
    **dict.fromkeys(("fp32", "f32", "single"), "float32"),
    **dict.fromkeys(("fp64", "f64", "double"), "float64"),
    **{name[0] + name.lstrip("uint"): name for name in INTEGERS},
    "long": "int64",
    "boolean": "bool",
}


@dataclass(frozen=True)
class FloatFormat:
    eps: float
    max: float
    tiny: float
    """The smallest normal number."""
    accumulator: str
    """The dtype in which a kernel is expected to keep its sums."""


def _format(name: str) -> FloatFormat:
    finfo: Any = ml_dtypes.finfo  # untyped in some releases
    info = finfo(np.dtype(name))
    accumulator = "float64" if name == "float64" else "float32"
    return FloatFormat(float(info.eps), float(info.max), float(info.tiny), accumulator)


FORMATS = {name: _format(name) for name in FLOATS}
_NAME_OF = {np.dtype(name): name for name in NAMES}


def canonical(spelling: str) -> str | None:
    """The name of the dtype that a person means by `spelling`, if there is one."""
    name = spelling.strip().lower()
    return name if name in NAMES else _ALIASES.get(name)


def name_of(array: Array) -> str:
    # `dtype.name` is built anew on each use, which shows when the cases are small.
    return _NAME_OF.get(array.dtype) or str(array.dtype)


def is_float(array: Array) -> bool:
    return name_of(array) in FORMATS


def widen(array: Array) -> Array:
    """Floats as float64; integers and bool as they are."""
    return array.astype(np.float64, copy=False) if is_float(array) else array


def floats_as(arrays: list[Array], dtype: DTypeLike) -> list[Array]:
    """For running a reference in another precision. Integers and bool stay as they are."""
    return [array.astype(dtype) if is_float(array) else array for array in arrays]


def round_to(values: Array, dtype: str) -> Array:
    """`values` in `dtype`, rounded once to the nearest."""
    with np.errstate(all="ignore"):
        if dtype != "bfloat16" or values.dtype != np.float64:
            return values.astype(dtype, copy=False)
        # ml_dtypes rounds twice, through float32. Rounding that first step to odd makes the pair exact.
        single = values.astype(np.float32)
        bits = single.view(np.uint32) - (np.abs(single) > np.abs(values)).astype(np.uint32)
        return np.asarray(bits | (single != values)).view(np.float32).astype(dtype)


def ulp(values: Array, dtype: str) -> Array:
    """The spacing of `dtype` at each float64 value."""
    form = FORMATS[dtype]
    magnitude = np.asarray(np.fmin(np.fmax(np.abs(values), form.tiny), form.max))
    power_of_two = np.asarray(magnitude.view(np.uint64) & np.uint64(0x7FF << 52)).view(np.float64)
    return np.asarray(power_of_two * form.eps)
