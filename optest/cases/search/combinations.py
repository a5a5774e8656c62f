"""A sample of the combinations of conditions that a fault may need, and which of them a case meets.

Each combination is one bit. A case meets hundreds of them at once, which a handful of ANDs finds. All of it is counted
in whole numbers, so the choices are the same on any machine.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from optest.dtypes import Array

# How many conditions on sizes, and how many on other factors, with the 64-bit words that such combinations get. The
# corner cases try the other factors on small sizes.
_KINDS = {(2, 0): 26, (3, 0): 24, (4, 0): 6, (1, 1): 16, (2, 1): 32, (3, 1): 8, (1, 2): 12, (2, 2): 4}
SIZES_NAMED, FACTORS_NAMED = np.repeat(np.array([*_KINDS]), [*_KINDS.values()], axis=0).T
"""For each word."""
_COUNT = 64 * len(SIZES_NAMED)
_RESOLUTION = 1024

Condition = tuple[float, Array]
"""A weight, and for each class of an aspect whether the condition holds in it."""


@dataclass(frozen=True)
class Aspect:
    """One way in which cases differ, such as an axis's length or an input's layout. Each case is in one class of it."""

    subject: object
    """Aspects of one subject are named together, as a length and its remainder are."""
    weight: float
    """How often a fault depends on the subject."""
    named: Sequence[Condition]
    """What a fault that depends on it may need."""
    assumed: Sequence[Condition] = ()
    """What any other fault may need to show at all, with the chance of that. An axis of 1 hides many, for example."""
    assumed_with: object = None
    """Aspects that share this are assumed in the same combinations, as fast paths need all inputs contiguous."""


def draw_combinations(aspects: Sequence[Aspect], how_many: Array, rng: np.random.Generator) -> list[Array]:
    """For each aspect, and each of its classes, the bits of the combinations that the class allows.

    `how_many` says for each word how many subjects are drawn for its combinations.
    """
    weights = {aspect.subject: aspect.weight for aspect in aspects}
    subjects = _draw(list(weights.values()), _luck(rng, how_many.max()))
    subjects[np.arange(len(subjects))[:, None] >= np.repeat(how_many, 64)] = -1
    shared = {key: _luck(rng)[0] for key in dict.fromkeys(aspect.assumed_with for aspect in aspects)}
    found = []
    for aspect, luck in zip(aspects, _luck(rng, len(aspects)), strict=True):
        chances, allowed = zip(*aspect.named, *aspect.assumed, strict=True)
        count, own = len(aspect.named), shared[aspect.assumed_with] if aspect.assumed_with else luck
        conditions = count + _draw([*chances[count:], 1 - sum(chances[count:])], own)
        is_named = (subjects == list(weights).index(aspect.subject)).any(axis=0)
        conditions[is_named] = _draw(chances[:count], luck[is_named])
        table = np.column_stack([*allowed, np.ones_like(allowed[0])])
        found.append(np.packbits(table.take(conditions, axis=1), axis=1).view(np.uint64))
    return found


def _luck(rng: np.random.Generator, rows: int = 1) -> Array:
    return rng.integers(_RESOLUTION, size=(rows, _COUNT), dtype=np.uint16)


def _draw(weights: Sequence[float], luck: Array) -> Array:
    """An index into `weights` for each of `luck`."""
    ends = np.rint(np.cumsum(weights) * (_RESOLUTION / sum(weights)))
    return np.asarray(np.searchsorted(ends, np.arange(_RESOLUTION), side="right").take(luck))


def count(bits: Array) -> Array:
    return np.asarray(np.bitwise_count(bits).sum(axis=-1, dtype=np.int64))
