"""The shapes for which tiled kernels have paths of their own. They involve more sizes than a pair or a triple does."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np

from optest.cases.search.forms import Form
from optest.dtypes import Array

_MOST_ROLES = 4


@dataclass(frozen=True)
class Lengths:
    """A class of lengths: its bounds, what they are a multiple of or not, and some to draw from."""

    examples: tuple[int, ...]
    least: int = 1
    most: float = float("inf")
    aligned: bool | None = None

    def holds(self, sizes: Array) -> Array:
        inside = (sizes >= self.least) & (sizes <= self.most)
        return inside if self.aligned is None else np.asarray(inside & ((sizes % 8 == 0) == self.aligned))


_ONE = Lengths((1,), most=1)
_PAST_A_TILE = Lengths((129, 131, 133, 136, 144, 160, 193, 256, 257, 261), least=129)
_WITH_A_TAIL = Lengths((65, 67, 100, 129, 130, 133, 197, 257), least=33, aligned=False)
_WHOLE_TILES = Lengths((64, 64, 128, 128, 256), least=64, aligned=True)
_WHOLE_VECTORS = Lengths((8, 16, 32, 64), least=8, aligned=True)
_A_WIDTH = Lengths((768, 1024, 1280, 2048, 2560, 4096, 5120), least=768, aligned=True)

Situation = Mapping[str, Lengths]
"""A class of lengths for each of some roles."""


def situations(forms: Sequence[Form]) -> list[Situation]:
    fullest = max(forms, key=lambda form: len(_roles(form)))
    real = {(form.roles[name], size) for form in forms for name, size in form.real_sizes.items() if name in form.free}
    return [*_situations(_roles(fullest)), *(each for pair in sorted(real) for each in _near(*pair, _roles(fullest)))]


def _near(role: str, size: int, roles: Sequence[str]) -> Iterator[Situation]:
    """A declared case's real size and its neighbours, with each other axis at each of a few lengths."""
    for length in (size, size - 1, size + 1):
        exactly = Lengths((length,), length, length)
        for other in [each for each in roles if each != role]:
            yield from ({role: exactly, other: lengths} for lengths in (_ONE, _WHOLE_VECTORS, _WITH_A_TAIL))


def _roles(form: Form) -> list[str]:
    roles = dict.fromkeys(form.roles[name] for name in form.free)
    return [role for role in roles if role in form.tiled][-_MOST_ROLES:]


def _situations(roles: Sequence[str]) -> Iterator[Situation]:
    for count in (2, 3):
        yield from (dict.fromkeys(some, _PAST_A_TILE) for some in combinations(roles, count))
    if len(roles) > 1:
        whole = dict.fromkeys(roles, _WHOLE_TILES)
        yield whole
        yield from ({**whole, role: _WITH_A_TAIL} for role in roles)
    for single, wide in permutations(roles, 2):
        yield {**dict.fromkeys(roles, _WHOLE_VECTORS), single: _ONE, wide: _A_WIDTH}
        yield {single: _PAST_A_TILE, wide: _A_WIDTH}


def draw_situations(form: Form, wanted: Sequence[Situation], short: Array, rng: np.random.Generator) -> Array:
    """Each row of `short` sizes, put into one of the situations that this form has the roles for."""
    names = form.model.names
    # Of several sizes with one role, the last takes the length.
    column = {form.roles[name]: place for place, name in enumerate(names) if name in form.free}
    possible = [situation for situation in wanted if situation.keys() <= column.keys()]
    if not possible:
        return short[:0]
    sizes, drawn = short.copy(), rng.integers(len(possible), size=len(short))
    for number, situation in enumerate(possible):
        rows = np.flatnonzero(drawn == number)
        for role, lengths in situation.items():
            sizes[rows[:, None], [place for place, name in enumerate(names) if form.roles[name] == role]] = 1
            sizes[rows, column[role]] = np.take(lengths.examples, rng.integers(len(lengths.examples), size=rows.size))
    return sizes
