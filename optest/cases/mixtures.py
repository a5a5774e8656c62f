"""Patterns that give each row one of several others, in turn. One case then does the work of many."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import prod

import numpy as np

from optest.cases.draw import Draw, Pattern
from optest.dtypes import Array, widened

VARIED, HARD, HARD_AND_MASKED, HARD_AND_INFINITE = "varied-rows", "hard-rows", "hard-masked-rows", "hard-inf-rows"
HARD_ONES = frozenset({HARD, HARD_AND_MASKED, HARD_AND_INFINITE})

_SORTED = ("ascending", "descending")
_MILD = ("ties", "negative", "zero-at-the-end", "ordinary", *_SORTED, "mostly-ones", "scale-10", "some-zeros")
_FAR_FROM_ZERO = ("offset", "far-below", "scale-300", "large-ties")
# +inf is only for selections. In arithmetic it makes a NaN, and then excuses one anywhere in the result.
_HARD = (*_FAR_FROM_ZERO, "nan-at-the-end", "ties-of-both-zeros", "one-nan-a-row", "zeros")
OF_FLOATS = {
    VARIED: _MILD,
    HARD: (*_MILD, *_HARD),
    HARD_AND_MASKED: (*_MILD, *_HARD, "masked-prefix", "masked"),
    HARD_AND_INFINITE: (*_MILD, *_HARD, "masked-prefix", "masked", "one-inf-a-row", "zeros-among-negatives"),
}
OF_INTEGERS = {
    VARIED: ("ties", "negative", "ordinary", "ascending", "mostly-ones", "descending", "scale-300"),
    **dict.fromkeys(sorted(HARD_ONES), ("past-2e24", "lowest", "ties", "all-scales", "largest", "negative", "zeros")),
}
OF_MASKS = {VARIED: ("ordinary", "true-suffix", "true-prefix", "all-equal", "sparse")}
"""Each has an odd number of kinds, so that each lane of a vector meets them all."""


def mixtures(patterns: Mapping[str, Pattern], parts: Mapping[str, Sequence[str]]) -> dict[str, Pattern]:
    return {name: partial(_row_by_row, [patterns[kind] for kind in kinds]) for name, kinds in parts.items()}


def _row_by_row(patterns: Sequence[Pattern], draw: Draw) -> Array:
    """A row is all that the op treats together, if there are enough of those. Otherwise it lies along one axis."""
    values = np.empty(draw.shape, widened(draw.dtype))
    if not values.ndim:
        return patterns[0](draw)
    along = draw.axis % values.ndim
    others = [axis for axis in range(values.ndim) if axis != along]
    apart = [axis for axis in others if axis in draw.apart]
    apart = apart if prod(draw.shape[axis] for axis in apart) > 2 else others
    rows = values.transpose(*apart, *(axis for axis in others if axis not in apart), along)
    flat = np.empty((prod(rows.shape[: len(apart)]), prod(rows.shape[len(apart) :])), values.dtype)
    # Two rows get the commonest kinds. With a few more, each case has others.
    first = int(draw.rng.integers(len(patterns))) * (len(flat) > 2)
    for place, pattern in enumerate([*patterns[first:], *patterns[:first]][: len(flat)]):
        some = flat[place :: len(patterns)]
        some[:] = pattern(replace(draw, shape=some.shape, axis=-1))
    rows[...] = flat.reshape(rows.shape)
    return values
