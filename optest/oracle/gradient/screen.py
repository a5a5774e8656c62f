"""A look at a whole gradient, for the price of one or two evaluations of the reference.

It confirms the reference's own gradient. Where the reference has none, it is the first look at a searched case.

With v a small random move of the input x, w the cotangent and g the kernel's gradient:

    residual = g . v - w . (f(x + v) - f(x))

A residual that rounding explains settles the whole array. Any other goes on to the element-by-element judge, so the
screen never fails a kernel.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from optest.dtypes import Array, typical_size
from optest.oracle.budget import share
from optest.oracle.gradient.differences import REFERENCE_NOISE
from optest.oracle.gradient.objective import Objective
from optest.oracle.model import ErrorModel
from optest.oracle.verdict import Verdict
from optest.reference.protocol import signed_noise

_STEP = 2.0**-23
_TRUNCATION = 16 * _STEP
# Correct rounding leaves errors of at most 0.29 eps, root mean square. This is about four such deviations.
_ROUNDINGS = 1.0
_DEVIATIONS = 4
# Past this share of the gradient's own size, the noise and the kinks leave the residual saying too little.
_MOST_BLUR = 0.02
# Then, or where some outputs are undefined, a case of up to this many elements goes on to the judge.
# A larger one is undecided.
_MOST_MEASURED = 50_000
# Two slopes of an elementwise op that are this far apart are those of a jump, and not of a kink.
_JUMP = 1e4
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
        typical = typical_size(x) or 1.0
        moves = signed_noise(rng, (1 << _HASH_BITS,)) * _STEP
        hashes = np.add(x, 0, dtype=np.float32).view(np.uint32)
        hashes *= _GOLDEN
        hashes >>= np.uint32(32 - _HASH_BITS)
        if not self.objective.case.elementwise:
            return np.asarray((moves * typical).take(hashes))
        # Many elementwise ops have a pole or a kink at zero, so a small element moves in proportion.
        scales = np.fmin(np.abs(x), typical)
        scales[scales == 0] = typical
        return np.asarray(np.multiply(scales, moves.take(hashes), out=scales))

    def _change(self, towards: np.ufunc) -> Array:
        objective = self.objective
        moved = towards(self._x, self._move).reshape(objective.case.arrays[self.position].shape)
        change = objective.at(objective.scope({self.position: moved})) - objective.value
        if not objective.ordinary:
            change[objective.unusable] = 0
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
        return _DEVIATIONS * REFERENCE_NOISE * _length(self._weighted)

    @property
    def _weighted(self) -> Array:
        objective = self.objective
        return np.asarray(np.where(objective.unusable, 0, objective.value) * objective.weights)

    def _each_element(self, terms: Array, model: ErrorModel, skipped: Array | None) -> float | None:
        """Each output depends on one element, so the same evaluations give a residual for each."""
        change, eps = self._change(np.add), max(model.compute.eps, model.storage.eps)
        size = np.abs(change)
        allowed = _TRUNCATION * (size + typical_size(size)) + eps * size
        allowed += _DEVIATIONS * REFERENCE_NOISE * np.abs(self._weighted)
        allowed += _spacing(model) * np.abs(self._move)
        residual = np.abs(terms - change)
        if skipped is not None:
            residual[skipped] = allowed[skipped] = 0
        if (left := np.flatnonzero(~(residual <= allowed))).size:
            # At a kink, any slope between those of its two sides is valid. At a jump, only the other side has one.
            up, down = change[left], -self._change(np.subtract)[left]
            jumps = np.abs(up - down) > _JUMP * np.abs(self._move[left])
            up, down = (np.where(jumps, np.where(abs(up) < abs(down), up, down), side) for side in (up, down))
            residual[left] = np.abs(terms[left] - np.clip(terms[left], np.minimum(up, down), np.maximum(up, down)))
            allowed[left] = eps * np.abs(terms[left]) + _TRUNCATION * np.abs(self._move[left])
        return float(share(residual, allowed).max()) if (residual <= allowed).all() else None

    def confirms(self, gradient: Array, skipped: Array | None) -> bool:
        """Whether a float64 gradient may be the reference's, apart from the `skipped` elements."""
        gradient = gradient if skipped is None else np.where(skipped, 0, gradient)
        return self._explain(gradient, ErrorModel.of("float64", "float64"), skipped) is not None

    def verdict(self, got: Array, model: ErrorModel) -> Verdict | None:
        """None if the screen cannot explain this gradient."""
        objective = self.objective
        if not objective.value.size:
            return None if got.any() else Verdict(checked=got.size)
        found = Verdict(undecided=got.size) if objective.unusable.any() else self._explain(got, model, None)
        return None if found and found.undecided and max(got.size, objective.value.size) <= _MOST_MEASURED else found

    def _explain(self, got: Array, model: ErrorModel, skipped: Array | None) -> Verdict | None:
        objective, terms = self.objective, got * self._move
        if objective.case.elementwise and objective.shapes == [objective.case.arrays[self.position].shape]:
            used = self._each_element(terms, model, skipped)
            return None if used is None else Verdict(None, used, checked=got.size)
        slope, (change, scale) = float(terms.sum()), self._forward
        rounding = _ROUNDINGS * max(model.compute.eps, model.storage.eps) * _length(terms)
        rounding += max(model.screen, _TRUNCATION) * scale
        blur = self._noise + _spacing(model) * _length(self._move) * bool(scale)
        if abs(slope - change) > rounding + blur:
            change, kinks = self._central
            blur += kinks
        if not abs(slope - change) <= rounding + blur:
            return None
        if blur > _MOST_BLUR * scale > 0:
            return Verdict(undecided=got.size)
        used = abs(slope - change) / (rounding + blur) if slope != change else 0.0
        return Verdict(None, used, checked=got.size, projected=got.size)


def _spacing(model: ErrorModel) -> float:
    """Between subnormal numbers."""
    return model.storage.tiny * model.storage.eps
