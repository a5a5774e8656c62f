"""The ways in which correct kernels differ, and the arithmetic of each."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from optest.dtypes import DTYPES, is_float, round_to
from tests.corpus.stepwise import STEPWISE, Attr

LANES = 32
PARTS = 5
LOG2_E = 1.4426950408889634


@dataclass(frozen=True)
class Style:
    wide: bool = False
    """Computes in float64. The others use float32 for all dtypes but float64."""
    sums: str = "pairwise"
    fma: bool = False
    one_pass: bool = False
    """Online softmax and Welford's variance."""
    ties: str = "split"
    saved: bool = False
    """A backward starts from the output, as it was stored."""
    device: bool = False
    """Flushes subnormals, saturates casts, loses the sign of zero, and uses exp2 and reciprocals."""
    stepwise: bool = False
    """In a half type, rounds every step and constant to its digits. Sums are kept in float32, and rounded once."""


STYLES = {
    "rounded": Style(wide=True),
    "sequential": Style(sums="sequential", ties="first"),
    "pairwise-fma": Style(fma=True, ties="last"),
    "blocked-online": Style(sums="blocked", one_pass=True),
    "saved-output": Style(ties="first", saved=True),
    "device": Style(sums="blocked", fma=True, ties="last", device=True),
    "stepwise": Style(stepwise=True),
    "split": Style(sums="split"),
}


def padded(values, width, fill=0):
    """The last axis as (blocks, width), filled up with `fill`. There is always a block."""
    length = values.shape[-1]
    blocks = max(1, -(-length // width))
    if length == blocks * width:
        return values.reshape(*values.shape[:-1], blocks, width)
    result = np.full((*values.shape[:-1], blocks * width), fill, values.dtype)
    result[..., :length] = values
    return result.reshape(*values.shape[:-1], blocks, width)


def sequential(values, combine=np.add):
    if values.shape[-1] == 0:
        return np.full(values.shape[:-1], combine.identity, values.dtype)
    if values.shape[-1] ** 2 < values.size / LANES:  # the same steps, and quicker for many short rows
        return reduce(combine, np.moveaxis(values, -1, 0))
    return combine.accumulate(values, axis=-1, dtype=values.dtype)[..., -1]


def pairwise(values, combine=np.add):
    while values.shape[-1] > 2:
        pairs = combine(values[..., :-1:2], values[..., 1::2])
        values = np.concatenate([pairs, values[..., -1:]], axis=-1) if values.shape[-1] % 2 else pairs
    return sequential(values, combine)


def blocked(values, combine=np.add):
    """Each lane strides through the row, and a tree joins the lanes."""
    if values.shape[-1] > LANES:
        values = sequential(padded(values, LANES, combine.identity).swapaxes(-1, -2), combine)
    return pairwise(values, combine)


def split(values, combine=np.add):
    """Uneven parts whose totals arrive in any order. The length seeds both, so that a call can be repeated."""
    random = np.random.default_rng(values.shape[-1])
    parts = np.split(values, np.sort(random.integers(values.shape[-1] + 1, size=PARTS - 1)), axis=-1)
    return sequential(np.stack([pairwise(parts[each], combine) for each in random.permutation(PARTS)], -1), combine)


ORDERS = {"sequential": sequential, "pairwise": pairwise, "blocked": blocked, "split": split}


@dataclass(frozen=True)
class Arithmetic:
    """A style, for one dtype."""

    style: Style
    dtype: str

    def load(self, array):
        if not is_float(array):
            return array
        wide = self.style.wide or array.dtype == np.float64
        return self._step(self._flushed(array.astype(np.float64 if wide else np.float32)))

    @property
    def rounds_steps(self):
        return self.style.stepwise and self.dtype in STEPWISE

    def _step(self, values):
        return STEPWISE[self.dtype].of(values) if self.rounds_steps else values

    def attr(self, value):
        return Attr(value) if self.rounds_steps and isinstance(value, float) else value

    def store(self, values, dtype=None):
        values = np.asarray(values)
        if not is_float(values):
            return values
        if self.style.device:
            values = np.asarray(self._flushed(values) + 0)
        return round_to(values, dtype or self.dtype)

    def _flushed(self, values):
        """Hardware flushes in the arithmetic's type, where float16's subnormals are normal numbers."""
        if not self.style.device:
            return values
        return np.where(np.abs(values) < DTYPES[values.dtype.name].tiny, values * 0, values)

    def output(self, values):
        """The forward's result, as a backward has it."""
        return self.load(self.store(values)) if self.style.saved else values

    def reduce(self, values, combine=np.add):
        return self._step(ORDERS[self.style.sums](np.asarray(values), combine))

    def sum(self, values):
        """Over the last axis, which stays."""
        return self.reduce(values)[..., None]

    def over(self, values, count):
        if self.style.device and count:
            return values * (1 / count)
        return values / self.attr(count)

    def mean(self, values):
        total = ORDERS[self.style.sums](np.asarray(values))[..., None]
        return self._step(self.over(total, values.shape[-1]))

    def exp(self, values):
        return np.exp2(values * LOG2_E) if self.style.device else np.exp(values)

    def multiply_add(self, a, b, c):
        if not (self.style.fma and is_float(np.asarray(a))):
            return a * b + c
        exact = np.longdouble if a.dtype == np.float64 else np.float64
        return (a.astype(exact) * b + c).astype(a.dtype)

    def dot(self, a, b):
        """Over the last axis, which stays. With FMA, chains of up to LANES products are fused."""
        if not self.style.fma or a.shape[-1] == 0:
            return self.sum(np.asarray(a) * np.asarray(b))
        a, b = (padded(each, min(LANES, each.shape[-1])) for each in (a, b))
        total = 0
        for step in range(a.shape[-1]):
            total = self.multiply_add(a[..., step], b[..., step], total)
        return self.sum(total)

    def share(self, wins, tied):
        """The part of a gradient that goes to the first of two candidates."""
        return np.where(tied, {"first": 1, "last": 0, "split": 0.5}[self.style.ties], wins).astype(np.float32)
