"""A grid of middling sizes, by role, and the classes of sizes that each of its shapes is in."""

from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from optest.cases.case import seeded
from optest.dtypes import Array

# The conditions on one length, each with its weight.
_LONGER_THAN = {
    7: 3, 15: 2, 32: 4, 64: 3, 128: 4, 256: 4, 512: 3, 1024: 4, 2048: 3, 4096: 3, 8192: 2, 2**15: 2, 2**16: 2,
}  # fmt: skip
_MULTIPLE_OF = {8: 6, 64: 3}
_WITH_A_TAIL, _SEVERAL, _SHORT, _ONE = 6, 3, 2, 3
_WEIGHTS = (*_LONGER_THAN.values(), *_MULTIPLE_OF.values(), _WITH_A_TAIL, _SEVERAL, _SHORT, _ONE)
# What a condition's weight is multiplied by when it stands alone.
_ALONE = 30
_A_VECTOR, _A_WARP = 8, 32
_MOST_IN_A_PAIR = 2**19

_FEW = (2, 3)
_MODEST = (1, 5, 6, 8, 12, 16, 16, 19, 24, 32, 35, 40, 64, 67)
_PAST_A_TILE = (72, 131, 136, 192, 261, 264, 320)
_LONG = (*_PAST_A_TILE, 521, 576, 1_029, 1_088, 2_053, 2_112, 4_101, 4_160, 8_197, 8_256, 32_771, 65_541)
_SHAPES_FOR_A_ROLE = 160
_NONE_LONG, _TWO_LONG, _ALL_MODEST = 0.1, 0.33, 0.3


class Grid(NamedTuple):
    lengths: Array
    """A row for each shape, and a column for each role."""
    classes: Array
    """A row for each shape, and a column for each class."""
    weights: Array
    """For each class."""
    roles: Array
    """For each class, the places of the two roles that it is about. They may be the same."""
    is_pair: Array
    """For each class, whether it has two conditions."""


@lru_cache(maxsize=16)
def grid_for(roles: int, seed: int) -> Grid:
    """Mostly one role is long, and a second is modest or past a tile. The others are all very short, or all modest."""
    rng, shape = seeded(seed, roles, "grid"), (_SHAPES_FOR_A_ROLE * roles, roles)
    few, modest, past_a_tile, long = (rng.choice(each, shape) for each in (_FEW, _MODEST, _PAST_A_TILE, _LONG))
    luck, turns = rng.random((3, shape[0], 1)), rng.random(shape).argsort(axis=1)
    first, second = np.where(luck[0] < _NONE_LONG, modest, long), np.where(luck[1] < _TWO_LONG, past_a_tile, modest)
    others = np.where(luck[2] < _ALL_MODEST, modest, few)
    lengths = np.unique(np.choose(np.minimum(turns, 2), [first, second, others]), axis=0)
    one, other = pairs = _pairs(roles)
    weights = np.tile(_WEIGHTS, roles)
    weights = weights[one] * np.where(one == other, _ALONE, weights[other])
    return Grid(lengths, classes_of(lengths), weights, pairs.T // len(_WEIGHTS), one != other)


def classes_of(lengths: Array) -> Array:
    """For each row of lengths, whether it is in each class. A role that is absent has the length 0.

    An axis of length 1 hides most faults, so a row that has one is only in the classes that ask for it.
    """
    each, (count, roles) = lengths[..., None], lengths.shape
    conditions = [
        each > np.array([*_LONGER_THAN]),
        (each % np.array([*_MULTIPLE_OF]) == 0) & (each > 0),
        (each % _A_VECTOR > 0) & (each > _A_VECTOR),
        each > 1,
        (each > 1) & (each <= _A_WARP),
        each == 1,
    ]
    holds = np.concatenate(conditions, axis=-1).reshape(count, roles * len(_WEIGHTS))
    one, other = pairs = _pairs(roles)
    asks = pairs % len(_WEIGHTS) == len(_WEIGHTS) - 1
    ones_asked = asks[0].astype(int) + (asks[1] & (one != other))
    return np.asarray(holds[:, one] & holds[:, other] & (ones_asked >= (each == 1).sum(axis=1)), np.float32)


@lru_cache(maxsize=16)
def _pairs(roles: int) -> Array:
    """Each condition with itself, with each of another role, and a least length with a remainder of the same role."""
    count, bounds = len(_WEIGHTS), [*_LONGER_THAN]

    def is_useful(one: int, other: int) -> bool:
        (role, first), (other_role, second) = divmod(one, count), divmod(other, count)
        if role == other_role:
            return first < len(bounds) <= second <= len(bounds) + len(_MULTIPLE_OF)
        return max(first, second) >= len(bounds) or bounds[first] * bounds[second] <= _MOST_IN_A_PAIR

    pairs = (pair for pair in combinations(range(roles * count), 2) if is_useful(*pair))
    return np.array([*((each, each) for each in range(roles * count)), *pairs]).T
