"""Measures how far rounding can move a reference's result: the raw material of a derived budget."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from optest.cases.case import Case
from optest.cases.evaluation import quietly, scope_with, try_arrays
from optest.dtypes import DTYPES, Array, floats_as, is_float
from optest.reference import Noise
from optest.reference.protocol import signed_noise
from optest.spec.model import OpSpec

UNIT = 2.0**-44
"""Sensitivities are changes for this much relative change: true slopes would overflow near the largest float64."""

# Small enough to be linear even around a large offset, and still hundreds of times the reference's own rounding.
_STEP = UNIT
# A second, smaller step in the other direction tells a slope from a jump, whose height does not shrink with it.
_BACK_STEP = -_STEP / 16
_JUMP_RATIO = 4
_FIRST_DRAWS = 3
_MORE_DRAWS = 12
_FORMULA_DRAWS = 4
_OBSERVED_DRAWS = 6
_NEARBY = 2.0**-8
_MOST_OBSERVED = 16
_WIDER = {"float32": np.float64, "float64": np.longdouble}
_MANY_REPEATS = 64

Perturbed = Callable[[float], list[Array] | None]


def nudge_attrs(attrs: Mapping[str, Any], step: float, rng: np.random.Generator) -> dict[str, Any]:
    """The attrs with each fractional float moved a little, as rounding it to a kernel's precision would."""

    def nudged(value: Any) -> Any:
        if isinstance(value, list):
            return [nudged(item) for item in value]
        inexact = isinstance(value, float) and np.isfinite(value) and not value.is_integer()
        return value * (1 + step * rng.choice((-1.0, 1.0))) if inexact else value

    return {name: nudged(value) for name, value in attrs.items()}


def attr_precision(case: Case) -> float:
    """Attrs are held in the accumulator's precision: its eps as a share of the dtype's."""
    return case.accumulator.eps / case.precision.compute_for(case.dtype).eps if is_float(case.dtype) else 1.0


