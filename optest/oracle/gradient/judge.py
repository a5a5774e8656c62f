"""Judges everything that a backward kernel returns for one case."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from optest.cases.evaluation import quietly
from optest.dtypes import UNDECLARED, Array, Precision, is_float, name_of
from optest.oracle.blocks import Block
from optest.oracle.evidence import mismatch
from optest.oracle.excuses import flushable
from optest.oracle.expected import Expected
from optest.oracle.form import form_mismatch, form_then_values
from optest.oracle.gradient.array import ArrayJudge, Measurements
from optest.oracle.gradient.automatic import AutomaticGradient
from optest.oracle.gradient.budget import KINK, GradientBudget
from optest.oracle.gradient.differences import Differences
from optest.oracle.gradient.groups import guess_groups, one_group
from optest.oracle.gradient.objective import Objective
from optest.oracle.gradient.ties import tie_mismatch
from optest.oracle.model import ErrorModel
from optest.oracle.verdict import Mismatch, Statistic, Verdict, joined
from optest.spec.model import Tolerance
from optest.values import leaves

GRADIENT_OF = "gradient of "


class GradientJudge:
    """One for each case. It keeps what it measures, so that a second backend does not pay for that."""

    def __init__(
        self, expected: Expected, outputs: Collection[int] | None = None, given: Mapping[int, Array] | None = None
    ) -> None:
        self.objective = Objective(expected, outputs, given)
        self._spec, self._case = expected.spec, expected.case
        self._measurements: dict[int, Measurements] = {}

    @cached_property
    def _automatic(self) -> AutomaticGradient | None:
        with quietly():
            return AutomaticGradient.of(self.objective)

    def _measured(self, position: int) -> Measurements:
        return self._measurements.setdefault(position, Measurements(self.objective, position, self._automatic))

    @property
    def differentiable(self) -> bool:
        case = self._case
        pairs = zip(case.owners, case.arrays, strict=True)
        return bool(self.objective.floats) and all(is_float(array) for name, array in pairs if name in self._spec.grad)

    def judge(
        self,
        got: Any,
        precision: Precision = UNDECLARED,
        only: Collection[str] | None = None,
        tolerance: Tolerance | None = None,
    ) -> Verdict:
        """`got` is the backward's result. `only` names the inputs to judge, if not all of the spec's `grad`."""
        case, names = self._case, self._spec.grad
        if len(names) == 1 and not (isinstance(got, tuple) and len(got) == 1):
            got = (got,)
        if not isinstance(got, tuple | list) or len(got) != len(names):
            return Verdict(form_mismatch(got, tuple(case.inputs[name] for name in names), (), ()))
        tolerance = tolerance or self._spec.grad_tolerance.get(case.dtype, Tolerance())
        asked = [name for name in (names if only is None else only) if case.inputs[name] is not None]
        wanted = {name: gradient for name, gradient in zip(names, got, strict=True) if name in asked}
        cut = {name: wanted.pop(name) for name in list(wanted) if self._is_cut(name, wanted[name])}
        verdict = self._in_blocks(cut, precision, tolerance) if cut else Verdict()
        verdict.add(self._whole(wanted, precision, tolerance))
        return verdict

    def _is_cut(self, name: str, gradient: Any) -> bool:
        """Whether this gradient, which may be malformed, can be judged in blocks."""
        x, split = self._case.inputs[name], self.objective.expected.split
        if not (split and isinstance(x, np.ndarray) and split.cut_inputs[self._case.owners.index(name)]):
            return False
        return form_mismatch(gradient, x, [name], [name_of(x)]) is None

    def _in_blocks(self, gradients: Mapping[str, Array], precision: Precision, tolerance: Tolerance) -> Verdict:
        """It stops at the first block that is wrong."""
        split, verdict = self.objective.expected.split, Verdict()
        assert split
        for block in split.blocks:
            given = split.cotangents_of(block, self.objective.cotangents)
            judge = GradientJudge(Expected(self._spec, split.case_of(block)), given=given)
            found = judge._whole({name: block.of(each) for name, each in gradients.items()}, precision, tolerance)
            if found.mismatch:
                found.mismatch = joined(*(self._placed(part, block) for part in found.mismatch.parts))
            verdict.add(found)
            if verdict.mismatch:
                break
        return verdict

    def _placed(self, found: Mismatch, block: Block) -> Mismatch:
        """A block's mismatch, as one of the whole case."""
        if not (part := found.wrong or found.statistic):
            return found
        shape = self._case.inputs[part.tensor.removeprefix(GRADIENT_OF)].shape
        index = block.in_whole(part.index, shape)
        if isinstance(part, Statistic):
            return replace(found, statistic=replace(part, index=index))
        return mismatch(replace(part, index=index, shape=shape, at_least=True), self._case)

    def _whole(self, gradients: Mapping[str, Any], precision: Precision, tolerance: Tolerance) -> Verdict:
        case, verdict = self._case, Verdict()
        judges: dict[int, ArrayJudge] = {}
        for name, gradient in gradients.items():
            positions = [position for position, owner in enumerate(case.owners) if owner == name]
            numbered = isinstance(case.inputs[name], list)
            titles = [GRADIENT_OF + name + f"[{number}]" * numbered for number in range(len(positions))]
            dtypes = [name_of(case.arrays[position]) for position in positions]
            values = partial(
                self._judge_values, dict(zip(positions, titles, strict=True)), tolerance, precision, judges
            )
            verdict.add(form_then_values(gradient, case.inputs[name], titles, dtypes, values))
        measured = [each.measured_states for each in judges.values() if each.measured_states]
        if not verdict.mismatch and any(each.kinked.any() or not each.want.all() for each in measured):
            with quietly():
                states = {position: each for position, judge in judges.items() if (each := judge.states())}
                verdict.mismatch = tie_mismatch(self.objective, states)
        return verdict

    def expected_at(self, position: int, elements: Array, precision: Precision) -> tuple[Array, Array, Array]:
        """At some elements of one input: the gradient, its budget, and whether no other value is valid there."""
        objective, case = self.objective, self._case
        model = ErrorModel.of(name_of(case.arrays[position]), case.dtype, precision)
        tolerance = self._spec.grad_tolerance.get(case.dtype, Tolerance())
        # In one group, an output that is not finite would spoil every element's difference.
        groups = (guess_groups if objective.unusable.any() else one_group)(objective, position)
        differences = Differences(objective, position, groups)
        slopes, trusted = differences.best(elements)
        budget = GradientBudget(differences, model, tolerance).full(elements, slopes)
        if (automatic := self._automatic) and tolerance.kind == "derived":
            budget = np.fmax(budget, automatic.budget(position, model, None, tolerance.max_condition).full(elements))
        # Where inputs tie, a valid gradient need not lie between the one-sided slopes.
        values, counts = np.unique(differences.x, return_counts=True)
        flat_tie = np.isin(differences.x[elements], values[counts > 2]) & (slopes.size <= slopes.noise)
        smooth = trusted & (slopes.width <= KINK * slopes.size + slopes.noise) & ~(flat_tie & (not case.elementwise))
        may_flush = flushable(slopes.middle, model, tolerance.kind == "derived")
        representable = (np.abs(slopes.middle) < model.storage.max) & ~may_flush
        return slopes.middle, budget, smooth & representable & differences.decidable[elements] & np.isfinite(budget)

    def _judge_values(
        self,
        titles: dict[int, str],
        tolerance: Tolerance,
        precision: Precision,
        judges: dict[int, ArrayJudge],
        got: Any,
    ) -> Verdict:
        """The verdict on one input's gradient. `titles` and `judges` are by position among the case's arrays."""
        verdict = Verdict()
        for (position, title), array in zip(titles.items(), leaves(got), strict=True):
            if array.size:
                model = ErrorModel.of(name_of(array), self._case.dtype, precision)
                judges[position] = ArrayJudge(self._measured(position), title, array.reshape(-1), tolerance, model)
                with quietly():
                    verdict.add(judges[position].verdict())
        return verdict
