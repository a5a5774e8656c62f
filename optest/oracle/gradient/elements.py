"""Judges the gradient of one input, element by element, spending more only on those still in doubt."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np

from optest.dtypes import Array
from optest.oracle.budget import distance, share
from optest.oracle.excuses import outside_range
from optest.oracle.gradient.budget import KINK, GradientBudget
from optest.oracle.gradient.differences import Slopes
from optest.oracle.gradient.kinks import kinked_outputs
from optest.oracle.gradient.projection import suspects

# A step whose noise is under this share of the gradient needs no better one.
_SHARP = 2.0**-23
# Past this share, the finite difference says too little to call the element checked.
_BLURRED = 2.0**-7
_SAME_KINK = 0.01
# A share of a first, rough budget that needs no better measurement.
_EASY = 0.5
# Up to this many elements in a group, a difference for each costs no more than a projection.
_ALWAYS_EXHAUSTIVE = 4
# Past that, the work allowed, in elements evaluated: in any case, and in one that is declared or has ties.
_USUAL_WORK = 52_000
_EXHAUSTIVE_WORK = 4_000_000
_CALL_COST = 3000
_MEASURED_A_ROUND, _WORST_FEW = 8, 2
_CROWD = 3


@dataclass
class ElementStates:
    """Arrays over the input's elements."""

    got: Array
    want: Array
    budget: Array
    used: Array
    settled: Array
    """Measured, and found valid."""
    kinked: Array
    undecided: Array
    wrong: Array
    projected: bool = False
    stopped_early: bool = False
    flushed: bool = False

    @classmethod
    def open(cls, got: Array, undecided: Array) -> "ElementStates":
        want, budget, used = np.zeros((3, got.size))
        settled, kinked, wrong = np.zeros((3, got.size), bool)
        return cls(got, want, budget, used, settled, kinked, undecided.copy(), wrong)

    @classmethod
    def cleared(cls, got: Array, want: Array, undecided: Array | None) -> "ElementStates":
        """With every element found to match `want`."""
        states = cls.open(got, np.zeros(got.size, bool) if undecided is None else undecided)
        states.want[:], states.settled[:] = want.reshape(-1), ~states.undecided
        return states

    def copy(self) -> "ElementStates":
        return deepcopy(self)

    @property
    def unmeasured(self) -> Array:
        """Elements with no verdict of their own. At the end, they are those checked along a direction only."""
        return np.asarray(~(self.settled | self.undecided | self.wrong))


SecondOpinion = Callable[[Array], tuple[Array, Array]]
"""For some elements: their budget, and whether a rounding decides their value.

It comes from the reference's own backward, whose steps show cancellation that differences of its output cannot.
"""


