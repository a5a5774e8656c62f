"""The expected result of a case, and what the spec says about its elements."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from optest.cases.case import Case
from optest.cases.evaluation import evaluate, quietly, scope_with, try_arrays
from optest.dtypes import Array, canonical, name_of, round_to, widen, widened
from optest.errors import SpecError, describe_exception
from optest.oracle.blocks import Split, split_of
from optest.oracle.budget import DerivedBudget
from optest.oracle.computation import Computation
from optest.oracle.instability import Instability
from optest.oracle.model import ErrorModel
from optest.oracle.sensitivity import Sensitivity
from optest.oracle.summation import Summation
from optest.ragged import Ragged
from optest.reference import Noise, Rejected, reference_of
from optest.reference.numpy import run
from optest.spec.model import Code, OpSpec, Tolerance
from optest.values import leaves, with_leaves


class Expected:
    """Lists run over the result's arrays, in order. Raises Rejected where the reference does not take the case."""

    def __init__(self, spec: OpSpec, case: Case) -> None:
        self.spec, self.case = spec, case
        evaluation = evaluate(spec, case)
        self.value, self.flags = evaluation.value, evaluation.flags
        outputs = self.value if isinstance(self.value, tuple) else (self.value,)
        if spec.outputs and len(outputs) != len(spec.outputs):
            raise Rejected(f"it gives {len(outputs)} results where the spec names {len(spec.outputs)}")
        self.names: list[str] = []
        self.dtypes: list[str] = []
        self.positions: list[int] = []
        """Which output each array belongs to."""
        self.lods: list[list[list[int]] | None] = []
        updated = dict(enumerate(spec.updates, len(outputs) - len(spec.updates)))
        for position, output in enumerate(outputs):
            name = spec.outputs[position].name if spec.outputs else f"output {position}" if outputs[1:] else "output"
            name = updated.get(position, name)
            for number, array in enumerate(leaves(output)):
                self.names.append(f"{name}[{number}]" if isinstance(output, list) else name)
                own = leaves(case.inputs[name]) if position in updated else []
                self.dtypes.append(name_of(own[number]) if own else self._dtype(position, array))
                self.lods.append(output.lod if isinstance(output, Ragged) else None)
                self.positions.append(position)
        self.arrays: list[Array] = [widen(np.asarray(array)) for array in leaves(self.value)]
        self.sensitivity = Sensitivity(_computation(spec, case, self.arrays))
        self.summation = Summation(self.sensitivity.computation)
        self.instability = Instability(self.sensitivity)

    def budget(self, number: int, model: ErrorModel) -> DerivedBudget:
        def floor(index: Array) -> Array:
            return np.asarray(np.nan_to_num(np.abs(self.floor[number][index]))) if self.floor else np.zeros(index.size)

        return DerivedBudget(model, self.sensitivity, self.summation, number, floor if self.spec.floor else None)

    @cached_property
    def split(self) -> Split | None:
        return split_of(self.spec, self.case, self.arrays)

    def _dtype(self, position: int, array: Array) -> str:
        stated = self.spec.outputs[position].dtype if self.spec.outputs else None
        if isinstance(stated, Code):
            named = stated.function(self.case.scope)
            stated = canonical(named if isinstance(named, str) else np.dtype(named).name)
            if stated is None:
                raise Rejected(f"the output's dtype, {named!r}, is not one that optest knows")
        follows = array.dtype == widened(self.case.dtype)
        return stated or (self.case.dtype if follows else name_of(array))

    @property
    def tolerance(self) -> Tolerance:
        return self.spec.tolerance.get(self.case.dtype, Tolerance())

    @cached_property
    def rounded(self) -> list[Array]:
        return [round_to(array, dtype) for array, dtype in zip(self.arrays, self.dtypes, strict=True)]

    @cached_property
    def constants(self) -> list[float] | None:
        with quietly():
            return reference_of(self.spec).constants(self.case.scope)

    @cached_property
    def undefined(self) -> list[Array] | None:
        return self.per_element(self.spec.undefined, bool)

    @cached_property
    def floor(self) -> list[Array] | None:
        return self.per_element(self.spec.floor, np.float64)

    def conventions(self, got: Any) -> Iterator[tuple[str, list[Array]]]:
        """Each other result that the spec accepts, flat, with its reason. `got` is the kernel's, if there is one."""
        for reason, code in self.spec.conventions.items():
            wide = self.value if got is None else with_leaves(self.value, map(widen, leaves(got)))
            yield reason, self.per_element(code, extra={"expected": self.value, "got": wide, **self.case.scope}) or []

    def per_element(self, code: Code | None, dtype: Any = None, extra: Mapping[str, Any] = {}) -> list[Array] | None:
        """The value of the spec's `code` at each element of each array, flat."""
        if code is None:
            return None
        try:
            with quietly():
                value = run(code, {**self.case.scope, **extra})
                parts = leaves(value)
                if len(parts) != len(self.arrays):
                    parts = [value[position] if isinstance(value, tuple) else value for position in self.positions]
                pairs = zip(parts, self.arrays, strict=True)
                return [np.broadcast_to(np.asarray(part, dtype), array.shape).ravel() for part, array in pairs]
        except (Rejected, ValueError, TypeError, IndexError) as error:
            cause = f"this code fails on case {self.case.name!r}: {describe_exception(error.__cause__ or error)}"
            raise SpecError(self.spec.path, code.line, cause) from error


def _computation(spec: OpSpec, case: Case, results: list[Array]) -> Computation:
    # It holds no Expected, so that a large case is freed at once and not by the collector of cycles.
    def on(inputs: list[Array], attrs: Mapping[str, Any], noise: Noise | None) -> list[Array] | None:
        return try_arrays(spec, {**scope_with(case, inputs), **attrs}, results, noise)

    return Computation(case, case.wide_arrays, results, on)
