"""The conditions on which kernels branch, weighted by how often a fault needs each."""

from collections.abc import Iterator, Sequence

import numpy as np

from optest.cases.patterns import SOME_IGNORED
from optest.cases.search.attrs import SMALL, size_of
from optest.cases.search.axes import IMAGE_RANK
from optest.cases.search.combinations import Aspect, Condition
from optest.cases.search.factors import Factor
from optest.cases.search.forms import Form
from optest.dtypes import Array

# "Longer than this", with its weight.
_LENGTHS = {
    1: 3, 2: 0.3, 3: 0.3, 4: 1, 8: 3, 15: 2, 16: 2, 31: 1, 32: 4, 63: 1, 64: 4, 128: 3, 256: 3, 512: 1.5, 1024: 2,
    2048: 1, 4096: 1, 8192: 0.4, 32768: 0.4, 65536: 1, 2**17: 0.1,
}  # fmt: skip
_TOTALS = {2**10: 1, 2**12: 2, 2**14: 1, 2**15: 1, 2**16: 2, 2**18: 1, 2**20: 1, 2**24: 0.3}
_LENGTH_EDGES, _TOTAL_EDGES = np.array([0, *_LENGTHS]), np.array([*_TOTALS])
_SHORTEST = np.array([0, *(_LENGTH_EDGES + 1)])
"""In each class of lengths. A form that lacks an axis has it at length 0."""
_REMAINDERS = np.array([3, 2, 4, 8, 16, 32, 64, 128, 33])
"""One length from each class of remainders."""

_LAYOUTS = {
    "transposed": 3, "channels-last": 1, "last-two-swapped": 1, "outer-two-swapped": 1, "padded-rows": 1,
    "half-rows": 1, "strided": 1.5, "offset": 1.5, "broadcast": 0.7, "reversed": 0.5, "padded-batches": 1,
    "broadcast-last": 0.7, "broadcast-all": 0.3,
}  # fmt: skip
_IMAGES_IN_CHANNELS_LAST = 6
HIDING_VALUES = ("one-nan-a-row", "one-inf-a-row", "all-equal", "sparse", "masked-row", "scale-300", "late-peak")
_COMMON_VALUES = ("ties", "negative", "masked-prefix", "masked", "some-zeros", SOME_IGNORED)
_MODEST_ATTR = 3
_TIED_TO_A_FORM = 0.5


def size_aspects(forms: Sequence[Form], roles: Sequence[str], extents: Array) -> Iterator[Aspect]:
    """In the order of `size_classes`. Lengths that none of the candidates' `extents` reaches are left out."""
    yield _form_aspect(forms)
    yield Aspect("total", 0.7, [(weight, np.array([0, *_TOTALS]) >= least) for least, weight in _TOTALS.items()])
    for role, longest in zip(roles, extents.max(axis=0, initial=0), strict=True):
        free = any(form.roles[name] == role for form in forms for name in form.free)
        tiled = free and any(role in form.tiled for form in forms if not form.rigid)
        weight = 4 if tiled else 1 if not free or role == "(other)" else 2.5
        named = [(share, length < _SHORTEST) for length, share in _LENGTHS.items() if length < longest]
        named += [(3, _SHORTEST == 1), (0.7, (_SHORTEST > 1) & (_SHORTEST <= 8)), (2 * (not free), _SHORTEST == 3)]
        yield Aspect(role, weight, named, [(0.4 if tiled else 0.15, _SHORTEST != 1)])
        yield Aspect(role, weight, list(_remainders()) if free else [(1, _REMAINDERS > 0)])
        yield Aspect(role, weight, [(1, np.array([True, True])), (0.1, np.array([False, True]))])


def _form_aspect(forms: Sequence[Form]) -> Aspect:
    """Each form has two classes: the second is for sizes that keep its `ones`."""
    named: list[Condition] = []
    for form in forms:
        named.append((form.weight, np.repeat([form.structure == other.structure for other in forms], 2)))
        itself = np.outer([form is other for other in forms], [not form.ones, True]).ravel()
        named.append((form.weight * (1 if len(form.ones) > 1 else 0.25), itself))
    total = sum(weight for weight, _ in named)
    return Aspect("form", 0.5, named, [(_TIED_TO_A_FORM * weight / total, holds) for weight, holds in named])


