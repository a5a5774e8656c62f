"""The random numbers from which a pattern makes one input."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from math import prod

import numpy as np

from optest.dtypes import DTYPES, Array

# A prime, so that no tile, row or wrapped index is a whole number of periods.
_POOL_LENGTH = 1_000_003


@cache
def _pool() -> Array:
    return np.tile(np.random.Generator(np.random.SFC64(0)).standard_normal(_POOL_LENGTH, np.float32), 2)


@dataclass(frozen=True)
class Draw:
    """What a pattern is asked to fill."""

    rng: np.random.Generator
    shape: tuple[int, ...]
    dtype: str
    axis: int = -1
    """The axis that the op works along."""
    place: tuple[int, int] = (0, 1)
    """This input's number among those that take the pattern, and their count."""
    landmarks: tuple[float, ...] = ()
    """Numbers from the attrs, where an op is likely to change its behaviour."""
    pooled: bool = False
    """Normal values are a run from a fixed pool. Drawing them would take longer than most references do."""
    apart: tuple[int, ...] = ()
    """The axes whose entries the op treats each on its own."""

    def normal(self) -> Array:
        if DTYPES[self.dtype].min > 0:
            return np.asarray(np.abs(self.rng.standard_normal(self.shape)))
        if not self.pooled or self.dtype == "float64":
            return self.rng.standard_normal(self.shape)
        start, count = int(self.rng.integers(_POOL_LENGTH)), prod(self.shape)
        run = _pool()[start : start + min(count, _POOL_LENGTH)]
        return np.resize(run, self.shape) if count > _POOL_LENGTH else run.reshape(self.shape).copy()

    def uniform(self, low: float, high: float) -> Array:
        return self.rng.uniform(low, high, self.shape)

    def integers(self, low: int, high: int) -> Array:
        return self.rng.integers(low, high, self.shape, endpoint=True)

    def signs(self) -> Array:
        return np.asarray(2 * self.integers(0, 1) - 1)

    def chance(self, share: float) -> Array:
        """A random mask, with at least one element set."""
        mask = np.asarray(self.rng.random(self.shape) < share)
        if mask.size:
            mask.flat[self.rng.integers(mask.size)] = True
        return mask

    def rows(self, values: Array) -> Array:
        """A view of `values` with the working axis last."""
        return np.moveaxis(np.atleast_1d(values), self.axis, -1)


Pattern = Callable[[Draw], Array]
