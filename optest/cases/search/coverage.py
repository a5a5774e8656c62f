"""The conditions that select a kernel's path, and which of their combinations have been tried."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from optest.cases.search.attrs import SMALL
from optest.cases.search.factors import Factor
from optest.cases.search.forms import Form
from optest.cases.search.situations import situations
from optest.dtypes import Array

_FEW_CHOICES = 4
# The triples take memory and time by the cube of this.
_MOST_MAIN = 80
_PAIR_WEIGHT = 8
_SITUATION_WEIGHT = 48


@dataclass(frozen=True)
class Candidates:
    """Each array has a row for each candidate."""

    forms: Array
    extents: Array
    """A column for each role that a size can have, with the product of those sizes; 0 where there is none."""
    largest: Array
    """The elements of its largest array."""
    choices: Array
    """A column for each factor."""


@dataclass(frozen=True)
class Conditions:
    """The main conditions come first. They are combined in threes, and the others in pairs only."""

    holds: Array
    """A row for each candidate and a column for each condition, with 1 where it holds."""
    weights: Array
    """How often kernels branch on each, from 1 to 4, and more for a situation."""
    main: int
    of_sizes: Array
    """Which depend on the form and the sizes alone."""


def roles_of(forms: Sequence[Form]) -> list[str]:
    return sorted({role for form in forms for role in form.roles.values()})


def conditions(candidates: Candidates, forms: Sequence[Form], factors: Sequence[Factor]) -> Conditions:
    columns = [(*each, True) for each in _of_sizes(candidates, forms)]
    columns += [(*each, False) for each in _of_factors(candidates, factors)]
    is_main, weights, holds, of_sizes = zip(*sorted(columns, key=lambda each: (not each[0], -each[1])), strict=True)
    main = min(_MOST_MAIN, sum(is_main))
    return Conditions(np.array(holds, np.float32).T.copy(), np.array(weights, np.float32), main, np.array(of_sizes))


_Condition = tuple[bool, int, Array]
"""Whether it is a main one, its weight, and where it holds."""


def _of_sizes(candidates: Candidates, forms: Sequence[Form]) -> Iterator[_Condition]:
    extents = dict(zip(roles_of(forms), candidates.extents.T, strict=True))
    for situation in situations(forms):
        holds = np.all([lengths.holds(extents[role]) for role, lengths in situation.items()], axis=0)
        yield False, _SITUATION_WEIGHT, holds
    for role, size in extents.items():
        is_tiled = any(role in form.tiled for form in forms if not form.rigid)
        given, has_tail, weight = size > 0, size % 8 > 0, 4 if is_tiled else 1
        past_a_tile = ((size > 32) & has_tail, size > 64, (size > 128) & has_tail, size > 512, given & (size % 32 == 0))
        yield from ((True, weight, holds) for holds in past_a_tile)
        yield from ((True, (weight + 1) // 2, holds) for holds in (size > 4096, size > 65535))
        yield True, 2 if is_tiled else 1, size == 1 if is_tiled else size > 1
        yield from ((False, weight, size > length) for length in (8, 256, 1024, 2048, 8192, 32768, 2**17))
        yield from ((False, weight, given & (size % tile == 0)) for tile in (8, 64, 128))
        yield from ((False, 2, holds) for holds in ((size > 1) & (size <= 8), (size > 8) & (size % 8 == 4)))
        yield False, 2, (size > 32) & (size % 32 == 1)
    yield from ((False, 4, candidates.largest > 2**power) for power in (16, 18, 20, 24, 31))
    yield from ((False, 4, candidates.forms == number) for number in range(len(forms)))


def _of_factors(candidates: Candidates, factors: Sequence[Factor]) -> Iterator[_Condition]:
    layouts = [column for column, factor in enumerate(factors) if factor.kind in ("layout", "cotangent")]
    yield True, 4, (candidates.choices[:, layouts] == 0).all(axis=1)
    for factor, chosen in zip(factors, candidates.choices.T, strict=True):
        selects_a_path = factor.kind == "absent" or (factor.kind == "attr" and float not in map(type, factor.choices))
        few = selects_a_path and len(factor.choices) <= _FEW_CHOICES
        weight = 3 if selects_a_path else 2 if factor.kind in ("layout", "cotangent") else 1
        yield from ((few, weight, chosen == number) for number in range(len(factor.choices)))
        if not few:
            yield True, weight, chosen != factor.own[0]
        if selects_a_path and not few:
            numbers = np.array([value if type(value) is int else 0 for value in factor.choices])[chosen]
            kinds = (numbers < 0, numbers > 2, abs(numbers) > SMALL, (numbers > 0) & (numbers % 2 == 0))
            yield from ((False, 4, holds) for holds in kinds)


class Coverage:
    """The worth of each combination that is still untried: the product of its conditions' weights.

    These are small whole numbers, so their sums are exact, and the choices are the same on any machine.
    """

    def __init__(self, weights: Array, main: int) -> None:
        self._main = main
        self._pairs = _PAIR_WEIGHT * np.outer(weights, weights)
        self._triples = weights[:main, None, None] * np.outer(weights[:main], weights[:main])

    def untried_situations(self) -> Array:
        return np.asarray(self._pairs.diagonal() == _PAIR_WEIGHT * _SITUATION_WEIGHT**2, np.float32)

    def gains(self, rows: Array) -> Array:
        """How much each of these candidates would add."""
        main = rows[:, : self._main]
        pairs = ((rows @ self._pairs) * rows).sum(axis=1)
        by_first = (main @ self._triples.reshape(self._main, -1)).reshape(len(rows), self._main, self._main)
        return np.asarray(pairs + ((by_first @ main[:, :, None])[:, :, 0] * main).sum(axis=1), np.float64)

    def add(self, row: Array) -> None:
        """A combination that has been tried keeps some worth, since the rest of the case may have hidden a fault."""
        holds = np.flatnonzero(row)
        main = holds[holds < self._main]
        for worth, tried in ((self._pairs, np.ix_(holds, holds)), (self._triples, np.ix_(main, main, main))):
            worth[tried] = np.floor(worth[tried] / 4)


def count_combinations(rows: Array, main: int) -> int:
    """The distinct pairs of conditions, and triples of main ones, that hold together in at least one of `rows`."""
    count = np.count_nonzero(np.triu(rows.T @ rows, 1))
    for first in range(main):
        later = rows[rows[:, first] > 0, first + 1 : main]
        count += np.count_nonzero(np.triu(later.T @ later, 1))
    return int(count)
