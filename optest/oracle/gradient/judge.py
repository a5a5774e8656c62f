"""Judges everything that a backward kernel returns for one case."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

import numpy as np

from optest.cases.evaluation import quietly
from optest.dtypes import DTYPES, Array, is_float, name_of, widen
from optest.oracle.evidence import mismatch
from optest.oracle.excuses import flushable
from optest.oracle.expected import Expected
from optest.oracle.form import form_mismatch, form_then_values
from optest.oracle.gradient.budget import KINK, GradientBudget
from optest.oracle.gradient.differences import Differences
from optest.oracle.gradient.elements import ElementJudge, ElementStates
from optest.oracle.gradient.groups import guess_groups, one_group
from optest.oracle.gradient.objective import Objective
from optest.oracle.gradient.screen import Screen
from optest.oracle.gradient.ties import tie_mismatch
from optest.oracle.outputs import describe
from optest.oracle.verdict import FLUSHED, Verdict, WrongElements
from optest.spec.model import Tolerance
from optest.values import leaves

GRADIENT_OF = "gradient of "
_CONFIRMED_ALONE = 3


class GradientJudge:
    """One for each case. It keeps its finite differences, so that a second backend does not pay for them."""

    def __init__(self, expected: Expected, outputs: Collection[int] | None = None) -> None:
        self.objective = Objective(expected, outputs)
        self._spec, self._case = expected.spec, expected.case
        self._screens: dict[int, Screen] = {}
        self._differences: dict[int, Differences] = {}

    @property
    def differentiable(self) -> bool:
        case = self._case
        pairs = zip(case.owners, case.arrays, strict=True)
        return bool(self.objective.floats) and all(is_float(array) for name, array in pairs if name in self._spec.grad)

    def judge(self, got: Any, only: Collection[str] | None = None, tolerance: Tolerance | None = None) -> Verdict:
        """`got` is the backward's result. `only` names the inputs to judge, if not all of the spec's `grad`."""
        case, names = self._case, self._spec.grad
        if len(names) == 1 and not (isinstance(got, tuple) and len(got) == 1):
            got = (got,)
        if not isinstance(got, tuple | list) or len(got) != len(names):
            return Verdict(form_mismatch(got, tuple(case.inputs[name] for name in names), (), ()))
        verdict = Verdict()
        states: dict[int, ElementStates] = {}
        tolerance = tolerance or self._spec.grad_tolerance.get(case.dtype, Tolerance())
        for name, gradient in zip(names, got, strict=True):
            if case.inputs[name] is None or (only is not None and name not in only):
                continue
            positions = [position for position, owner in enumerate(case.owners) if owner == name]
            numbered = isinstance(case.inputs[name], list)
            titles = [GRADIENT_OF + name + f"[{number}]" * numbered for number in range(len(positions))]
            dtypes = [name_of(case.arrays[position]) for position in positions]
            values = partial(self._judge_values, dict(zip(positions, titles, strict=True)), tolerance, states)
            verdict.add(form_then_values(gradient, case.inputs[name], titles, dtypes, values))
        if not verdict.mismatch and any(each.kinked.any() or not each.want.all() for each in states.values()):
            with quietly():
                verdict.mismatch = tie_mismatch(self.objective, states)
        return verdict

    def expected_at(self, position: int, elements: Array) -> tuple[Array, Array, Array]:
        """At some elements of one input: the gradient, its budget, and whether no other value is valid there."""
        objective, case, dtype = self.objective, self._case, name_of(self._case.arrays[position])
        tolerance = self._spec.grad_tolerance.get(case.dtype, Tolerance())
        # In one group, an output that is not finite would spoil every element's difference.
        groups = (guess_groups if objective.unusable.any() else one_group)(objective, position)
        differences = Differences(objective, position, groups)
        slopes, trusted = differences.best(elements)
        budget = GradientBudget(differences, dtype, tolerance).full(elements, slopes)
        # Where inputs tie, a valid gradient need not lie between the one-sided slopes.
        values, counts = np.unique(differences.x, return_counts=True)
        flat_tie = np.isin(differences.x[elements], values[counts > 2]) & (slopes.size <= slopes.noise)
        smooth = trusted & (slopes.width <= KINK * slopes.size + slopes.noise) & ~(flat_tie & (not case.elementwise))
        may_flush = flushable(slopes.middle, dtype, case.precision, tolerance.kind == "derived")
        representable = (np.abs(slopes.middle) < DTYPES[dtype].max) & ~may_flush
        return slopes.middle, budget, smooth & representable & differences.decidable[elements] & np.isfinite(budget)

    def _judge_values(
        self, titles: dict[int, str], tolerance: Tolerance, states: dict[int, ElementStates], gradient: Any
    ) -> Verdict:
        """The verdict on one input's gradient. `titles` and `states` are by position among the case's arrays."""
        verdict = Verdict()
        for (position, title), array in zip(titles.items(), leaves(gradient), strict=True):
            with quietly():
                if screened := self._screened(position, array, tolerance):
                    verdict.add(screened)
                elif array.size:
                    states[position] = self._judge_array(position, array, tolerance)
                    verdict.add(self._verdict(states[position], position, title, tolerance))
        return verdict

    def _screened(self, position: int, array: Array, tolerance: Tolerance) -> Verdict | None:
        if not (self._case.searched and tolerance.kind == "derived" and array.size):
            return None
        screen = self._screens.setdefault(position, Screen(self.objective, position))
        return screen.verdict(widen(array).reshape(-1), name_of(array))

    def _judge_array(self, position: int, array: Array, tolerance: Tolerance) -> ElementStates:
        if position not in self._differences:
            self._differences[position] = Differences(self.objective, position, guess_groups(self.objective, position))
        differences, got = self._differences[position], widen(array).reshape(-1)
        states = ElementJudge(GradientBudget(differences, name_of(array), tolerance), got).judge()
        if states.wrong.any() and len(differences.groups.members) > 1:
            alone = Differences(self.objective, position, one_group(self.objective, position))
            if not _groups_hold(differences, alone, states):
                return ElementJudge(GradientBudget(alone, name_of(array), tolerance), got).judge()
        return states

    def _verdict(self, states: ElementStates, position: int, title: str, tolerance: Tolerance) -> Verdict:
        array = self._case.arrays[position]
        undecided = int(np.count_nonzero(states.undecided))
        verdict = Verdict(None, float(states.used.max(where=states.settled, initial=0)), array.size - undecided)
        verdict.undecided = undecided
        if states.projected:
            verdict.projected = int(np.count_nonzero(states.unmeasured))
        if states.flushed:
            verdict.conventions.add(FLUSHED)
        if (index := np.flatnonzero(states.wrong)).size:
            values = (states.got[index], states.want[index], states.used[index])
            wrong = WrongElements(
                title, array.shape, name_of(array), index, *values, describe(tolerance), states.stopped_early
            )
            verdict.mismatch = mismatch(wrong, self._case)
        return verdict


def _groups_hold(grouped: Differences, alone: Differences, states: ElementStates) -> bool:
    """Whether the worst elements have the same slopes when they move alone as when they move with other groups."""
    wrong, objective = np.flatnonzero(states.wrong), grouped.objective

    def usable_outputs(scope: Mapping[str, Any]) -> Array:
        """One infinite output would make every slope of the single group NaN, which confirms nothing."""
        return np.where(objective.unusable, 0, objective.at(scope))

    for element in wrong[np.argsort(-states.used[wrong], kind="stable")[:_CONFIRMED_ALONE]]:
        members, group = grouped.groups.members, grouped.groups.group_of[element]
        together = members[:, np.argmax(members[group] == element)]
        with_others = grouped.measure(together, grouped.first_steps(together), evaluate=usable_outputs).take(
            np.array([group])
        )
        single = alone.measure(np.array([element]), with_others.step, evaluate=usable_outputs)
        if np.abs(single.middle - with_others.middle)[0] > with_others.noise[0]:
            return False
    return True