class ElementJudge:
    def __init__(self, budgets: GradientBudget, states: ElementStates, opinion: SecondOpinion | None) -> None:
        """It judges the elements that `states` leaves open."""
        self.budgets, self.differences, self.model = budgets, budgets.differences, budgets.model
        self.states, self.got, self.opinion = states, states.got, opinion

    def judge(self) -> ElementStates:
        unsettled = self._quick_look(self._elements())
        if unsettled.size:
            unsettled = self._without_crowded_ties(unsettled)
        while unsettled.size and not self.states.wrong.any():
            # The worst few of each group first: a wrong kernel is then convicted without measuring them all.
            unsettled, turn = self._worst_first(unsettled)
            self._close_look(np.sort(unsettled[turn < _MEASURED_A_ROUND]))
            unsettled = unsettled[turn >= _MEASURED_A_ROUND]
        self.states.stopped_early = bool(unsettled.size) or self.states.projected
        return self.states

    def _worst_first(self, elements: Array) -> tuple[Array, Array]:
        """The elements by group, each with its rank there."""
        groups = self.differences.groups.group_of
        elements = elements[np.lexsort((-self.states.used[elements], groups[elements]))]
        return elements, np.arange(elements.size) - np.searchsorted(groups[elements], groups[elements])

    def _elements(self) -> Array:
        differences, open_ = self.differences, self.states.unmeasured
        members, objective = differences.groups.members, differences.objective
        length = int(open_[members].sum(axis=1).max())
        work = length * (sum(array.size for array in objective.case.arrays) + objective.value.size + _CALL_COST)
        if length <= _ALWAYS_EXHAUSTIVE or work <= (_EXHAUSTIVE_WORK if objective.case.exhaustive else _USUAL_WORK):
            elements = members.T.ravel()
        elif self.states.used.any():
            # The reference's own gradient has shown which are worst.
            self.states.projected = True
            elements, turn = self._worst_first(np.flatnonzero(open_))
            last = np.append(turn[1:] == 0, True)
            elements = np.sort(elements[(turn < _WORST_FEW) | last])
        else:
            self.states.projected = True
            elements = suspects(differences, self.got, self.model.storage.name)
        return np.asarray(elements[open_[elements]])

    def _record(self, elements: Array, want: Array, budget: Array) -> Array:
        """Notes how `elements` stand against `want`, and gives the share of `budget` that each uses."""
        states = self.states
        used = share(distance(self.got[elements], want, self.model.storage.name), budget)
        states.want[elements], states.budget[elements], states.used[elements] = want, budget, used
        return used

    def _natural_size(self, elements: Array, slopes: Slopes) -> Array:
        """What a gradient's error is small against, even where the gradient itself is zero."""
        outputs = self.differences.output_size[self.differences.groups.group_of[elements]]
        return np.asarray(
            np.maximum(slopes.size, np.fmin(outputs / np.maximum(1, abs(self.differences.x[elements])), 1))
        )

    def _accept_central(self, elements: Array, slopes: Slopes, budget: Array) -> Array:
        """Settles the elements that match the central difference, and gives a mask of the others."""
        sharp = slopes.noise <= budget
        if not sharp.all():
            sharp |= slopes.noise <= _SHARP * self._natural_size(elements, slopes)
        accepted = sharp & (self._record(elements, slopes.middle, budget + slopes.noise) <= _EASY) & np.isfinite(budget)
        kinked = self._at_kink(slopes)
        if kinked.any():
            accepted &= ~kinked | self._resolves(elements, slopes)
        self.states.settled[elements], self.states.kinked[elements] = accepted, kinked
        return np.asarray(~accepted)

    def _resolves(self, elements: Array, slopes: Slopes) -> Array:
        """Whether a kink that these steps show is at the element: a step larger than it may have found one at zero."""
        magnitude = self.differences.magnitude[elements]
        return np.asarray((magnitude == 0) | (slopes.step < magnitude / 16))

    def _at_kink(self, slopes: Slopes) -> Array:
        return np.asarray(slopes.width > KINK * slopes.size + slopes.noise * self.differences.weights.shape[1])

    def _quick_look(self, elements: Array) -> Array:
        if not elements.size:
            return elements
        first = self.differences.first(elements)
        left = self._accept_central(elements, first, self.budgets.least(first))
        if left.any():
            elements, first = elements[left], first.take(left)
            left = self._accept_central(elements, first, self.budgets.usual(elements, first))
        if not left.any():
            return elements[:0]
        elements, first = elements[left], first.take(left)
        second = self.differences.second(elements)
        # At a step this small the bend may be all noise, which would excuse a small gradient that is lost whole.
        second = replace(second, bend=np.fmin(first.bend, second.bend))
        budget = self.budgets.usual(elements, second)
        left = self._accept_central(elements, second, budget)
        # A kink looks the same at both steps, and any slope between its two sides is valid.
        same = np.abs(first.width - second.width) + np.abs(first.middle - second.middle) <= _SAME_KINK * second.width
        kinks = np.flatnonzero(left & same & self._at_kink(second) & self._resolves(elements, second))
        if kinks.size:
            slopes = second.take(kinks)
            nearest = self._nearest(elements[kinks], slopes.middle - slopes.width, slopes.middle + slopes.width)
            valid = self._record(elements[kinks], nearest, budget[kinks] + slopes.noise) <= 1
            self.states.settled[elements[kinks]] = valid
            left[kinks[valid]] = False
        return np.asarray(elements[left])

    def _nearest(self, elements: Array, low: Array, high: Array) -> Array:
        got = self.got[elements]
        return np.asarray(np.where(np.isnan(got), (low + high) / 2, np.clip(got, low, high)))

    def _without_crowded_ties(self, unsettled: Array) -> Array:
        """Leaves out elements tied with two or more others where the op has a kink.

        The median of three equal values does not move with any one of them, so one-sided slopes do not bound a
        valid gradient there. Only their sum can be judged, and `ties` does that.
        """
        differences, groups = self.differences, self.differences.groups
        keys = groups.group_of + 1j * np.nan_to_num(differences.x)
        _, classes, counts = np.unique(keys, return_inverse=True, return_counts=True)
        crowded = (counts[classes[unsettled]] >= _CROWD) & np.isfinite(self.got[unsettled] + differences.x[unsettled])
        if not crowded.any():
            return unsettled
        steps = {differences.position: differences.first_steps(np.arange(differences.x.size)) / 8}
        crowded &= groups.any_in_group(kinked_outputs(differences.objective, steps))[unsettled]
        tied = unsettled[crowded]
        states = self.states
        states.kinked[tied] = states.settled[tied] = True
        states.budget[tied] += self.model.least(self.got[tied]) + self.model.propagated(spread=np.abs(self.got[tied]))
        states.used[tied] = 0
        return np.asarray(unsettled[~crowded])

    def _close_look(self, elements: Array) -> None:
        budgets, states = self.budgets, self.states
        slopes, trusted = self.differences.best(elements)
        form = self.model.storage
        # Terms past the dtype's range may overflow before they cancel.
        trusted = trusted & ~((slopes.size > form.max) & ~np.isfinite(self.got[elements]))
        states.undecided[elements[~trusted]] = True
        elements, slopes = elements[trusted], slopes.take(trusted)
        if not elements.size:
            return
        budget = budgets.usual(elements, slopes, careful=True) + slopes.noise
        nearest = self._nearest(elements, slopes.middle - slopes.width, slopes.middle + slopes.width)
        left = self._record(elements, nearest, budget) > 1
        flushed = left & (self.got[elements] == 0) & (np.abs(nearest) < form.tiny) & self.model.may_flush
        states.flushed |= bool(flushed.any())
        states.used[elements[flushed]] = 0
        left &= ~flushed
        if (retry := np.flatnonzero((states.used[elements] > _EASY) & np.isfinite(self.got[elements]))).size:
            again, some = elements[retry], slopes.take(retry)
            wider = budget[retry] + budgets.conditioning(again, some)
            left[retry] = self._record(again, self._nearest(again, *budgets.neighbours(again, some)), wider) > 1
            states.want[again] = nearest[retry]
        blurred = slopes.noise > np.maximum(_BLURRED * self._natural_size(elements, slopes), budget - slopes.noise)
        if (accused := np.flatnonzero(left)).size:
            aliased = accused[self.differences.aliased(elements[accused])]
            left[aliased], blurred[aliased] = False, True
        if (accused := np.flatnonzero(left)).size:
            cleared, undecided = self._appeal(elements[accused], slopes.noise[accused])
            left[accused], blurred[accused] = ~(cleared | undecided), undecided
        states.kinked[elements] = self._at_kink(slopes)
        states.wrong[elements] = left
        states.undecided[elements] = ~left & blurred
        states.settled[elements] = ~left & ~blurred

    def _appeal(self, elements: Array, noise: Array) -> tuple[Array, Array]:
        """Of elements that finite differences accuse: which are right after all, and which cannot be decided."""
        states, objective = self.states, self.differences.objective
        cleared = undecided = np.zeros(elements.size, bool)
        if self.budgets.tolerance.kind != "derived":
            return cleared, undecided
        inputs = [*objective.case.wide_arrays, objective.weights]
        undecided = outside_range(self.model, inputs, states.want[elements], self.got[elements])
        undecided |= self.differences.groups.any_in_group(objective.poles)[elements]
        undecided |= np.isnan(self.got[elements]) & objective.hides_a_nan
        want = states.want[elements]
        far = (want == 0) | (np.abs(self.got[elements] - want) > np.abs(want))
        if far.any() and not objective.case.ordinary:
            # A kernel's rounding may land on a switch, whose slope is far from that of either side.
            switches = objective.flatten(objective.expected.instability.switches(self.model)).astype(bool)
            undecided |= far & self.differences.groups.any_in_group(switches)[elements]
        if self.opinion:
            budget, leaps = self.opinion(elements)
            cleared = distance(self.got[elements], want, self.model.storage.name) <= budget + noise
            self._record(elements[cleared], want[cleared], (budget + noise)[cleared])
            undecided |= leaps
        return cleared, undecided & ~cleared
