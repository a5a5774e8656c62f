"""Judges the gradient of one input array."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import numpy as np

from optest.dtypes import Array, name_of, widen
from optest.oracle.budget import Budget, DerivedBudget
from optest.oracle.comparison import LARGE, Standard, gather, outside, says_nothing, sift
from optest.oracle.evidence import mismatch
from optest.oracle.excuses import rounded_twice
from optest.oracle.gradient.automatic import AutomaticGradient, shared_among_ties
from optest.oracle.gradient.budget import KINK, RESOLUTION, GradientBudget, stated_floor
from optest.oracle.gradient.differences import Differences
from optest.oracle.gradient.elements import ElementJudge, ElementStates
from optest.oracle.gradient.groups import guess_groups, one_group
from optest.oracle.gradient.objective import Objective
from optest.oracle.gradient.screen import Screen
from optest.oracle.model import ErrorModel
from optest.oracle.outputs import describe
from optest.oracle.resolution import smallest_error_caught
from optest.oracle.statistics import sample_of
from optest.oracle.verdict import FLUSHED, ROUNDED_TWICE, Verdict, WrongElements
from optest.spec.model import Tolerance

# A fault in a reference's own backward shows in the named small cases as it does in large and searched ones.
_MOST_CONFIRMED = 1 << 14
_CHEAP_STAGES = 2
_CONFIRMED_ALONE = 3
# A larger difference than this share of a value is another share of a tie, or another side of a kink.
_NEARLY = 0.25


@dataclass
class Measurements:
    """What is known of one input's gradient, whichever kernel is judged."""

    objective: Objective
    position: int
    automatic: AutomaticGradient | None

    @cached_property
    def screen(self) -> Screen:
        return Screen(self.objective, self.position)

    @cached_property
    def differences(self) -> Differences:
        return Differences(self.objective, self.position, guess_groups(self.objective, self.position))

    @cached_property
    def exact(self) -> Array | None:
        """The reference's own gradient, flat, unless a finite difference contradicts it."""
        if self.automatic is None or not self.objective.value.size:
            return None
        exact = self.automatic.exact(self.position).reshape(-1)
        # A NaN may be the backward's own 0 / 0, as at a zero in a product, and must not pass a kernel's.
        trusted = self.objective.ordinary and not np.isnan(exact).any()
        if trusted and (exact.size > _MOST_CONFIRMED or self.objective.case.screened):
            return exact
        return exact if self.screen.confirms(exact, self.undecidable) else None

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
        self._case, self._derived = self._objective.case, self.tolerance.kind == "derived"

    def verdict(self) -> Verdict:
        if (exact := self.measured.exact) is not None:
            return self._against(exact)
        screens = self._case.screened and self._derived
        if screens and (screened := self.measured.screen.verdict(widen(self.got), self.model)):
            return screened
        verdict = Verdict(checked=self.got.size)
        undecidable = ~self.measured.differences.decidable
        verdict.leave_undecided(undecidable)
        self._by_differences(ElementStates.open(widen(self.got), undecidable), verdict)
        return verdict

    def states(self) -> ElementStates | None:
        """How each element stands, if that is known."""
        if self.measured_states or (exact := self.measured.exact) is None:
            return self.measured_states
        return ElementStates.cleared(widen(self.got), exact, self.measured.undecidable)

    @property
    def _automatic(self) -> AutomaticGradient:
        assert self.measured.automatic
        return self.measured.automatic

    @cached_property
    def _budget(self) -> DerivedBudget:
        measured = self.measured

        def floor(index: Array) -> Array:
            return stated_floor(measured.differences, index)

        stated = floor if self._objective.has_floor(self._position) else None
        return self._automatic.budget(self._position, self.model, stated, self.tolerance.max_condition)

    def _against(self, exact: Array) -> Verdict:
        """Judges it as an output is judged. Finite differences have the last word on any element that fails so."""
        got, skipped, verdict = self.got, self.measured.undecidable, Verdict(checked=self.got.size)
        if skipped is not None:
            verdict.leave_undecided(skipped)
        want = self._automatic.rounded[self._position].reshape(-1)
        standard = Standard(want, self.tolerance, self.model, self._case.screened, RESOLUTION)
        unsettled = sift(got, standard, skipped, verdict)
        verdict.conventions.clear()
        if unsettled.size:
            unsettled = self._settle(unsettled, standard, exact, verdict)
        if verdict.mismatch is None and self._derived and self._objective.expected.tolerance.kind == "exact":
            self._hold_copies(want, verdict)
        if verdict.mismatch is None:
            expected = self._objective.expected
            sample = sample_of(got, standard, self._budget, lambda: expected.constants, skipped, unsettled)
            verdict.mismatch = sample.mismatch(self.title) if sample else None
            if self._case.calibrates:
                verdict.smallest_error_caught = smallest_error_caught(got, standard, self._widest, sample, skipped)
        return verdict

    def _settle(self, index: Array, standard: Standard, exact: Array, verdict: Verdict) -> Array:
        """Gives the elements at which the reference's own gradient is not the only valid one."""
        case, found, tied = self._case, gather(self.got, index, standard, exact), index[:0]
        if case.searched and not case.elementwise:
            x = case.wide_arrays[self._position].reshape(-1)
            moved = shared_among_ties(x, found, standard.least(found.got))
            moved &= found.errors > _NEARLY * np.abs(found.want)
            # Equal inputs are no tie unless the op chooses among them.
            moved &= moved.any() and self._budget.sensitivity.jumps(self._budget.number, np.arange(exact.size)).any()
            tied, found = found.index[moved], found.only(~moved)
            verdict.projected += tied.size
        large = max(self.got.size, self._objective.value.size) > LARGE
        found = outside(found, standard, self._stages(found.index), large, verdict)
        if not found.index.size:
            return tied
        states = ElementStates.cleared(widen(self.got), exact, self.measured.undecidable)
        states.settled[found.index], states.used[found.index] = False, found.used
        states = self._by_differences(states, verdict)
        return np.concatenate([tied, found.index[(states.kinked | states.undecided)[found.index]]])

    def _stages(self, index: Array) -> Iterator[Budget]:
        """Finite differences are quick to settle a kink, or an elementwise op. Otherwise they cost more than these."""
        stages = self._budget.stages
        yield from islice(stages, _CHEAP_STAGES)
        if not self._case.elementwise and not self._budget.sensitivity.jumps(self._budget.number, index).any():
            yield next(stages)

    def _hold_copies(self, want: Array, verdict: Verdict) -> None:
        """Where an exact op's backward only moves the cotangent, it is exact too."""
        skipped, differs = self.measured.undecidable, self.got != want
        index = np.flatnonzero(differs if skipped is None else differs & ~skipped)
        index = index[np.abs(widen(self.got[index]) / widen(want[index]) - 1) < _NEARLY]
        exact = self._automatic.exact(self._position).reshape(-1)[index]
        twice = rounded_twice(widen(self.got[index]), exact, self.model)
        verdict.conventions |= {ROUNDED_TWICE} if twice.any() else set()
        index = index[~twice]
        if index.size and (index := index[self._automatic.copies(self._position, index)]).size:
            # Where inputs tie, a kernel may have taken the cotangent of another.
            some = index[:_CONFIRMED_ALONE]
            slopes = self.measured.differences.first(some)
            if (slopes.width + np.abs(slopes.middle - widen(want[some])) <= KINK * slopes.size).all():
                self._fail(verdict, index, widen(want[index]), np.full(index.size, np.inf), "exact", False)

    def _second_opinion(self, index: Array) -> tuple[Array, Array]:
        budget, got = self._budget.full(index, careful=True), widen(self.got[index])
        instability = self._automatic.instability
        leaps = instability.explains(self._budget.number, index, got, budget, self.model, self._budget.summing())
        leaps &= self.tolerance.max_condition is None
        if self._case.generated and not np.isfinite(got).all():
            leaps |= ~np.isfinite(got) & self._automatic.overflows(self._position, self.model)[index]
        return np.nan_to_num(budget), leaps

    def _widest(self, index: Array) -> Array:
        """The budget of the element that is held tightest, with what finite differences would allow it."""
        own, differences = self._budget.full(index), self.measured.differences
        place = np.argmin(own / np.abs(self._budget.want(index)), keepdims=True)
        budgets, slopes = GradientBudget(differences, self.model, self.tolerance), differences.first(index[place])
        widest = np.full(index.size, np.inf)
        widest[place] = budgets.usual(index[place], slopes) + budgets.conditioning(index[place], slopes)
        return np.asarray(np.fmax(widest, own))

    def _by_differences(self, start: ElementStates, verdict: Verdict) -> ElementStates:
        """Judges the elements that `start` leaves open."""
        differences, own = self.measured.differences, start.unmeasured
        opinion = self._second_opinion if self.measured.automatic else None

        def judged(differences: Differences) -> ElementStates:
            return ElementJudge(GradientBudget(differences, self.model, self.tolerance), start.copy(), opinion).judge()

        states = judged(differences)
        if states.wrong.any() and len(differences.groups.members) > 1:
            alone = Differences(self._objective, self._position, one_group(self._objective, self._position))
            states = states if _groups_hold(differences, alone, states) else judged(alone)
        self.measured_states = states
        verdict.budget_used = max(verdict.budget_used, float(states.used.max(where=states.settled & own, initial=0)))
        undecided, unmeasured = states.undecided & own, states.unmeasured
        if self._derived:
            errors, least = states.used * states.budget, self.model.least(states.want)
            empty = says_nothing(states.want, errors, states.budget, least)
            undecided |= own & states.settled & ~states.kinked & empty
        # Elements that were not measured stand as most of those that were measured for them.
        if start.used.any() and 2 * np.count_nonzero(undecided) > np.count_nonzero(own & ~unmeasured):
            undecided |= unmeasured
        verdict.leave_undecided(undecided)
        verdict.projected += int(np.count_nonzero(unmeasured & ~undecided)) * states.projected
        verdict.conventions |= {FLUSHED} if states.flushed else set()
        if (index := np.flatnonzero(states.wrong)).size:
            tolerance = describe(self.tolerance)
            self._fail(verdict, index, states.want[index], states.used[index], tolerance, states.stopped_early)
        return states

    def _fail(self, verdict: Verdict, index: Array, want: Array, used: Array, tolerance: str, at_least: bool) -> None:
        shape, lod = self._case.arrays[self._position].shape, self._objective.lod_of(self._position)
        values = index, widen(self.got[index]), want, used
        wrong = WrongElements(self.title, shape, name_of(self.got), *values, tolerance, at_least, lod)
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
