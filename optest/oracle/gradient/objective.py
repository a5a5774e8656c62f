"""The function that is differentiated: the reference's float outputs, weighted by a cotangent."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from itertools import accumulate, pairwise
from math import prod
from typing import Any

import numpy as np

from optest.cases.case import read_only
from optest.cases.evaluation import quietly, scope_with
from optest.cases.layouts import held_in
from optest.dtypes import Array, is_float, round_to
from optest.oracle.expected import Expected
from optest.oracle.sensitivity import UNIT
from optest.ragged import Ragged
from optest.reference import Noise, Rejected, reference_of
from optest.reference.protocol import signed_noise, signed_values
from optest.values import leaves, with_leaves

# Slopes and their error bounds need room above the outputs.
_LARGEST_OUTPUT = 1e280
# With this many outputs for each input, a gradient is a long sum. Only terms of one sign stall a narrow accumulator.
_FAN_OUT = 1000
_NEARBY = 2.0**-30


class Objective:
    """The float outputs are seen as one flat vector."""

    def __init__(
        self, expected: Expected, outputs: Collection[int] | None = None, given: Mapping[int, Array] | None = None
    ) -> None:
        """`outputs` are the positions of those that get a cotangent, if not all. Cotangents not `given` are drawn."""
        self.expected, self.spec, self.case = expected, expected.spec, expected.case
        self._reference = reference_of(self.spec)
        self.floats = [number for number, dtype in enumerate(expected.dtypes) if is_float(dtype)]
        self.shapes = [expected.arrays[number].shape for number in self.floats]
        self.value = self.flatten(expected.arrays)
        self._masked: Array | None = None
        if (masked := self._masked_outputs()) is not None:
            self._masked, self.value = masked, np.where(masked, 0, self.value)
        self.cotangents = dict(given or self._drawn(outputs))
        """By the number of their output."""

    def _drawn(self, outputs: Collection[int] | None) -> Iterator[tuple[int, Array]]:
        expected, rng = self.expected, self.case.rng("cotangent")
        for number in self.floats:
            values = self._draw(expected.arrays[number].shape, expected.dtypes[number], rng)
            yield number, values if outputs is None or expected.positions[number] in outputs else np.zeros_like(values)

    @cached_property
    def cotangent(self) -> Any:
        """In the form of the result, as a backward takes it."""
        return with_leaves(self.expected.value, map(self.cotangents.get, range(len(self.expected.arrays))))

    @cached_property
    def weights(self) -> Array:
        return self.flatten(self.cotangents)

    def _masked_outputs(self) -> Array | None:
        """An infinity that no overflow, pole or infinite input explains is a constant, and has no slope."""
        if self.expected.flags or not (masked := self.value == -np.inf).any() or not self._finite_inputs:
            return None
        rng, floats = self.case.rng("masked"), {at: x for at, x in enumerate(self.case.wide_arrays) if is_float(x)}
        nearby = {
            at: np.asarray(x + _NEARBY * (1 + np.abs(x)) * signed_noise(rng, x.shape)) for at, x in floats.items()
        }
        with quietly():
            return np.asarray(masked & (self.at(self.scope(nearby)) == -np.inf))

    @property
    def _finite_inputs(self) -> bool:
        return all(np.isfinite(array).all() for array in self.case.wide_arrays if is_float(array))

    def _draw(self, shape: tuple[int, ...], dtype: str, rng: np.random.Generator) -> Array:
        # Signed, or a softmax's gradient would be zero; and away from zero, or it would hide an element.
        if self.case.searched:
            values = np.asarray(rng.random(shape, np.float32) - np.float32(0.5))
            values += np.copysign(np.float32(0.5), values)
        else:
            values = signed_values(rng, shape) * self.case.cotangent_scale
        if self.case.positive_cotangent or self.value.size > _FAN_OUT * sum(x.size for x in self.case.wide_arrays):
            values = np.abs(values)
        return held_in(self.case.cotangent_layout, round_to(np.asarray(values), dtype))

    def flatten(self, arrays: list[Any] | dict[int, Array]) -> Array:
        if len(self.floats) == 1:
            return np.asarray(arrays[self.floats[0]], np.float64).reshape(-1)
        parts = [np.asarray(arrays[number], np.float64).reshape(-1) for number in self.floats]
        return np.concatenate(parts) if parts else np.empty(0)

    def scope(self, arrays: Mapping[int, Array], attrs: Mapping[str, Any] = {}) -> dict[str, Any]:
        """A scope that holds views of `arrays`, so that it follows changes to them."""
        case = self.case
        views = [read_only(arrays[place]) if place in arrays else array for place, array in enumerate(case.wide_arrays)]
        return {**scope_with(case, views), **attrs}

    def at(self, scope: Mapping[str, Any], noise: Noise | None = None) -> Array:
        """The outputs in `scope`, which may be a view of its inputs; all NaN where the reference rejects it."""
        try:
            result = self._reference.evaluate(scope, noise)
            value = self.flatten([result] if type(result) is np.ndarray else leaves(result))
        except (Rejected, IndexError, TypeError, ValueError):
            return np.full(self.value.size, np.nan)
        if value.size != self.value.size:
            return np.full(self.value.size, np.nan)
        return value if self._masked is None else np.where(self._masked & (value == -np.inf), 0, value)

    def usable_at(self, scope: Mapping[str, Any]) -> Array:
        """One infinite output would make every slope that sums over it NaN."""
        return np.where(self.unusable, 0, self.at(scope))

    def at_noisy(self, scope: Mapping[str, Any], step: float, purpose: str) -> Array:
        """The outputs with each step of the reference slightly off, in the same way for the same `purpose`."""
        return self.at(scope, Noise(step, self.case.rng(purpose)))

    @cached_property
    def unusable(self) -> Array:
        """Outputs from which no gradient can be decided: undefined, or not finite in their own dtype."""
        expected = self.expected
        mask = ~np.concatenate([np.isfinite(expected.rounded[number]).ravel() for number in self.floats])
        if self._masked is not None:
            mask &= ~self._masked
        if self.case.dtype == "float64":
            mask |= np.abs(self.value) > _LARGEST_OUTPUT
        for masks in (expected.undefined, expected.per_element(self.spec.grad_undefined, bool)):
            if masks:
                mask |= self.flatten(masks) != 0
        return mask

    @cached_property
    def ordinary(self) -> bool:
        """Whether all its inputs are finite and all its outputs usable."""
        return self._finite_inputs and not self.unusable.any()

    @property
    def hides_a_nan(self) -> bool:
        """Whether an infinite input makes a NaN inside the formula. If a mask hides it, a backward meets 0 * NaN."""
        accidental = self.case.generated and not self.spec.exact_nans and not self._finite_inputs
        return accidental and "invalid value" in self.expected.flags

    @property
    def poles(self) -> Array:
        return self.flatten(self.expected.instability.poles).astype(bool)

    @property
    def wide_cotangents(self) -> list[Array]:
        spans = pairwise(accumulate(map(prod, self.shapes), initial=0))
        return [read_only(self.weights[a:b].reshape(shape)) for (a, b), shape in zip(spans, self.shapes, strict=True)]

    def lod_of(self, position: int) -> list[list[int]] | None:
        value = self.case.inputs[self.case.owners[position]]
        return value.lod if isinstance(value, Ragged) else None

    def has_floor(self, position: int) -> bool:
        floored = self.spec.grad_floor_inputs or self.spec.grad
        return self.spec.grad_floor is not None and self.case.owners[position] in floored

    @cached_property
    def floor(self) -> Array | None:
        floors = self.expected.per_element(self.spec.grad_floor, np.float64)
        return np.nan_to_num(np.abs(self.flatten(floors))) if floors else None

    @cached_property
    def formula_spread(self) -> Array:
        return np.asarray(self.flatten(self.expected.sensitivity.formula) / UNIT)

    @cached_property
    def spread(self) -> Array:
        """The size of the values behind each output, which sets the reference's own rounding error."""
        return np.asarray(self.flatten(self.expected.sensitivity.rough) / UNIT + self.formula_spread)
