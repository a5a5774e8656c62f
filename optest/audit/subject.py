"""The right answer to one case, from which each mutant makes its wrong one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from optest.backend import Backend
from optest.cases.case import Case
from optest.dtypes import Array, name_of, round_to
from optest.harness.trial import Trial
from optest.oracle.expected import Expected
from optest.oracle.gradient.differences import Differences
from optest.oracle.gradient.groups import guess_groups
from optest.oracle.gradient.objective import Objective
from optest.oracle.verdict import Mismatch
from optest.reference import Rejected, reference_of
from optest.values import leaves, with_leaves

# One call of a reference costs about as much as this many elements.
_CALL_COST = 3000


class TooExpensive(Exception):
    """A numeric gradient for every element of this case would take too long."""


@dataclass
class Subject:
    """Answers have the form of a kernel's result; a backward's is a tuple in the order of `grad`."""

    trial: Trial
    most_work: float
    """The limit on a numeric gradient, in elements times evaluations."""

    @property
    def case(self) -> Case:
        return self.trial.case

    @property
    def cotangent(self) -> Any:
        return self.trial.gradient.objective.cotangent

    @cached_property
    def right(self) -> Any:
        return self._answer(self.trial.expected, None)

    @cached_property
    def is_fair(self) -> bool:
        """Whether the unchanged answer passes. A plain central difference does not at every kink or scale."""
        return self.trial.check == "output" or self.mismatch(lambda *_, **__: self.right) is None

    def on(self, **changes: Any) -> Any:
        """The right answer to the case with other `inputs` or `attrs`. Raises Rejected."""
        return self._answer(Expected(self.trial.spec, replace(self.case, generated=False, **changes)), None)

    def on_arrays(self, arrays: list[Array]) -> Any:
        values = with_leaves(list(self.case.inputs.values()), arrays)
        return self.on(inputs=dict(zip(self.case.inputs, values, strict=True)))

    def with_cotangent(self, arrays: list[Array]) -> Any:
        return self._answer(self.trial.expected, arrays)

    def mismatch(self, kernel: Callable[..., Any]) -> Mismatch | None:
        """The harness's verdict on `kernel`."""
        backend = Backend("mutant")
        (backend.grad if self.trial.check == "grad" else backend.kernel)(self.trial.spec.op)(kernel)
        return self.trial.attempt(backend, advise=False)[0].mismatch

    def _answer(self, expected: Expected, cotangents: list[Array] | None) -> Any:
        if self.trial.check == "output":
            return with_leaves(expected.value, expected.rounded)
        objective, case = Objective(expected), expected.case
        given = leaves(self.cotangent) if cotangents is None else cotangents
        weights = np.concatenate([np.asarray(each, np.float64).ravel() for each in given])
        if weights.size != objective.weights.size:
            raise Rejected("the cotangent does not fit the result")
        objective.weights = weights
        names = expected.spec.grad
        primals = tuple(case.inputs[name] for name in names)
        if (exact := reference_of(expected.spec).vjp(case.scope, objective.wide_cotangents)) is not None:
            return with_leaves(primals, map(round_to, exact, map(name_of, leaves(primals))))
        positions = [position for name in names for position, owner in enumerate(case.owners) if owner == name]
        gradients = [self._gradient(objective, position) for position in positions]
        return with_leaves(primals, gradients)

    def _gradient(self, objective: Objective, position: int) -> Array:
        array = objective.case.arrays[position]
        if not array.size or not objective.value.size:
            return np.zeros_like(array)
        groups = guess_groups(objective, position)
        if groups.members.shape[1] * (self.trial.elements + _CALL_COST) > self.most_work:
            raise TooExpensive
        elements, slopes = groups.members.T.ravel(), np.empty(array.size)
        slopes[elements] = Differences(objective, position, groups).first(elements).middle
        return round_to(slopes.reshape(array.shape), name_of(array))