def _remainders() -> Iterator[Condition]:
    lengths = _REMAINDERS
    yield 55, lengths > 0
    yield from ((weight, lengths % tile > 0) for tile, weight in {2: 2, 4: 7, 8: 5, 32: 12}.items())
    yield from ((weight, lengths % tile == 0) for tile, weight in {4: 3, 8: 5, 16: 3, 32: 4, 64: 2, 128: 1}.items())
    yield from ((2, (lengths % vector == 0) & (lengths % tile > 0)) for vector, tile in ((8, 32), (32, 64)))
    yield 2, lengths % 32 == 1


def size_classes(forms: Array, keep_ones: Array, largest: Array, extents: Array, long_axes: Array) -> Iterator[Array]:
    """Each candidate's class in each of `size_aspects`. `long_axes` counts, for each role, its axes past length 1."""
    yield 2 * forms + keep_ones
    yield np.searchsorted(_TOTAL_EDGES, largest)
    for lengths, axes in zip(extents.T, long_axes.T, strict=True):
        yield np.searchsorted(_LENGTH_EDGES, lengths)
        twos = np.bitwise_count(~lengths & (lengths - 1) & 127)
        yield np.where(lengths % 32 == 1, len(_REMAINDERS) - 1, twos)
        # With one axis for a role there is nothing to get wrong in folding them.
        yield (axes != 1).astype(int)


def factor_aspect(factor: Factor, inputs: int) -> Aspect:
    """Its classes are the factor's choices."""
    choices = factor.choices
    each, plain = np.eye(len(choices), dtype=bool), np.arange(len(choices)) == factor.own[0]
    if factor.kind == "attr":
        return _attr_aspect(factor, each, plain)
    if factor.kind == "absent":
        return Aspect(factor, 1.5, [(1, own) for own in each])
    if factor.kind in ("layout", "cotangent"):
        return _layout_aspect(factor, each, inputs)
    named = [(3 if choice in _COMMON_VALUES else 1, own) for choice, own in zip(choices[1:], each[1:], strict=True)]
    if factor.kind == "values":
        hides = np.array([choice in HIDING_VALUES for choice in choices])
        weight = 2 if factor.leads else 0.3 / inputs
        return Aspect(factor, weight, named, [(0.04, ~hides), (0.06, plain)])
    return Aspect(factor, 0.6 if factor.kind == "earlier" else 2, named, [(0.1, plain)])


def _attr_aspect(factor: Factor, each: Array, plain: Array) -> Aspect:
    named = [(4, ~plain), (2, plain), *((2 / len(each), own) for own in each)]
    if float in map(type, factor.choices):
        return Aspect(factor, 0.6, named)
    sizes = np.array([size_of(value) for value in factor.choices])
    kinds = {1: sizes == 2, 0.5: sizes > _MODEST_ATTR, 0.4: sizes > SMALL, 0.6: sizes > 32}
    named += [(weight, holds) for weight, holds in kinds.items() if holds.any()]
    return Aspect(factor, 2, named, [(0.1, plain), (0.08, sizes <= _MODEST_ATTR), (0.1, sizes <= SMALL)], "attrs")


def layout_weights(rank: int) -> dict[str, float]:
    return _LAYOUTS | ({"channels-last": _IMAGES_IN_CHANNELS_LAST} if rank >= IMAGE_RANK else {})


def _layout_aspect(factor: Factor, each: Array, inputs: int) -> Aspect:
    weights = layout_weights(factor.rank)
    possible = np.flatnonzero(factor.allowed.any(axis=0))
    named = [(2, ~each[0]), *((weights[factor.choices[choice]], each[choice]) for choice in possible)]
    weight = 3 if factor.leads else (3 if factor.rank > 1 else 0.6) / max(2, inputs)
    return Aspect(factor, weight, named, [(0.08, each[0])], assumed_with="layouts")
