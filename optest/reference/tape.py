"""The record of a NumPy computation, from which its gradient is worked out backwards.

Each float that the computation makes has a place in one long vector of gradients. An array carries the places of its
elements, and a function that only moves values is applied to the places too. So only arithmetic needs a rule.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import frexp, prod
from typing import Any

import numpy as np

from optest.dtypes import Array
from optest.reference.protocol import Noise, signed_noise

CONSTANT = 0
"""The place of every value that depends on no input."""
# The tape keeps each intermediate value and its gradient, so this is 1 GiB.
_MOST_ELEMENTS = 1 << 26
_RESIDUE, _CANCELLED, _SAMPLE = 2.0**-32, 2.0**-20, 512

Places = int | Array
"""Those of an array's elements; or the first, where they follow one another in C order."""
Pull = Callable[..., Sequence[Any]]
"""From the gradient of a step's result and the values that it saved, to the gradient of each operand."""


class Untraceable(Exception):
    """The computation does something for which there is no rule."""


def scales_exactly(factor: Any) -> bool:
    """Whether `factor` is one number, by which any float is multiplied without rounding."""
    return np.ndim(factor) == 0 and abs(frexp(factor)[0]) in (0, 0.5)


@dataclass
class _Step:
    start: int
    shape: tuple[int, ...]
    pull: Pull
    saved: list[Any]
    places: list[Places | None]
    shapes: list[tuple[int, ...]]


@dataclass
class Tape:
    noise: Noise | None = None
    tiny: float = 0.0
    """Factors under this are subnormal in the kernel."""
    constants: list[float] = field(default_factory=list)
    size: int = CONSTANT + 1
    written_to: bool = False
    _steps: list[_Step] = field(default_factory=list)
    row_terms: Array | None = None
    """For the product that the backward has last been through: the size of each row's terms in cotangent * result."""
    _centred: dict[int, tuple[tuple[int, ...], Array]] = field(default_factory=dict)
    _errors_of_powers: dict[int, Array] = field(default_factory=dict)
    _copied: int = 0
    _largest_gradient: float = 0.0

    def reserve(self, count: int) -> int:
        self.size += count
        if self.size > _MOST_ELEMENTS:
            raise Untraceable("it is too large")
        return self.size - count

    def record(
        self, result: Array, operands: Sequence[tuple[Places | None, tuple[int, ...]]], pull: Pull, saved: Sequence[Any]
    ) -> int:
        """Gives the first place of `result`. An operand is its places, if it has any, and its shape."""
        places, shapes = zip(*operands, strict=True)
        self._steps.append(
            _Step(self.reserve(result.size), result.shape, pull, list(saved), list(places), list(shapes))
        )
        return self._steps[-1].start

    def before_a_write(self) -> None:
        """Steps keep views of their operands, which an assignment may be about to change."""
        for step in self._steps[self._copied :]:
            for kept in (step.saved, step.places):
                kept[:] = [each.copy() if isinstance(each, np.ndarray) else each for each in kept]
        self._copied, self.written_to = len(self._steps), True

    def rounded(self, values: Any) -> Any:
        if self.noise is None:
            return values
        return values * (1 + self.noise.step * signed_noise(self.noise.rng, np.shape(values)))

    def factors(self, *values: Any) -> Sequence[Any]:
        return values if self.noise is None else [self.noise.on_a_factor(each, self.tiny) for each in values]

    def without_residue(self, gradient: Array) -> Array:
        """For a maximum that only shifts its row, as in a softmax: its gradient is nothing but noise.

        Kernels leave that gradient out. Passing it on would undo the noise on the largest element's own.
        """
        # A row that is all masked has a NaN here.
        residue = self.noise and not (np.abs(gradient) > _RESIDUE * self._largest_gradient).any()
        return np.zeros_like(gradient) if residue else gradient

    def centres(self, start: int, shape: tuple[int, ...], mean_shape: tuple[int, ...]) -> None:
        """Notes that the values from `start` on have had their mean subtracted."""
        self._centred[start] = shape, np.zeros(mean_shape)

    def saves_shares(self, places: Places, shares: Array, total: Any) -> None:
        """A softmax's backward multiplies by the shares as they were stored, and not by the powers at `places`."""
        (stored,) = self.factors(shares)
        if stored is not shares and isinstance(places, int):
            self._errors_of_powers[places] = np.nan_to_num((stored - shares) * total)

    def _cancelled(self, part: Array, shape: tuple[int, ...]) -> Array:
        total, size = self._fitted(part, shape), self._fitted(np.abs(part), shape)
        return np.where(np.abs(total) <= _CANCELLED * size, total, 0)

    def _to_the_mean(self, start: int, part: Array) -> Array:
        """The same for a mean: it gets nothing from a use of the centred values that cancels, as a variance does."""
        left_out = self._centred[start][1]
        kept = self._fitted(part, left_out.shape) + left_out
        return np.where(self._cancelled(part, left_out.shape), 0, kept)

    def gradients(self, seeds: Sequence[tuple[Places, Array]]) -> Array:
        """The gradient at each place, given those at the results."""
        total = np.zeros(self.size)
        for seed in seeds:
            _add(total, *seed)
        while self._steps:
            step = self._steps.pop()
            own = total[step.start : step.start + prod(step.shape)].reshape(step.shape)
            if self.noise:
                sample = np.abs(own.reshape(-1)[:: 1 + own.size // _SAMPLE * 2])
                self._largest_gradient = sample.max(where=sample < np.inf, initial=self._largest_gradient)
            parts = list(step.pull(own, *step.saved))
            if (errors := self._errors_of_powers.get(step.start)) is not None and errors.shape == step.shape:
                parts[0] = parts[0] + np.where(errors == 0, 0, own * errors)
            if step.start in self._centred:
                parts[1] = self._to_the_mean(step.start, parts[1])
            for places, shape, part in zip(step.places, step.shapes, parts, strict=True):
                if places is not None and part is not None:
                    _add(total, places, part := self._fitted(np.asarray(part), shape))
                    if isinstance(places, int) and places in self._centred:
                        own_shape, left_out = self._centred[places]
                        left_out += self._cancelled(part.reshape(own_shape), left_out.shape)
        return total

    def _fitted(self, part: Array, shape: tuple[int, ...]) -> Array:
        """An operand that was broadcast gets the sum over its copies."""
        if part.shape == shape:
            return part
        added = part.ndim - len(shape)
        axes = tuple(axis for axis, size in enumerate(part.shape) if axis < added or shape[axis - added] == 1 != size)
        summed = self.rounded(part.sum(axes, keepdims=True)) if axes else part
        return np.broadcast_to(summed.reshape(summed.shape[max(added, 0) :]), shape)


def _add(total: Array, places: Places, part: Array) -> None:
    if isinstance(places, int):
        own = total[places : places + part.size].reshape(part.shape)
        own += part
    else:
        # A copy, since `part` may be a view of `total`, and NumPy would then copy all of that.
        np.add.at(total, places.ravel(), part.flatten())