class Sensitivity:
    """Each measure is a list of flat arrays, one for each of the result's, and is taken on first use."""

    def __init__(self, spec: OpSpec, case: Case, outputs: list[Array]) -> None:
        self._spec, self._case, self._outputs = spec, case, outputs
        self._curvatures: dict[float, list[Array]] = {}

    @cached_property
    def rough(self) -> list[Array]:
        """The change in each element for each UNIT of relative change in the inputs."""
        return self._rms(map(self._moved_inputs, range(_FIRST_DRAWS)))

    @cached_property
    def careful(self) -> list[Array]:
        """The same from more draws, since a few can all miss the direction that matters."""
        more = self._rms(map(self._moved_inputs, range(_FIRST_DRAWS, _FIRST_DRAWS + _MORE_DRAWS)))
        spread = [np.maximum(first, second) for first, second in zip(self.rough, more, strict=True)]
        if not self._case.elementwise:
            halves = self._rms([self._moved_by([_opposed_halves(array.shape) for array in self._case.arrays])])
            spread = [np.maximum(first, second) for first, second in zip(spread, halves, strict=True)]
        if nudge_attrs(self._case.attrs, 1.0, self._case.rng("attrs")) == self._case.attrs:
            return spread
        attrs = self._rms([self._moved_attrs(draw) for draw in range(_FORMULA_DRAWS)])
        return [mine + attr_precision(self._case) * other for mine, other in zip(spread, attrs, strict=True)]

    def _moved_attrs(self, draw: int) -> Perturbed:
        case = self._case

        def perturbed(step: float) -> list[Array] | None:
            attrs = nudge_attrs(case.attrs, step, case.rng(f"attrs {draw}"))
            return try_arrays(self._spec, {**case.scope, **attrs}, self._outputs)

        return perturbed

    @cached_property
    def formula(self) -> list[Array]:
        """The same for each UNIT of relative change in the reference's own intermediate values."""
        return self._rms([self._moved_steps(draw) for draw in range(_FORMULA_DRAWS)])

    @cached_property
    def observed(self) -> list[Array]:
        """The error that the reference itself makes near these inputs, when run in the accumulator's precision.

        This sees into library functions, which turn the arrays of `formula` back into plain ones.
        """
        case = self._case
        narrow = case.accumulator.name
        rng = case.rng("observed")
        totals = [np.zeros(output.size) for output in self._outputs]

        def run_in(arrays: list[Array], dtype: Any) -> list[Array]:
            return try_arrays(self._spec, scope_with(case, floats_as(arrays, dtype)), self._outputs) or []

        with quietly():
            for draw in range(_OBSERVED_DRAWS):
                near = [
                    np.asarray(array * (1 + _NEARBY * min(draw, 1) * signed_noise(rng, array.shape))).astype(narrow)
                    if is_float(array)
                    else array
                    for array in case.wide_arrays
                ]
                pairs = zip(run_in(near, narrow), run_in(near, _WIDER[narrow]), strict=False)
                for number, (rough, fine) in enumerate(pairs):
                    if is_float(self._outputs[number]):
                        error = np.abs(fine - rough).astype(np.float64).ravel()
                        # It is there for sums near 1 that cancel. A larger error is an overflow or a jump.
                        totals[number] = np.fmax(totals[number], error * (error <= _MOST_OBSERVED * DTYPES[narrow].eps))
        return totals

    def curvature(self, step: float) -> list[Array]:
        """The change where each intermediate value is off by `step`, as far as it grows faster than linearly.

        The variance of equal values has no slope, yet it takes the square of the mean's rounding error.
        """
        if step not in self._curvatures:
            totals = [np.zeros(output.size) for output in self._outputs]
            with quietly():
                for perturbed in map(self._moved_steps, range(_FORMULA_DRAWS)):
                    whole, quarter = perturbed(step), perturbed(step / 4)
                    for number, output in enumerate(self._outputs):
                        far, near = (_slope(each and each[number], output, UNIT) for each in (whole, quarter))
                        grows = (near > 0) & (far > 8 * near) & (far < 32 * near)
                        totals[number] = np.fmax(totals[number], np.where(grows, far, 0))
            self._curvatures[step] = totals
        return self._curvatures[step]

    def _moved_inputs(self, draw: int) -> Perturbed:
        rng = self._case.rng(f"inputs {draw}")
        return self._moved_by([signed_noise(rng, array.shape) for array in self._case.arrays])

    def _moved_by(self, noise: list[Array]) -> Perturbed:
        case = self._case

        def perturbed(step: float) -> list[Array] | None:
            pairs = zip(case.wide_arrays, noise, strict=True)
            arrays = [np.asarray(array * (1 + step * each)) if is_float(array) else array for array, each in pairs]
            return try_arrays(self._spec, scope_with(case, arrays), self._outputs)

        return perturbed

    def _moved_steps(self, draw: int) -> Perturbed:
        def perturbed(step: float) -> list[Array] | None:
            noise = Noise(step, self._case.rng(f"formula {draw}"))
            return try_arrays(self._spec, self._case.scope, self._outputs, noise)

        return perturbed

    def _rms(self, draws: Iterable[Perturbed]) -> list[Array]:
        """Each draw holds noise as large as the inputs, so they are made one at a time."""
        count = 0
        totals = [np.zeros(output.size) for output in self._outputs]
        with quietly():
            for perturbed in draws:
                count += 1
                forth, back = perturbed(_STEP), perturbed(_BACK_STEP)
                for number, output in enumerate(self._outputs):
                    if is_float(output):
                        far = _slope(forth and forth[number], output, _STEP)
                        near = _slope(back and back[number], output, _BACK_STEP)
                        slope = np.where(near > _JUMP_RATIO * far, 0, np.fmin(far, near))
                        totals[number] = np.hypot(totals[number], np.where(np.isfinite(slope), slope, 0))
        return [total / np.sqrt(count) for total in totals]

    @cached_property
    def terms(self) -> float:
        """About how many input elements one output element depends on: the reduction length."""
        case = self._case
        if case.elementwise:
            return 1.0
        rng = case.rng("terms")
        tame = [rng.uniform(0.5, 0.9, array.shape) if is_float(array) else array for array in case.wide_arrays]
        with quietly():
            plain = try_arrays(self._spec, scope_with(case, tame))
            if plain is None:
                return float(max((size for array in tame for size in array.shape), default=1))

            def reached(position: int, index: Any) -> int:
                marked = tame[position].copy()
                marked.flat[index] = np.nan
                results = try_arrays(
                    self._spec, scope_with(case, [*tame[:position], marked, *tame[position + 1 :]]), plain
                )
                pairs = zip(results or [], plain, strict=False)
                return sum(int(np.count_nonzero((new != old) & (old == old))) for new, old in pairs)

            counts = [float(self._repeats)]
            for position, array in enumerate(tame):
                if is_float(array) and array.size:
                    middle = np.ravel_multi_index([size // 2 for size in array.shape], array.shape) if array.ndim else 0
                    widest = max(reached(position, index) for index in (0, middle, -1))
                    counts.append(min(array.size, widest * array.size / max(1, reached(position, slice(None)))))
        return max(counts)

    @cached_property
    def _repeats(self) -> int:
        """How often the commonest index occurs: one element may be added up that many times."""
        indices = [array for array in self._case.arrays if array.dtype.kind in "iu" and array.size]
        return max((int(np.unique(array, return_counts=True)[1].max()) for array in indices), default=1)

    @cached_property
    def repetitive(self) -> bool:
        """Whether an input's values are so alike that the roundings of a long sum all go the same way."""
        if not is_float(self._case.dtype):
            return False
        if self._repeats > _MANY_REPEATS:
            return True
        eps = self._case.accumulator.eps
        for array in self._case.wide_arrays:
            finite = array[np.isfinite(array)] if is_float(array) else np.empty(0)
            if finite.size >= self.terms / 4 and finite.size:
                few_values = np.unique(finite).size <= finite.size / 64
                # Once a sum's spacing exceeds the spread of its terms, they are all rounded alike.
                if few_values or np.std(finite) < 2 * self.terms * eps * np.abs(np.mean(finite)):
                    return True
        return False


def _opposed_halves(shape: tuple[int, ...]) -> Array:
    """Signs that flip halfway along each axis. They show partial sums that grow large before they cancel."""
    signs = np.ones(shape)
    for axis, size in enumerate(shape):
        signs[(slice(None),) * axis + (slice((size + 1) // 2, None),)] *= -1
    return signs


def _slope(moved: Any, output: Array, step: float) -> Array:
    if moved is None:
        return np.full(output.size, np.nan)
    return np.asarray(np.abs(np.asarray(moved, np.float64).ravel() - output.ravel()) * (UNIT / abs(step)))
