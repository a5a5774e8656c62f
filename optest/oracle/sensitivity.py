"""Measures how far rounding can move a computation's results: the raw material of a derived budget."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from optest.cases.evaluation import quietly
from optest.dtypes import DTYPES, Array, floats_as, is_float, typical_size
from optest.oracle.computation import Computation
from optest.reference.protocol import signed_noise

UNIT = 2.0**-44
"""Sensitivities are changes for this much relative change: true slopes would overflow near the largest float64.

It is small enough to be linear even around a large offset, and still hundreds of times the reference's own rounding.
"""

# A change of this many UNITs may be a jump. A smaller step the other way tells, since a jump's height does not shrink.
_SUSPECT = 2.0**12
_BACK_STEP = -UNIT / 16
_JUMP_RATIO = 4
_FIRST_DRAWS = 3
_MORE_DRAWS = 12
_FORMULA_DRAWS = 4
_OBSERVED_DRAWS = _SHARED_DRAWS = 6
_MOST_SAMPLED = 1 << 17
_NEARBY = 2.0**-8
_MOST_OBSERVED = 16

Perturbed = Callable[[float], list[Array] | None]


def nudge_attrs(attrs: Mapping[str, Any], step: float, rng: np.random.Generator) -> dict[str, Any]:
    """The attrs with each fractional float moved a little, as rounding it to a kernel's precision would."""

    def nudged(value: Any) -> Any:
        if isinstance(value, list):
            return [nudged(item) for item in value]
        inexact = isinstance(value, float) and np.isfinite(value) and not value.is_integer()
        return value * (1 + step * rng.choice((-1.0, 1.0))) if inexact else value

    return {name: nudged(value) for name, value in attrs.items()}


def sampling_step(size: int) -> int:
    """Statistics take every so many elements of a large result. An odd step meets every column."""
    return 1 + size // _MOST_SAMPLED * 2


