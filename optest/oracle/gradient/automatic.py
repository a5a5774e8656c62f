"""The reference's own gradient. It is judged as an output is, and what it cannot settle goes to finite differences."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from optest.cases.evaluation import scope_with
from optest.cases.patterns import LARGE
from optest.dtypes import Array, floats_as, is_float, name_of, round_to
from optest.oracle.budget import DerivedBudget, Floor
from optest.oracle.comparison import Compared
from optest.oracle.computation import Computation
from optest.oracle.gradient.objective import Objective
from optest.oracle.instability import Instability
from optest.oracle.model import ErrorModel
from optest.oracle.sensitivity import UNIT, Sensitivity
from optest.reference import Noise, Rejected, reference_of
from optest.reference.protocol import everyday_subnormals, signed_noise


@dataclass(frozen=True, eq=False)
class AutomaticGradient:
    """Its computation goes from the case's arrays and the cotangents to the gradients."""

    objective: Objective
    positions: list[int]
    """Of each gradient's input, among the case's arrays."""
    sensitivity: Sensitivity

    @classmethod
    def of(cls, objective: Objective) -> "AutomaticGradient | None":
        case, spec = objective.case, objective.spec
        positions = [position for name in spec.grad for position, owner in enumerate(case.owners) if owner == name]
        shapes, count, reference = [case.arrays[at].shape for at in positions], len(case.arrays), reference_of(spec)
        # A kernel may round the whole derivative, and only then multiply it by the cotangent.
        tiny = everyday_subnormals(case.dtype) * case.cotangent_scale

        def run(arrays: list[Array], attrs: Mapping[str, Any], noise: Noise | None) -> list[Array] | None:
            try:
                gradients = reference.vjp({**scope_with(case, arrays[:count]), **attrs}, arrays[count:], noise)
            except Rejected:
                return None
            if gradients is None or [each.shape for each in gradients] != shapes:
                return None
            return [np.asarray(noise.on_a_factor(each, tiny)) for each in gradients] if noise else gradients

        inputs = [*case.wide_arrays, *objective.wide_cotangents]
        if (results := run(inputs, {}, None)) is None:
            return None
        return cls(objective, positions, Sensitivity(Computation(case, inputs, results, run)))

    def exact(self, position: int) -> Array:
        return self.sensitivity.computation.results[self.positions.index(position)]

    @cached_property
    def rounded(self) -> dict[int, Array]:
        arrays = self.objective.case.arrays
        return {position: round_to(self.exact(position), name_of(arrays[position])) for position in self.positions}

    def budget(self, position: int, model: ErrorModel, floor: Floor | None, cap: float | None) -> DerivedBudget:
        number, summation = self.positions.index(position), self.objective.expected.summation
        return DerivedBudget(model, self.sensitivity, summation, number, floor, backward=True, max_condition=cap)

    @cached_property
    def instability(self) -> Instability:
        return Instability(self.sensitivity)

    def overflows(self, position: int, model: ErrorModel) -> Array:
        """Where the derivative is past a kernel's range, or the reference's own backward leaves it on huge inputs."""
        computation, weights = self.sensitivity.computation, np.abs(self.objective.weights)
        # A kernel may work out the whole derivative, and only then multiply it by the cotangent.
        past = np.abs(self.exact(position)).ravel() > model.range.max * weights.min(where=weights > 0, initial=1)
        huge = any((np.abs(x) > LARGE).any() for x in computation.inputs if is_float(x))
        narrow = computation.on(floats_as(computation.inputs, model.range.name)) if huge else None
        return np.asarray(
            past if narrow is None else past | ~np.isfinite(narrow[self.positions.index(position)]).ravel()
        )

    def copies(self, position: int, index: Array) -> Array:
        """Which of these elements are a cotangent's own values, or their negatives: the backward only moves those."""
        marks, gradients = self._marked
        sizes = gradients[self.positions.index(position)][index]
        return np.asarray(marks.take(marks.searchsorted(sizes), mode="clip") == sizes)

    @cached_property
    def _marked(self) -> tuple[Array, list[Array]]:
        """The sorted sizes of random cotangents, and of the gradients that they give."""
        computation, rng = self.sensitivity.computation, self.objective.case.rng("copies")
        # With 53 random bits each, no sum or product equals one of them by chance.
        marks = [signed_noise(rng, shape) for shape in self.objective.shapes]
        moved = computation.run([*self.objective.case.wide_arrays, *marks], {}, Noise(UNIT, rng))
        sizes = np.sort(np.abs(np.concatenate([each.ravel() for each in marks])))
        return sizes, [np.abs(each).ravel() for each in moved or map(np.zeros_like, computation.results)]


def shared_among_ties(x: Array, found: Compared, least_of_got: Array) -> Array:
    """Which elements differ from the reference's only in how a gradient is shared out among equal inputs."""
    _, classes, counts = np.unique(x[found.index], return_inverse=True, return_counts=True)
    excess, allowed = np.bincount(classes, found.got - found.want), np.bincount(classes, found.budget + least_of_got)
    return np.asarray(((counts > 1) & (np.abs(excess) <= allowed) & np.isfinite(allowed))[classes])
