"""Crosses an op's options with classes of sizes, where the search's other cases have not.

A fault with three conditions mostly needs one option and two sizes, or two options and one size.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from optest.cases.mixtures import HARD_ONES
from optest.cases.search.attrs import SMALL, size_of
from optest.cases.search.forms import Form
from optest.cases.search.grid import classes_of, grid_for
from optest.cases.search.options import Call, options_of
from optest.cases.search.shaping import Played, Wanted, row_axes
from optest.dtypes import Array

# These cases are small, and run beside many others, so what any case costs counts for less than elsewhere.
_OVERHEAD = 4e4
_HIGHEST_COST = 8e5
_COST_OF_A_LARGE_ATTR = 2
_MOST_REFUSALS = 30
_NEARLY_THE_BEST = 0.85
_ROWS_FOR_MOST_KINDS = 16
_SHORT_FOR_A_WINDOW = 3
_EXACT_IN_FLOAT32 = 2**24


class _Shapes(NamedTuple):
    """A form at each shape of the grid."""

    sizes: Array
    costs: Array
    rows: Array
    """How many the op treats each on its own."""
    has_roles: Array
    """For each class of sizes."""


class Crossing:
    def __init__(self, forms: Sequence[Form], calls: Sequence[Call], seed: int) -> None:
        self._calls = calls
        self._roles = sorted({form.roles[name] for form in forms for name in form.free})
        self._grid = grid = grid_for(len(self._roles), seed)
        self._shapes = cache(self._shapes_of)
        options = [options_of(call.form, call.changes) for call in calls]
        weights = {key: weight for each in options for key, weight in each.items()}
        self._places = {key: place for place, key in enumerate(weights)}
        self._options = [[self._places[key] for key in each] for each in options]
        tiled = np.array([1 + any(role in form.tiled for form in forms) for role in self._roles])
        self._untried = np.outer([*weights.values()], grid.weights * tiled[grid.roles].min(axis=1)).astype(np.float32)
        """The weight of each set of options with each class of sizes, or 0 once a case has had both."""
        self._untried[np.outer([len(key) > 1 for key in weights], grid.is_pair)] = 0

    def enter(self, cases: Sequence[Played]) -> None:
        lengths = np.array([self._lengths(each) for each in cases], int).reshape(len(cases), len(self._roles))
        for (form, changes, _), classes in zip(cases, classes_of(lengths), strict=True):
            places = [self._places[key] for key in options_of(form, changes) if key in self._places]
            self._untried[places] *= 1 - classes

    def _lengths(self, case: Played) -> list[int]:
        """The longest axis of each role."""
        form, lengths = case.form, dict.fromkeys(self._roles, 0)
        for name in (each for each in form.free if each not in form.special):
            size = case.changes.sizes.get(name, form.survey.sizes[name])
            lengths[form.roles[name]] = max(size, lengths[form.roles[name]])
        return [*lengths.values()]

    def choose(self, budget: float, settled: Callable[[Wanted], Played | None]) -> Iterator[Played]:
        """The call and the shape that try the most for their cost, one after another."""
        scores, refusals = np.full(len(self._calls), np.inf), 0
        while budget > 0 and refusals < _MOST_REFUSALS and scores.any():
            # Gains only fall, so only the call that scored best before is scored again.
            number = int(scores.argmax())
            form, changes, _ = call = self._calls[number]
            shapes = self._shapes(form, tuple(changes.sizes.items()))
            costs = shapes.costs * (_COST_OF_A_LARGE_ATTR if size_of([*changes.attrs.values()]) > SMALL else 1)
            worth = self._gains(number, shapes) * _can_have(call, shapes, costs) / (costs + _OVERHEAD)
            shape = int(worth.argmax())
            scores[number] = worth[shape]
            if scores[number] <= _NEARLY_THE_BEST * scores.max():
                continue
            sizes = dict(zip(form.model.names, shapes.sizes[shape].tolist(), strict=True))
            played = settled(Wanted(form, replace(changes, sizes=sizes), 2 * costs[shape]))
            if played and played.changes.attrs == changes.attrs:
                self._untried[self._options[number]] *= 1 - self._grid.classes[shape] * shapes.has_roles
                budget -= costs[shape] + _OVERHEAD
                yield played
            else:
                scores[number], refusals = 0, refusals + 1

    def _gains(self, number: int, shapes: _Shapes) -> Array:
        """In whole numbers that add up exactly, so that the choices are the same on any machine."""
        untried = self._untried[self._options[number]].sum(axis=0) * shapes.has_roles
        unit = int(untried.sum(dtype=np.float64)) // _EXACT_IN_FLOAT32 + 1
        return np.asarray(unit * (self._grid.classes @ (untried // unit if unit > 1 else untried)).astype(np.float64))

    def _shapes_of(self, form: Form, held: tuple[tuple[str, int], ...]) -> _Shapes:
        """Of several sizes with one role, the last takes the length."""
        names, fixed, lengths = form.model.names, dict(held), self._grid.lengths
        takers = {form.roles[name]: name for name in form.free if name not in fixed}
        sizes = np.tile(form.model.row({**form.survey.sizes, **fixed}), (len(lengths), 1))
        too_short = np.zeros(len(lengths), bool)
        for name in (each for each in form.free if each not in fixed):
            own = lengths[:, self._roles.index(form.roles[name])]
            own = own if name in takers.values() else np.minimum(own, 2)
            if name in form.windowed:
                too_short |= own == 1
                own = own + (own <= _SHORT_FOR_A_WINDOW) * max([form.survey.sizes[name], *fixed.values()])
            sizes[:, names.index(name)] = own
        rows = sizes[:, [name in row_axes(form) for name in names]].prod(axis=1)
        has_roles = np.array([role in takers for role in self._roles])[self._grid.roles].all(axis=1)
        costs = np.where(too_short, np.inf, form.model.cost(sizes))
        return _Shapes(sizes, costs, rows, np.asarray(has_roles))


def _can_have(call: Call, shapes: _Shapes, costs: Array) -> Array:
    least_rows = 1 if HARD_ONES.isdisjoint(call.changes.values.values()) else _ROWS_FOR_MOST_KINDS
    return np.asarray((costs <= min(call.highest_cost, _HIGHEST_COST)) & (shapes.rows >= least_rows))