class Sensitivity:
    """Each measure is a list of flat arrays, one for each of the results, and is taken on first use."""

    def __init__(self, computation: Computation) -> None:
        self.computation, self._case = computation, computation.case
        self._jumps: dict[int, Array] = {}

    def jumps(self, number: int, index: Array) -> Array:
        """Which of these elements a tie or a threshold has a part in, as the draws behind `rough` show."""
        return self._jumps[number][index] if self.rough and number in self._jumps else np.zeros(index.size, bool)

    @cached_property
    def rough(self) -> list[Array]:
        """The change in each element for each UNIT of relative change in the inputs."""
        return self._rms(partial(self.computation.with_noisy_inputs, draw) for draw in range(_FIRST_DRAWS))

    @cached_property
    def careful(self) -> list[Array]:
        """The same from more draws, since a few can all miss the direction that matters."""
        computation = self.computation
        draws = range(_FIRST_DRAWS, _FIRST_DRAWS + _MORE_DRAWS)
        spread = list(map(np.maximum, self.rough, self._rms(partial(computation.with_noisy_inputs, n) for n in draws)))
        if self._case.elementwise:
            return spread
        signs = [_opposed_halves(array.shape) for array in computation.inputs]
        halves = self._rms([lambda step: computation.scaled([1 + step * each for each in signs])])
        return list(map(np.maximum, spread, halves))

    @cached_property
    def one_sided(self) -> list[Array]:
        """The same while the inputs only shrink, or only grow. Many inputs on a threshold make each other draw jump."""

        def moved(side: int, draw: int, step: float) -> list[Array] | None:
            rng, size = self._case.rng(f"inputs {draw}"), side * abs(step)
            return self.computation.scaled(
                [1 + size * (1.5 + signed_noise(rng, x.shape)) for x in self.computation.inputs]
            )

        sides = (self._rms(partial(moved, side, draw) for draw in range(_FIRST_DRAWS)) for side in (-1, 1))
        return list(map(np.maximum, *sides))

    @cached_property
    def attrs(self) -> list[Array]:
        """The same for each UNIT of relative change in the attrs."""
        case, computation = self._case, self.computation

        def moved(draw: int, step: float) -> list[Array] | None:
            return computation.run(computation.inputs, nudge_attrs(case.attrs, step, case.rng(f"attrs {draw}")), None)

        inexact = nudge_attrs(case.attrs, 1.0, case.rng("attrs")) != case.attrs
        return self._rms(partial(moved, draw) for draw in range(_FORMULA_DRAWS * inexact))

    @cached_property
    def formula(self) -> list[Array]:
        """The same for each UNIT of relative change in the reference's own intermediate values."""
        return self._rms(partial(self.computation.with_noisy_steps, draw) for draw in range(_FORMULA_DRAWS))

    @cached_property
    def careful_formula(self) -> list[Array]:
        """The same from more draws. Four leave about one element in 300 with a fifth of its due."""
        draws = range(_FORMULA_DRAWS, _FORMULA_DRAWS + _MORE_DRAWS)
        more = self._rms(partial(self.computation.with_noisy_steps, draw) for draw in draws)
        return list(map(np.maximum, self.formula, more))

    @cached_property
    def observed(self) -> list[Array]:
        """The error that the reference itself makes near these inputs, when it is run in float32 or float64.

        This sees into library functions, whose steps get no noise.
        """
        computation, rng = self.computation, self._case.rng("observed")
        narrow, wide = ("float64", np.longdouble) if self._case.dtype == "float64" else ("float32", np.float64)
        totals = [np.zeros(result.size) for result in computation.results]
        with quietly():
            for draw in range(_OBSERVED_DRAWS):
                near = [
                    np.asarray(array * (1 + _NEARBY * min(draw, 1) * signed_noise(rng, array.shape))).astype(narrow)
                    if is_float(array)
                    else array
                    for array in computation.inputs
                ]
                pairs = zip(computation.on(near) or [], computation.on(floats_as(near, wide)) or [], strict=False)
                for number, (rough, fine) in enumerate(pairs):
                    if is_float(computation.results[number]):
                        error = np.abs(fine - rough).astype(np.float64).ravel()
                        # It is there for sums near 1 that cancel. A larger error is an overflow or a jump.
                        totals[number] = np.fmax(totals[number], error * (error <= _MOST_OBSERVED * DTYPES[narrow].eps))
        return totals

    @cached_property
    def sampled_noise(self) -> list[Array]:
        """A row for each draw of noise on the steps. A value that a row shares gets one draw for the whole row."""
        return self._sampled(self.computation.with_noisy_steps(draw, UNIT) for draw in range(_SHARED_DRAWS))

    @cached_property
    def sampled_scaling(self) -> list[Array]:
        """A row for each float input: what scaling it as a whole does, as a rounded constant beside it would."""
        computation, places = self.computation, range(len(self.computation.inputs))
        floats = (place for place in places if is_float(computation.inputs[place]))
        return self._sampled(computation.scaled([1 + UNIT * (each == place) for each in places]) for place in floats)

    def _sampled(self, runs: Iterable[list[Array] | None]) -> list[Array]:
        change, steps = self.computation.change, [sampling_step(each.size) for each in self.computation.results]
        rows = [[change(moved, number)[::step].copy() for number, step in enumerate(steps)] for moved in runs]
        shapes = [
            (len(rows), -(-each.size // step)) for each, step in zip(self.computation.results, steps, strict=True)
        ]
        return [np.reshape([row[number] for row in rows], shape) for number, shape in enumerate(shapes)]

    def _rms(self, draws: Iterable[Perturbed]) -> list[Array]:
        """Each draw holds noise as large as the inputs, so they are made one at a time."""
        count = 0
        totals = [np.zeros(result.size) for result in self.computation.results]
        with quietly():
            for perturbed in draws:
                count += 1
                for number, slope in self._slopes(perturbed).items():
                    totals[number] = np.hypot(totals[number], slope) if count > 1 else slope
        return [total / np.sqrt(max(count, 1)) for total in totals]

    @cached_property
    def _suspect(self) -> dict[int, Array]:
        results = {number: each.ravel() for number, each in enumerate(self.computation.results) if is_float(each)}
        return {number: _SUSPECT * UNIT * (np.abs(each) + typical_size(each)) for number, each in results.items()}

    def _slopes(self, perturbed: Perturbed) -> dict[int, Array]:
        change, forth = self.computation.change, perturbed(UNIT)
        slopes = {number: np.abs(change(forth, number)) for number in self._suspect}
        if forth is None or any((slopes[number] > limit).any() for number, limit in self._suspect.items()):
            back = perturbed(_BACK_STEP)
            for number, far in slopes.items():
                near = np.abs(change(back, number)) * (UNIT / abs(_BACK_STEP))
                slopes[number] = np.where(near > _JUMP_RATIO * far, 0, np.fmin(far, near))
                jumps = (np.fmax(far, near) > self._suspect[number]) & (
                    slopes[number] < np.fmax(far, near) / _JUMP_RATIO
                )
                self._jumps[number] = jumps | self._jumps.get(number, False)
        return {number: np.where(np.isfinite(slope), slope, 0) for number, slope in slopes.items()}


def _opposed_halves(shape: tuple[int, ...]) -> Array:
    """Signs that flip halfway along each axis. They show partial sums that grow large before they cancel."""
    signs = np.ones(shape)
    for axis, size in enumerate(shape):
        signs[(slice(None),) * axis + (slice((size + 1) // 2, None),)] *= -1
    return signs
