"""Judges the gradient of one input array."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import numpy as np

from optest.dtypes import Array, name_of, widen
from optest.oracle.budget import DerivedBudget, Floor
from optest.oracle.comparison import LARGE, Compared, Standard, gather, outside, says_nothing, sift
from optest.oracle.evidence import mismatch
from optest.oracle.gradient.automatic import AutomaticGradient, shared_among_ties
from optest.oracle.gradient.budget import RESOLUTION, GradientBudget, stated_floor
from optest.oracle.gradient.differences import Differences
from optest.oracle.gradient.elements import ElementJudge, ElementStates, SecondOpinion
from optest.oracle.gradient.groups import guess_groups, one_group
from optest.oracle.gradient.objective import Objective
from optest.oracle.gradient.screen import Screen
from optest.oracle.model import ErrorModel
from optest.oracle.outputs import describe
from optest.oracle.resolution import smallest_error_caught
from optest.oracle.statistics import sample_of
from optest.oracle.verdict import FLUSHED, Verdict, WrongElements
from optest.spec.model import Tolerance

# A fault in a reference's own backward shows in small cases as it does in large ones.
_MOST_CONFIRMED = 1 << 14
_CHEAP_STAGES = 2
_CONFIRMED_ALONE = 3


@dataclass
class Measurements:
    """What is known of one input's gradient, whichever kernel is judged."""

    objective: Objective
    position: int
    offered: AutomaticGradient | None

    @cached_property
    def screen(self) -> Screen:
        return Screen(self.objective, self.position)

    @cached_property
    def differences(self) -> Differences:
        return Differences(self.objective, self.position, guess_groups(self.objective, self.position))

    @cached_property
    def automatic(self) -> AutomaticGradient | None:
        """The reference's own gradient, unless a finite difference contradicts it."""
        if self.offered is None or not self.objective.value.size:
            return None
        exact = self.offered.exact(self.position).reshape(-1)
        if exact.size > _MOST_CONFIRMED and self.objective.ordinary:
            return self.offered
        return self.offered if self.screen.confirms(exact, self.undecidable) else None

    @cached_property
    def undecidable(self) -> Array | None:
        return None if self.objective.ordinary else ~self.differences.decidable


