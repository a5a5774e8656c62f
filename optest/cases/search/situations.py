"""The shapes for which tiled kernels have paths of their own. The search tries these before any others."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import chain, combinations, permutations
from operator import and_

import numpy as np

from optest.cases.search.forms import Form
from optest.dtypes import Array

_MOST_ROLES, _FEW_ROLES = 4, 3
_CANDIDATES = 2
_OF_THE_COMMONEST = 4


@dataclass(frozen=True)
class Lengths:
    """A class of lengths: some to draw from, its bounds, and a tile that they fill or do not."""

    examples: tuple[int, ...]
    least: int = 1
    most: float = float("inf")
    tile: int = 1
    whole: bool = True

    def holds(self, sizes: Array) -> Array:
        return np.asarray((sizes >= self.least) & (sizes <= self.most) & ((sizes % self.tile == 0) == self.whole))


def _past(length: int) -> Lengths:
    return Lengths(tuple(length + tail for tail in (1, 2, 3, 5, 8, length // 4)), length + 1)


_ABSENT = Lengths((), 0, 0)
_ONE = Lengths((1,), most=1)
_SEVERAL = Lengths((2, 2, 3), least=2)
_PAST_A_TILE = Lengths((129, 131, 133, 136, 144, 160, 193), least=129)
_PAST_THE_PROCESSORS = Lengths((149, 152, 160, 163), least=149)
_WITH_A_TAIL = Lengths((65, 67, 100, 129, 130, 133, 197), least=33, tile=8, whole=False)
_WHOLE_TILES = Lengths((64, 64, 128, 128, 256), least=64, tile=64)
_WHOLE_VECTORS = Lengths((8, 16, 32, 64), least=8, tile=8)
_A_WIDTH = Lengths((768, 1024, 1024, 1280, 2048, 2560, 4096, 5120), least=768, tile=128)
_A_LONG_WIDTH = Lengths((1024, 2048, 4096, 5120), least=1024, tile=128)
_SPLITS_AND_ONE = Lengths((513,), least=513, tile=2, whole=False)
_A_VOCABULARY = Lengths((32000, 32003, 50257, 50304), least=32000)
_PAST_A_GRID = _past(2**16)

Situation = Mapping[str, Lengths]
"""A class of lengths for each of some roles."""


@lru_cache(maxsize=4)
def situations(forms: tuple[Form, ...]) -> list[Situation]:
    """Those of the commonest form, and then those that need a role which it lacks."""
    first, fullest = forms[0], max(forms, key=lambda form: len(_roles(form)))
    roles, others = _roles(fullest), {*fullest.roles.values()} - {*first.roles.values()}
    without_others = dict.fromkeys(sorted(others), _ABSENT)
    far = len(_roles(first)) <= _FEW_ROLES
    found: list[Situation] = [{**without_others, **each} for each in _situations(first, far)]
    found += [each for each in _situations(fullest, far=False) if others & each.keys()]
    real = {(form.roles[name], size) for form in forms for name, size in form.real_sizes.items() if name in form.free}
    return [*found, *(each for pair in sorted(real) for each in _near(*pair, roles))]


def has_one_row(forms: tuple[Form, ...]) -> Array:
    """For each situation, whether an axis is 1 long. An attr may then hide the rest: a causal query sees one key."""
    return np.array([_ONE in each.values() and not forms[0].pointwise for each in situations(forms)], bool)


def weights_of_situations(forms: tuple[Form, ...]) -> Array:
    """Those that the commonest form can be in come first."""
    own = {*forms[0].roles.values()}
    needed = ({role for role, lengths in each.items() if lengths is not _ABSENT} for each in situations(forms))
    return np.array([_OF_THE_COMMONEST if roles <= own else 1 for roles in needed], int)


def in_situations(forms: tuple[Form, ...], extents: Mapping[str, Array], count: int) -> Array:
    """For each of `count` candidates, whether it is in each situation. `extents` has their lengths, by role."""
    holds = {each: each[1].holds(extents[each[0]]) for each in {*chain(*(each.items() for each in situations(forms)))}}
    columns = [reduce(and_, (holds[each] for each in situation.items())) for situation in situations(forms)]
    return np.array(columns, bool).reshape(len(columns), count).T


def _near(role: str, size: int, roles: Sequence[str]) -> Iterator[Situation]:
    """A declared case's real size and its neighbours, with each other axis at each of a few lengths."""
    for length in (size, size - 1, size + 1):
        exactly = Lengths((length,), length, length)
        for other in [each for each in roles if each != role]:
            yield from ({role: exactly, other: lengths} for lengths in (_ONE, _WHOLE_VECTORS, _WITH_A_TAIL))


