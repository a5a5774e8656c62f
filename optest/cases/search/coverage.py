"""The conditions that select a kernel's path, and which of their combinations have been tried."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from optest.cases.search.attrs import SMALL
from optest.cases.search.factors import Factor
from optest.dtypes import Array

_FEW_CHOICES = 4
# The triples take memory and time by the cube of this.
_MOST_MAIN = 72
_PAIR_WEIGHT = 4


@dataclass(frozen=True)
class Candidates:
    """Each array has a row for each candidate."""

    forms: Array
    sizes: Array
    """A column for each size that any form has."""
    extents: Array
    """A column for each role that a size can have, with the product of those sizes; 0 where there is none."""
    costs: Array
    largest: Array
    """The elements of its largest array."""
    choices: Array
    """A column for each factor."""


def conditions(candidates: Candidates, form_count: int, factors: Sequence[Factor]) -> tuple[Array, int]:
    """A column for each condition, with 1 where it holds; and how many of them, the first ones, are main conditions."""
    columns = sorted(_conditions(candidates, form_count, factors), key=lambda column: not column[0])
    main = min(_MOST_MAIN, sum(is_main for is_main, _ in columns))
    return np.column_stack([holds for _, holds in columns]).astype(np.float32), main


def _conditions(candidates: Candidates, form_count: int, factors: Sequence[Factor]) -> Iterator[tuple[bool, Array]]:
    for size in candidates.extents.T:
        given = size > 0
        aligned, odd = given & (size % 16 == 0), (size > 1) & (size % 2 == 1)
        yield from ((True, holds) for holds in (size == 1, size > 32, size > 128, size > 1024, aligned, odd))
        yield from ((False, size > length) for length in (8, 64, 256, 512, 2048, 4096, 8192, 32768, 65535, 2**17))
        yield from ((False, given & (size % tile == 0)) for tile in (4, 8, 64, 128))
        yield False, (size > 1) & (size <= 8)
        yield False, (size > 8) & (size % 8 == 4)
    yield from ((False, candidates.largest > 2**power) for power in (16, 20, 24, 31))
    yield from ((form_count <= _FEW_CHOICES, candidates.forms == number) for number in range(form_count))
    for factor, chosen in zip(factors, candidates.choices.T, strict=True):
        few = len(factor.choices) <= _FEW_CHOICES and factor.kind != "values"
        yield from ((few, chosen == number) for number in range(len(factor.choices)))
        if not few:
            yield True, chosen != factor.own[0]
        if factor.kind == "attr" and not few:
            numbers = np.array([abs(value) if type(value) is int else 0 for value in factor.choices])[chosen]
            yield from ((False, holds) for holds in (numbers > 2, numbers > SMALL, (numbers > 0) & (numbers % 2 == 0)))


class Coverage:
    """Counts every pair of conditions, and every triple of the main ones. All sums are of small whole numbers."""

    def __init__(self, width: int, main: int) -> None:
        self._main = main
        self._untried_pairs = np.ones((width, width), np.float32)
        self._untried_triples = np.ones((main, main, main), np.float32)

    def gains(self, rows: Array) -> Array:
        """How much each of these candidates would add."""
        main = rows[:, : self._main]
        pairs = ((rows @ self._untried_pairs) * rows).sum(axis=1)
        by_first = (main @ self._untried_triples.reshape(self._main, -1)).reshape(len(rows), self._main, self._main)
        triples = ((by_first @ main[:, :, None])[:, :, 0] * main).sum(axis=1)
        return np.asarray(_PAIR_WEIGHT * pairs + triples)

    def add(self, row: Array) -> None:
        holds = np.flatnonzero(row)
        main = holds[holds < self._main]
        self._untried_pairs[holds[:, None], holds] = 0
        self._untried_triples[main[:, None, None], main[:, None], main] = 0


def count_combinations(rows: Array, main: int) -> int:
    """The distinct pairs of conditions, and triples of main ones, that hold together in at least one of `rows`."""
    count = np.count_nonzero(np.triu(rows.T @ rows, 1))
    for first in range(main):
        later = rows[rows[:, first] > 0, first + 1 : main]
        count += np.count_nonzero(np.triu(later.T @ later, 1))
    return int(count)
