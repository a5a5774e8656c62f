"""Draws sizes: some axes as long as a cost allows, at the lengths that select a kernel's path, and the rest short."""

import numpy as np

from optest.cases.search.forms import Form
from optest.cases.template import Sizes
from optest.dtypes import Array

_POWERS = 2 ** np.arange(3, 33)
_MODEL_SIZES = (80, 96, 160, 768, 1000, 5120, 11008, 14336, 32000, 50304, 128256, 151936)
_TILES = np.unique([*_POWERS, *(3 * _POWERS), *(5 * _POWERS), *(7 * _POWERS[3:]), *_MODEL_SIZES])
_ALIGNED = (_POWERS, _TILES, _TILES[_TILES % 64 == 0])
# Just past a power of two is the cheapest way to be past a tile.
_UNALIGNED = (*(_POWERS + tail for tail in (1, 1, 2, 3, 3, 4, 5, 7, 8, 13)), _TILES + 1, _TILES + 3, _TILES - 1)
_LENGTHS = [np.unique([*range(2, 8), *lengths]) for lengths in (*_ALIGNED, *_UNALIGNED)]

# A size of 1 selects a path of its own, but it hides most faults on the other axes.
_SHORT = np.array([1, 2, 2, 2, 2, 3, 3, 5])
_SHORT_BATCHES = np.array([1, 1, 2, 2, 2, 3])
_MODEST = np.array([1, 1, 4, 6, 7, 8, 8, 9, 11, 12, 16, 16, 17, 19, 24, 32, 32, 33, 35, 40, 64])
_HELD_DOWN = np.array([1, 1, 1, 2, 3, 3, 3, 3, 4, 5, 7, 8, 17, 67])
_BISECTIONS = 10
_LONGEST_LOG = 33
_NEAR_DECLARED, _KEEPS_ONES, _KEEPS_EACH = 0.3, 0.4, 0.7


def draw_sizes(form: Form, limits: Array, long_axes: Array, rng: np.random.Generator, real: Sizes) -> Array:
    """A row of sizes for each limit on the cost, with that many long axes. Some are near the `real` sizes."""
    model, count = form.model, len(limits)
    shape = (count, len(model.names))
    free = np.array([name in form.free for name in model.names], bool)
    # Axes with one role count as one, so mostly only one of them is long.
    roles = np.array([form.roles[name] for name in model.names])
    luck, same_role = rng.random(shape), roles[:, None] == roles
    leads = (luck[:, :, None] <= np.where(same_role, luck[:, None, :], 1)).all(axis=2) | (rng.random(shape) < 0.15)
    tiled = np.array([role in form.tiled for role in roles], bool)
    order = np.where(free, rng.random(shape) * np.where(tiled, 0.6, 1) + ~leads, 2).argsort(axis=1).argsort(axis=1)
    long = free & leads & (order < long_axes[:, None])
    short = draw_short(form, count, rng)
    modest = free & leads & (rng.random(shape) < rng.random((count, 1)) * np.where(tiled, 1, 0.6))
    sizes = np.where(modest, rng.choice(_MODEST, shape), short)
    for column, name in enumerate(model.names):
        if name in real:
            near = rng.random(count) < _NEAR_DECLARED
            sizes[near, column] = (real[name] + rng.choice([0, 0, 1, -1], count))[near]
            long[near, column] = False
    kept = np.isin(model.names, form.ones) & (rng.random((count, 1)) < _KEEPS_ONES)
    if form.special:
        kept = np.isin(model.names, form.special) & ((rng.random(shape) < _KEEPS_EACH) | ~free)
        kept[:, model.names.index(form.special[0])] = True
    sizes[kept], short[kept], long[kept] = 1, 1, False
    no_room = model.cost(np.where(long, 33, sizes)) > limits
    sizes[no_room] = short[no_room]
    lengths = _longest(form, sizes, long, limits * rng.uniform(0.5, 1, count), rng)
    sizes = np.where(long, _snapped(lengths, rng), sizes)
    # Many kernels have a path for square problems.
    square = long & (rng.random((count, 1)) < 0.12)
    return np.asarray(np.where(square, np.where(long, sizes, 2**_LONGEST_LOG).min(axis=1, keepdims=True), sizes))


def draw_short(form: Form, count: int, rng: np.random.Generator) -> Array:
    names = form.model.names
    shape, roles = (count, len(names)), [form.roles[name] for name in names]
    tiled = np.array([role in form.tiled and roles.count(role) == 1 for role in roles], bool)
    short = np.where(tiled, rng.choice(_SHORT, shape), rng.choice(_SHORT_BATCHES, shape))
    return np.where(np.array([name in form.free for name in names], bool), short, _held_down(form, shape, rng))


def _held_down(form: Form, shape: tuple[int, int], rng: np.random.Generator) -> Array:
    """For sizes such as a filter's: the form's own, or all equal, or each on its own."""
    own = np.broadcast_to(form.model.row(form.survey.sizes), shape)
    choices = [own, np.broadcast_to(rng.choice(_HELD_DOWN[:-2], (shape[0], 1)), shape), rng.choice(_HELD_DOWN, shape)]
    return own if form.rigid else np.asarray(np.choose(rng.integers(0, len(choices), (shape[0], 1)), choices))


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
    aligned = rng.random(lengths.shape) < rng.choice([0.0, 0.2, 0.4, 0.9], (len(lengths), 1))
    kinds = np.where(
        aligned,
        rng.integers(0, len(_ALIGNED), lengths.shape),
        rng.integers(len(_ALIGNED), len(_LENGTHS), lengths.shape),
    )
    choices = [table[np.searchsorted(table, lengths, side="right") - 1] for table in _LENGTHS]
    snapped = np.choose(kinds, choices)
    return np.asarray(np.where(2 * snapped > lengths, snapped, choices[0]))
