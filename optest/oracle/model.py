"""The error model: how far rounding may take an element of an output, or of a gradient.

    budget = 4 ulp                            roundings of the result
           + (8 r + s) * spread               roundings of the inputs, and of partial sums that cancel
           + 4 r * formula + r * floor        roundings of intermediate values
           + s * |value|                      the roundings of a long sum

r is one rounding in the kernel's compute format, and s the relative error of a sum in its accumulator. `spread` and
`formula` are measured on the reference: how far the element moves for each unit of relative change in the inputs, and
in the intermediate values.
"""

from dataclasses import dataclass
from functools import cache
from math import sqrt

import numpy as np

from optest.dtypes import DTYPES, TF32, UNDECLARED, Array, DType, Precision, is_float

RESULT_ULPS = 4
"""Published limits for elementary functions are 2 to 5 ulp."""
INPUT_ROUNDINGS = 8
FORMULA_ROUNDINGS = 4
_FLOOR_ROUNDINGS = 2
_RANDOM_WALK, _HALF_RANDOM_WALK = 4, 1
"""A sum of n terms is allowed this many times sqrt(n) ulps of the accumulator.

Correct rounding needs the second, for five deviations. The first leaves room for tensor cores, which cut sums off.
"""
_SCREEN_ROUNDINGS = 32

_SINGLE, _COARSEST_ARITHMETIC = DTYPES["float32"], DTYPES["bfloat16"]

Amount = Array | float


@dataclass(frozen=True)
class ErrorModel:
    storage: DType
    compute: DType
    accumulator: DType

    @classmethod
    @cache
    def of(cls, dtype: str, under_test: str, precision: Precision = UNDECLARED) -> "ErrorModel":
        """For a result of this dtype, in a case of the dtype `under_test`.

        A result that is wider than its inputs cannot be asked for more precision than they were computed in. Nothing
        is computed in a format of eight bits or fewer.
        """
        formats = [DTYPES[name] for name in (dtype, under_test) if is_float(name)]
        usable = [each for each in formats if each.eps <= _COARSEST_ARITHMETIC.eps]
        usual = max(usable, key=lambda each: each.eps, default=_SINGLE).name
        return cls(DTYPES[dtype], precision.compute_for(usual), precision.accumulator_for(usual))

    @property
    def half(self) -> bool:
        """A half type's functions are computed in float32 and rounded correctly. Wider ones are off by whole ulps."""
        return self.compute.eps > _SINGLE.eps and self.compute != TF32

    @property
    def rounding(self) -> float:
        return self.compute.eps / 2 if self.half else self.compute.eps

    @property
    def rounded_once(self) -> bool:
        """The result is computed in a finer format than it is stored in."""
        return self.storage.eps > self.compute.eps

    @property
    def screen(self) -> float:
        """The share of an array's typical value within which a searched case passes with no budget measured.

        Measuring one takes dozens of evaluations of the reference, which the search spends on more cases instead.
        """
        return _SCREEN_ROUNDINGS * min(self.accumulator.eps, self.compute.eps, _SINGLE.eps)

    def summing(self, terms: float = 1.0, alike: float = 0.0) -> float:
        """The relative error of adding up `terms` values, of whose roundings the share `alike` go the same way.

        Each addition is off by at most half an ulp of the sum so far, which is half the total on average.
        """
        if terms <= 1:
            return _RANDOM_WALK * min(self.accumulator.eps, _SINGLE.eps)
        walk = _HALF_RANDOM_WALK if self.accumulator.eps > TF32.eps / 2 else _RANDOM_WALK
        return self.accumulator.eps * max(walk * sqrt(terms), alike * terms / 4)

    @property
    def attr_share(self) -> float:
        """Attrs are held in float32 or wider, so rounding them counts for this share of a rounding."""
        return min(1.0, min(self.accumulator.eps, _SINGLE.eps) / self.rounding)

    @property
    def range(self) -> DType:
        """The format whose range intermediate values have, unless a narrower one is declared."""
        return self.accumulator if self.accumulator.eps < _SINGLE.eps else _SINGLE

    @property
    def declared_range(self) -> DType | None:
        """A format of less range that the kernel says it uses. Computing in the dtype itself is about digits alone."""
        formats = [self.accumulator, *[self.compute] * (self.compute != self.storage)]
        return min((each for each in formats if each.max < self.range.max / 2), key=lambda x: x.max, default=None)

    @property
    def may_flush(self) -> bool:
        """Hardware flushes the subnormals of these formats. Those of float16 and float8 are everyday values."""
        return self.storage.tiny <= _SINGLE.tiny

    def least(self, want: Array) -> Array:
        """The roundings of the result itself, which need nothing measured."""
        return np.asarray(RESULT_ULPS * self.compute.ulp(want))

    def storing(self, want: Array) -> Amount:
        """What `least` leaves out: the last rounding of a value that was computed in a finer format."""
        return self.storage.ulp(want) / 2 if self.rounded_once else 0.0

    def propagated(
        self, want: Amount = 0.0, spread: Amount = 0.0, formula: Amount = 0.0, floor: Amount = 0.0, summing: float = 0.0
    ) -> Array:
        """The rest of the budget."""
        floor_roundings = 1 if self.half else _FLOOR_ROUNDINGS
        roundings = INPUT_ROUNDINGS * spread + FORMULA_ROUNDINGS * formula + floor_roundings * floor
        return np.asarray(self.rounding * roundings + summing * (np.abs(want) + spread))
