"""The dtypes that optest knows, correct rounding into them, and the precision in which a kernel works."""

from dataclasses import dataclass
from typing import Any, Literal

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]

FLOATS = ("float16", "bfloat16", "float32", "float64")
INTEGERS = ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
NARROW_FLOATS = (
    "float8_e4m3fn",
    "float8_e5m2",
    "float8_e4m3fnuz",
    "float8_e5m2fnuz",
    "float8_e8m0fnu",
    "float4_e2m1fn",
)
NARROW_INTEGERS = ("int4", "uint4")
NARROW = (*NARROW_FLOATS, *NARROW_INTEGERS)
"""Formats for storage, from ml_dtypes. Each element takes one byte."""
NAMES = (*FLOATS, *INTEGERS, "bool", *NARROW)

_ALIASES = {
    **dict.fromkeys(("fp16", "f16", "half"), "float16"),
    "bf16": "bfloat16",
    **dict.fromkeys(("fp32", "f32", "single"), "float32"),
    **dict.fromkeys(("fp64", "f64", "double"), "float64"),
    **{name[0] + name.lstrip("uint"): name for name in INTEGERS},
    **{name.partition("_")[2]: name for name in NARROW_FLOATS},
    "long": "int64",
    "boolean": "bool",
}


@dataclass(frozen=True)
class DType:
    name: str
    kind: Literal["float", "int", "bool"]
    min: float
    max: float
    """The lowest and the largest finite value. They are exact Python integers unless the kind is float."""
    eps: float = 0.0
    """The distance from 1 to the next value, in a float."""
    tiny: float = 0.0
    """The smallest normal number, in a float."""
    overflow: Literal["inf", "nan", "saturate", "wrap"] = "inf"
    """What a value past the largest becomes. Only a format that overflows to infinity has an infinity."""

    @property
    def has_nan(self) -> bool:
        return self.overflow in ("inf", "nan")

    def round(self, values: Array) -> Array:
        """`values` in this dtype. A float is rounded once, to the nearest, and then overflows as `overflow` says."""
        if name_of(values) == self.name:
            return values
        with np.errstate(all="ignore"):
            if self.name in NARROW_FLOATS:
                return self._round_narrow(values.astype(np.float64))
            if self.name in NARROW_INTEGERS:
                return values.astype(np.int64).astype(self.name)
            if self.name != "bfloat16" or values.dtype != np.float64:
                return values.astype(self.name, copy=False)
            # ml_dtypes rounds twice, through float32. That is wrong only where the first step lands on a tie.
            single = values.astype(np.float32, order="C")
            flat = single.reshape(-1)
            if (ties := np.flatnonzero(flat.view(np.uint32) & 0xFFFF == 0x8000)).size:
                exact, tie = values.flat[ties], flat[ties]
                flat[ties] = np.nextafter(tie, np.select([exact > tie, exact < tie], [tie + np.inf, tie - np.inf], tie))
            return single.astype(self.name)

    def _round_narrow(self, wide: Array) -> Array:
        """ml_dtypes goes through float32, so it is given only values that need no more rounding."""
        step = self.ulp(wide)
        rounded = np.rint(wide / step) * step
        if self.min < 0:
            return np.asarray(rounded).astype(self.name)
        # e8m0 is an exponent alone, with no sign and no zero. ml_dtypes misrounds its smallest value.
        exponent = np.frexp(np.maximum(rounded, self.min))[1] - np.frexp(self.min)[1]
        return np.where((wide > 0) & (rounded <= self.max), exponent, 0xFF).astype(np.uint8).view(self.name)

    def saturate(self, values: Array) -> Array:
        """`values` in this float dtype, with those outside its range at the nearer end of it."""
        return self.round(np.asarray(np.clip(values.astype(np.float64), self.min, self.max)))

    def ulp(self, values: Array) -> Array:
        """The spacing of this float dtype at each float64 value."""
        magnitude = np.asarray(np.fmin(np.fmax(np.abs(values), self.tiny), self.max))
        power_of_two = np.asarray(magnitude.view(np.uint64) & np.uint64(0x7FF << 52)).view(np.float64)
        return np.asarray(power_of_two * self.eps)

    @property
    def overflow_margin(self) -> float:
        """How far past `max` a value must lie to overflow: half a step in a float."""
        return float(self.ulp(np.array(self.max))) / 2 if self.kind == "float" else 0.0


