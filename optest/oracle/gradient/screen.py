"""A first look at the gradient of a searched case, for the price of one or two evaluations of the reference.

With v a small random move of the input x, w the cotangent and g the kernel's gradient:

    residual = g . v - w . (f(x + v) - f(x))

A residual that rounding explains settles the whole array. Any other goes on to the element-by-element judge, so the
screen never fails a kernel.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from optest.dtypes import DTYPES, Array
from optest.oracle.budget import screen_eps
from optest.oracle.gradient.differences import REFERENCE_NOISE
from optest.oracle.gradient.objective import Objective
from optest.reference.protocol import signed_noise

_STEP = 2.0**-23
_TRUNCATION = 16 * _STEP
# Correct rounding leaves errors of at most 0.29 eps, root mean square. This is about four such deviations.
_ROUNDINGS = 1.0
_DEVIATIONS = 4
# Past this share of the gradient's own size, the noise and the kinks leave the residual saying too little.
_MOST_BLUR = 0.02
_GOLDEN, _HASH_BITS = np.uint32(0x9E3779B1), 11


def _length(vector: Array) -> float:
    return float(np.sqrt(vector @ vector))


@dataclass
class Screen:
    """For one input of one case. What it measures is kept, for the next backend."""

    objective: Objective
    position: int

    @cached_property
    def _x(self) -> Array:
        return self.objective.case.wide_arrays[self.position].reshape(-1)

    @cached_property
    def _move(self) -> Array:
        """Equal values move alike. Ties then stay ties, and every valid subgradient gives the same slope."""
        x, rng = self._x, self.objective.case.rng("screen")
        sizes = np.abs(x[:: 1 + x.size // 256])
        sizes = np.sort(sizes[np.isfinite(sizes) & (sizes > 0)])
        moves = signed_noise(rng, (1 << _HASH_BITS,)) * _STEP * (sizes[sizes.size // 2] if sizes.size else 1.0)
        hashes = np.add(x, 0, dtype=np.float32).view(np.uint32)
        hashes *= _GOLDEN
        hashes >>= np.uint32(32 - _HASH_BITS)
        return np.asarray(moves.take(hashes))

    def _change(self, towards: np.ufunc) -> Array:
        objective = self.objective
        moved = towards(self._x, self._move).reshape(objective.case.arrays[self.position].shape)
        change = objective.at(objective.scope({self.position: moved})) - objective.value
        return np.asarray(np.multiply(change, objective.weights, out=change))

    @cached_property
    def _forward(self) -> tuple[float, float]:
        """The change along the move, and the size of its terms."""
        change = self._change(np.add)
        return float(change.sum()), _length(change)

    @cached_property
    def _central(self) -> tuple[float, float]:
        """The central difference, and how far the kinks that the move crosses may take a valid slope from it."""
        up, down = self._change(np.add), self._change(np.subtract)
        return float((up - down).sum()) / 2, _DEVIATIONS * _length(up + down) / 2

    @cached_property
    def _noise(self) -> float:
        return _DEVIATIONS * REFERENCE_NOISE * _length(self.objective.value * self.objective.weights)

    @cached_property
    def _has_unusable_outputs(self) -> bool:
        return bool(self.objective.unusable.any())

    def share_used(self, got: Array, dtype: str) -> float | None:
        """The residual as a share of what rounding explains, or None if the screen cannot settle this gradient."""
        if self._has_unusable_outputs:
            return None
        terms = got * self._move
        slope, size = float(terms.sum()), _length(terms)
        change, scale = self._forward
        rounding = (
            _ROUNDINGS * DTYPES[dtype].eps * size + max(screen_eps(self.objective.case, dtype), _TRUNCATION) * scale
        )
        blur = self._noise
        if abs(slope - change) > rounding + blur:
            change, kinks = self._central
            blur += kinks
        if not abs(slope - change) <= rounding + blur or blur > _MOST_BLUR * scale > 0:
            return None
        return abs(slope - change) / (rounding + blur) if slope != change else 0.0
