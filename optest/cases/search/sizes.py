"""Draws sizes: some axes as long as a cost allows, at the lengths that select a kernel's path, and the rest short."""

from collections.abc import Mapping, Sequence

import numpy as np

from optest.cases.search.forms import Form
from optest.dtypes import Array

_POWERS = 2 ** np.arange(3, 33)
_MODEL_SIZES = (80, 96, 160, 768, 1000, 5120, 11008, 14336, 32000, 50304, 128256, 151936)
_TILES = np.unique([*_POWERS, *(3 * _POWERS), *(5 * _POWERS), *(7 * _POWERS[3:]), *_MODEL_SIZES])
_ALIGNED = (_POWERS, _TILES, _TILES[_TILES % 64 == 0])
_UNALIGNED = (_TILES + 1, _TILES + 3, _TILES - 1, _TILES + 13, _TILES + 2, _TILES + 4, _TILES + 8)
_LENGTHS = [np.unique([*range(2, 8), *lengths]) for lengths in (*_ALIGNED, *_UNALIGNED)]

_SHORT = np.array([1, 1, 1, 2, 2, 2, 3, 4])
_MODEST = np.array([1, 1, 2, 3, 4, 5, 6, 7, 8, 8, 12, 16, 16, 17, 24, 32, 33, 64])
_HELD_DOWN = np.array([1, 1, 2, 3, 3, 3, 4, 5, 7, 8, 11])
# How many axes are long at once.
_LONG_AXES = np.array([1, 1, 2, 2, 2, 3, 3, 4])
_BISECTIONS = 10
_LONGEST_LOG = 33
_NEAR_DECLARED = 0.3


def draw_sizes(
    form: Form, limit: float, count: int, rng: np.random.Generator, declared: Mapping[str, Sequence[int]]
) -> Array:
    """`count` rows of sizes that each cost about `limit` at most. `declared` are real sizes that the spec names."""
    model = form.model
    shape = (count, len(model.names))
    free = np.array([name in form.free for name in model.names], bool)
    # Axes with one role count as one, so mostly only one of them is long.
    roles = np.array([form.roles[name] for name in model.names])
    luck, same_role = rng.random(shape), roles[:, None] == roles
    leads = (luck[:, :, None] <= np.where(same_role, luck[:, None, :], 1)).all(axis=2) | (rng.random(shape) < 0.15)
    order = np.where(free, rng.random(shape) + ~leads, 2).argsort(axis=1).argsort(axis=1)
    long = free & leads & (order < rng.choice(_LONG_AXES, (count, 1)))
    held = model.row(form.survey.sizes) if form.rigid else rng.choice(_HELD_DOWN, shape)
    short = np.where(free, rng.choice(_SHORT, shape), held)
    sizes = np.where(free & leads & (rng.random(shape) < rng.random((count, 1))), rng.choice(_MODEST, shape), short)
    for column, name in enumerate(model.names):
        if name in declared:
            near = rng.random(count) < _NEAR_DECLARED
            sizes[near, column] = (rng.choice(declared[name], count) + rng.choice([0, 0, 1, -1], count))[near]
            long[near, column] = False
    no_room = model.cost(np.where(long, 16, sizes)) > limit
    sizes[no_room] = short[no_room]
    lengths = _longest(form, sizes, long, limit * rng.uniform(0.7, 1, count), rng)
    sizes = np.where(long, _snapped(lengths, rng), sizes)
    # Many kernels have a path for square problems.
    square = long & (rng.random((count, 1)) < 0.12)
    return np.asarray(np.where(square, np.where(long, sizes, 2**_LONGEST_LOG).min(axis=1, keepdims=True), sizes))


def _longest(form: Form, sizes: Array, long: Array, limits: Array, rng: np.random.Generator) -> Array:
    """The lengths at which the long axes use up the limit. Some rows share it out evenly, and some do not."""
    shares = 1 - rng.random(sizes.shape) * rng.choice([0.1, 0.4, 0.7], (len(sizes), 1))
    shares /= np.where(long, shares, 0.01).max(axis=1, keepdims=True)
    low, high = np.ones(len(sizes)), np.full(len(sizes), float(_LONGEST_LOG))
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        fits = form.model.cost(np.where(long, np.exp2(middle[:, None] * np.minimum(shares, 1)), sizes)) <= limits
        low, high = np.where(fits, middle, low), np.where(fits, high, middle)
    return np.asarray(np.clip(np.rint(np.exp2(low[:, None] * np.minimum(shares, 1))), 2, 2**_LONGEST_LOG))


def _snapped(lengths: Array, rng: np.random.Generator) -> Array:
    """Each length cut to a multiple of a tile or a neighbour of one. In some rows all, or all but one, are aligned."""
    aligned = rng.random(lengths.shape) < rng.choice([0.1, 0.45, 0.45, 0.9], (len(lengths), 1))
    kinds = np.where(
        aligned,
        rng.integers(0, len(_ALIGNED), lengths.shape),
        rng.integers(len(_ALIGNED), len(_LENGTHS), lengths.shape),
    )
    choices = [table[np.searchsorted(table, lengths, side="right") - 1] for table in _LENGTHS]
    return np.asarray(np.choose(kinds, choices))