def _float(name: str) -> DType:
    finfo: Any = ml_dtypes.finfo  # untyped in some releases
    info = finfo(np.dtype(name))
    with np.errstate(all="ignore"):
        past = np.array(np.inf).astype(name).astype(np.float64)
    overflow: Literal["inf", "nan", "saturate"] = "inf" if np.isinf(past) else "nan" if np.isnan(past) else "saturate"
    return DType(name, "float", float(info.min), float(info.max), float(info.eps), float(info.tiny), overflow)


def _integer(name: str) -> DType:
    iinfo: Any = ml_dtypes.iinfo
    info = iinfo(np.dtype(name))
    return DType(name, "int", int(info.min), int(info.max), overflow="wrap")


DTYPES = {
    **{name: _float(name) for name in (*FLOATS, *NARROW_FLOATS)},
    **{name: _integer(name) for name in (*INTEGERS, *NARROW_INTEGERS)},
    "bool": DType("bool", "bool", 0, 1, overflow="saturate"),
}
TF32 = DType("tf32", "float", DTYPES["float32"].min, DTYPES["float32"].max, 2.0**-10, DTYPES["float32"].tiny)
"""Tensor cores' format for float32 operands. No array has it, so it is only ever part of a Precision."""
_NAME_OF = {np.dtype(name): name for name in NAMES}
_FLOATS = frozenset(key for name, each in DTYPES.items() if each.kind == "float" for key in (name, np.dtype(name)))
_WIDER = {np.dtype(name): "float64" for name in (*FLOATS, *NARROW_FLOATS)}
_WIDER |= {np.dtype("int4"): "int8", np.dtype("uint4"): "uint8"}


@dataclass(frozen=True)
class Precision:
    """The formats in which a kernel works. One that is left out follows from the dtype of the values."""

    compute: DType | None = None
    accumulate: DType | None = None

    def compute_for(self, dtype: str) -> DType:
        """The format to which operands and intermediate values may be rounded."""
        return self.compute or DTYPES[dtype]

    def accumulator_for(self, dtype: str) -> DType:
        """The format in which sums are kept: by default float32, or float64 for what float32 cannot hold."""
        return self.accumulate or DTYPES["float32" if is_float(dtype) and dtype != "float64" else "float64"]

    def __str__(self) -> str:
        stated = {"compute": self.compute, "accumulate": self.accumulate}
        return ", ".join(f"{role} in {form.name}" for role, form in stated.items() if form)


UNDECLARED = Precision()


def canonical(spelling: str) -> str | None:
    """The name of the dtype that a person means by `spelling`, if there is one."""
    name = spelling.strip().lower()
    return name if name in NAMES else _ALIASES.get(name)


def name_of(array: Array) -> str:
    # `dtype.name` is built anew on each use, which shows when the cases are small.
    return _NAME_OF.get(array.dtype) or str(array.dtype)


def is_float(what: Array | str) -> bool:
    """Whether an array, or the dtype of this name, holds floats that optest knows."""
    return (what if isinstance(what, str) else what.dtype) in _FLOATS


def widen(array: Array) -> Array:
    """As a reference sees it: floats as float64, 4-bit integers as 8-bit ones, other integers and bool as they are."""
    wider = _WIDER.get(array.dtype)
    return array.astype(wider, copy=False) if wider else array


def widened(dtype: str) -> str:
    """The dtype that `widen` gives."""
    return _WIDER.get(np.dtype(dtype), dtype)


def floats_as(arrays: list[Array], dtype: DTypeLike) -> list[Array]:
    """For running a reference in another precision. Integers and bool stay as they are."""
    return [array.astype(dtype) if is_float(array) else array for array in arrays]


def round_to(values: Array, dtype: str) -> Array:
    return DTYPES[dtype].round(values) if dtype in DTYPES else values.astype(dtype, copy=False)


def ulp(values: Array, dtype: str) -> Array:
    return DTYPES[dtype].ulp(values)


def typical_size(values: Array) -> float:
    """The median size of the values that are finite and not zero, from a sample. It is 0 if there are none."""
    flat = values.reshape(-1)
    sizes = np.abs(flat[:: 1 + flat.size // 256 * 2].astype(np.float64))
    sizes = np.sort(sizes[np.isfinite(sizes) & (sizes > 0)])
    return float(sizes[sizes.size // 2]) if sizes.size else 0.0