@dataclass
class ArrayJudge:
    measured: Measurements
    title: str
    got: Array
    """Flat, in its own dtype."""
    tolerance: Tolerance
    model: ErrorModel
    measured_states: ElementStates | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        self._objective, self._position = self.measured.objective, self.measured.position
        self._case = self._objective.case

    def verdict(self) -> Verdict:
        if automatic := self.measured.automatic:
            return self._against(automatic)
        screens = self._case.searched and self.tolerance.kind == "derived"
        if screens and (screened := self.measured.screen.verdict(widen(self.got), self.model)):
            return screened
        verdict = Verdict(checked=self.got.size)
        self._by_differences(None, None, verdict)
        return verdict

    def states(self) -> ElementStates | None:
        """How each element stands, if that is known."""
        if self.measured_states or not (automatic := self.measured.automatic):
            return self.measured_states
        return ElementStates.cleared(widen(self.got), automatic.exact(self._position), self.measured.undecidable)

    @property
    def _floor(self) -> Floor | None:
        if not self._objective.has_floor(self._position):
            return None
        return lambda index: stated_floor(self.measured.differences, index)

    def _against(self, automatic: AutomaticGradient) -> Verdict:
        case, position, got, skipped = self._case, self._position, self.got, self.measured.undecidable
        standard = Standard(automatic.rounded[position], self.tolerance, self.model, case.screened, RESOLUTION)
        derived = automatic.budget(position, self.model, self._floor, self.tolerance.max_condition)
        verdict = Verdict(checked=got.size)
        if skipped is not None:
            verdict.leave_undecided(skipped)
        index = sift(got, standard, skipped, Verdict() if self._selects else verdict)
        if self._selects and standard.derived:
            index = np.union1d(index, self._miscopied(automatic, standard.values.reshape(-1)))
        if index.size:
            index = self._settle(automatic, gather(got, index, standard, automatic.exact(position)), standard, verdict)
        if verdict.mismatch is None:
            sample = sample_of(got, standard, derived, lambda: self._objective.expected.constants, skipped, index)
            verdict.mismatch = sample.mismatch(self.title) if sample else None
            if case.calibrates:
                widest = self._widest_budget(derived)
                verdict.smallest_error_caught = smallest_error_caught(got, standard, widest, sample, skipped)
        verdict.conventions &= {FLUSHED}
        return verdict

    @property
    def _selects(self) -> bool:
        return self._objective.expected.tolerance.kind == "exact"

    def _miscopied(self, automatic: AutomaticGradient, want: Array) -> Array:
        """Where an exact op's backward only moves the cotangent, it is held to that as its output is."""
        index = np.flatnonzero(self.got != want)
        near = np.abs(widen(self.got[index]) - widen(want[index])) < np.abs(widen(want[index])) / 4
        index = index[near]
        return np.asarray(index[automatic.copies(self._position)[index]]) if index.size else index

    def _settle(self, automatic: AutomaticGradient, found: Compared, standard: Standard, verdict: Verdict) -> Array:
        """Gives the elements that the reference's own gradient did not settle."""
        case, position = self._case, self._position
        derived = automatic.budget(position, self.model, self._floor, self.tolerance.max_condition)
        unsettled = [found.index[:0]]
        if case.searched and not case.elementwise:
            x = case.wide_arrays[position].reshape(-1)
            tied = shared_among_ties(x, found, standard.least(found.got)) & (found.errors > np.abs(found.want) / 4)
            verdict.projected += int(np.count_nonzero(tied))
            unsettled, found = [found.index[tied]], found.only(~tied)
        exact = self._miscopied(automatic, standard.values.reshape(-1)) if self._selects and standard.derived else None
        rest = found if exact is None else found.only(~np.isin(found.index, exact))
        large = max(self.got.size, self._objective.value.size) > LARGE
        rest = outside(rest, standard, islice(derived.stages, _CHEAP_STAGES), large, verdict)
        suspects = rest.index if exact is None else np.concatenate([rest.index, np.intersect1d(exact, found.index)])
        if suspects.size:
            states = ElementStates.cleared(widen(self.got), automatic.exact(position), self.measured.undecidable)
            states.settled[suspects], states.used[rest.index] = False, rest.used
            states.exact = None if exact is None else np.isin(np.arange(self.got.size), exact)
            self._by_differences(states, self._second_opinion(automatic, derived, standard), verdict)
        return np.concatenate([*unsettled, suspects])

    def _second_opinion(
        self, automatic: AutomaticGradient, derived: DerivedBudget, standard: Standard
    ) -> SecondOpinion:
        def judge(index: Array) -> tuple[Array, Array]:
            """The budget around the reference's own gradient, and whether a rounding inside it decides the value."""
            if not standard.derived:
                return np.zeros(index.size), np.zeros(index.size, bool)
            budget, got = derived.full(index), widen(self.got[index])
            leaps = automatic.instability.explains(derived.number, index, got, budget, self.model, derived.summing())
            return budget, leaps & (self.tolerance.max_condition is None)

        return SecondOpinion(automatic.exact(self._position).reshape(-1), judge)

    def _widest_budget(self, derived: DerivedBudget) -> Floor:
        def budget(index: Array) -> Array:
            """Finite differences have the last word, so they are asked about the element that is held tightest."""
            own, differences = derived.full(index), self.measured.differences
            best = np.argmin(own / np.abs(derived.want(index)), keepdims=True)
            budgets, widest = GradientBudget(differences, self.model, self.tolerance), np.full(index.size, np.inf)
            slopes = differences.first(index[best])
            widest[best] = np.fmax(
                own[best], budgets.usual(index[best], slopes) + budgets.conditioning(index[best], slopes)
            )
            return widest

        return budget

    def _by_differences(self, start: ElementStates | None, opinion: SecondOpinion | None, verdict: Verdict) -> None:
        """Judges the elements that `start` leaves open, or all of them."""
        differences, got = self.measured.differences, widen(self.got)

        def judged(differences: Differences) -> ElementStates:
            states = start.copy() if start else ElementStates.open(got, ~differences.decidable)
            return ElementJudge(GradientBudget(differences, self.model, self.tolerance), states, opinion).judge()

        states = judged(differences)
        if states.wrong.any() and len(differences.groups.members) > 1:
            alone = Differences(self._objective, self._position, one_group(self._objective, self._position))
            states = states if _groups_hold(differences, alone, states) else judged(alone)
        self.measured_states = states
        own = start.unmeasured if start else np.ones(got.size, bool)
        verdict.budget_used = max(verdict.budget_used, float(states.used.max(where=states.settled & own, initial=0)))
        verdict.leave_undecided(states.undecided & own)
        if self.tolerance.kind == "derived":
            empty = says_nothing(states.want, states.used * states.budget, states.budget, self.model.least(states.want))
            verdict.leave_undecided(own & states.settled & ~states.kinked & empty)
        verdict.projected += int(np.count_nonzero(states.unmeasured)) * states.projected
        verdict.conventions |= {FLUSHED} if states.flushed else set()
        if (index := np.flatnonzero(states.wrong)).size:
            values, shape = (got[index], states.want[index], states.used[index]), differences.array.shape
            exact = states.exact is not None and bool(states.exact[index].all())
            label, lod = "exact" if exact else describe(self.tolerance), self._objective.lod_of(self._position)
            wrong = WrongElements(
                self.title, shape, name_of(self.got), index, *values, label, states.stopped_early, lod
            )
            verdict.mismatch = mismatch(wrong, self._case)


def _groups_hold(grouped: Differences, alone: Differences, states: ElementStates) -> bool:
    """Whether the worst elements have the same slopes when they move alone as when they move with other groups."""
    wrong, usable = np.flatnonzero(states.wrong), grouped.objective.usable_at
    for element in wrong[np.argsort(-states.used[wrong], kind="stable")[:_CONFIRMED_ALONE]]:
        members, group = grouped.groups.members, grouped.groups.group_of[element]
        together = members[:, np.argmax(members[group] == element)]
        with_others = grouped.measure(together, grouped.first_steps(together), evaluate=usable).take(np.array([group]))
        single = alone.measure(np.array([element]), with_others.step, evaluate=usable)
        if np.abs(single.middle - with_others.middle)[0] > with_others.noise[0]:
            return False
    return True