def _roles(form: Form) -> list[str]:
    roles = dict.fromkeys(form.roles[name] for name in form.free)
    return [role for role in roles if role in form.tiled][-_MOST_ROLES:]


def _situations(form: Form, far: bool) -> Iterator[Situation]:
    """`far` adds some that cost more, which an op with many axes has too many of."""
    roles = _roles(form)
    untiled = [role for role in dict.fromkeys(form.roles[name] for name in form.free) if role not in roles]
    for count in (2, 3):
        yield from (dict.fromkeys(some, _PAST_A_TILE) for some in combinations(roles, count))
    if len(roles) > 1:
        whole = dict.fromkeys(roles, _WHOLE_TILES)
        yield whole
        yield from ({**whole, role: _WITH_A_TAIL} for role in roles)
    if len(roles) > 2:
        yield from ({**dict.fromkeys(roles, _past(64)), role: _past(512)} for role in roles if far)
    for one, other in permutations(roles, 2):
        yield {**dict.fromkeys(roles, _WHOLE_VECTORS), one: _ONE, other: _A_LONG_WIDTH}
        if far:
            yield {one: _PAST_THE_PROCESSORS, other: _A_WIDTH}
            yield {one: _past(256), other: _past(256)}
            yield {one: _past(1024), other: _past(128)}
        if len(roles) <= _FEW_ROLES:
            yield {one: _past(4096), other: _past(32)}
    several = dict.fromkeys(roles, _SEVERAL)
    yield from ({**several, role: _PAST_A_GRID if len(roles) <= _FEW_ROLES else _A_VOCABULARY} for role in roles)
    yield from ({**several, role: _past(32)} for role in untiled)
    batched = dict.fromkeys(untiled, _SEVERAL)
    for one, other in permutations(roles, 2):
        yield {**batched, **dict.fromkeys(roles, _WHOLE_VECTORS), one: _ONE, other: _SPLITS_AND_ONE}
    yield from ({**batched, **dict.fromkeys(pair, _past(64))} for pair in combinations(roles, 2))


def draw_situations(form: Form, wanted: Sequence[Situation], short: Array, rng: np.random.Generator) -> Array:
    """Each row of `short` sizes, put into one of the situations that this form has the roles for."""
    names = form.model.names
    # Of several sizes with one role, the last takes the length.
    column = {form.roles[name]: place for place, name in enumerate(names) if name in form.free}
    present = [{role: each for role, each in situation.items() if each is not _ABSENT} for situation in wanted]
    possible = [situation for situation in present if situation.keys() <= column.keys()]
    if not possible:
        return short[:0]
    sizes = np.resize(short, (max(len(short), _CANDIDATES * len(possible)), len(names)))
    drawn = np.arange(len(sizes)) % len(possible)
    for role, taker in column.items():
        # A situation that says nothing of this role has one example, 0.
        examples = [situation[role].examples if role in situation else (0,) for situation in possible]
        counts = np.array([*map(len, examples)])
        lengths = np.array([*chain(*examples)])[(counts.cumsum() - counts)[drawn] + rng.integers(counts[drawn])]
        sizes[np.ix_(lengths > 0, [form.roles[name] == role for name in names])] = 1
        sizes[lengths > 0, taker] = lengths[lengths > 0]
    return sizes
