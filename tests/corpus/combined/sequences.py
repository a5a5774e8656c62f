"""Faults in ops on ragged batches."""

from math import prod

import numpy as np

from optest import Ragged

from .memory import next_power_of_two, zeroed
from .table import fault, given


def _lengths(x):
    return np.array(x.lod[0], np.int64)


def _owners(x):
    """Each row's sequence."""
    return np.repeat(np.arange(len(x.lod[0])), _lengths(x))


def _steps(x):
    """Each row's place in its sequence."""
    lengths = _lengths(x)
    return np.arange(len(x.data)) - (lengths.cumsum() - lengths)[_owners(x)]


@fault(
    "sequence_pool",
    "output",
    "More than 32 sequences, with an empty one before others in its group of 32.",
    given(lambda r: r.ragged([2] * 10 + [0] + [3] * 30, 3), mode="sum", value=0.0),
)
def sequence_pool_empty_sequence_ends_the_loop(good, x, **attrs):
    out, lengths = good(x, **attrs), _lengths(x)
    if len(lengths) > 32:
        place = np.arange(len(lengths))
        last_empty = np.maximum.accumulate(np.where(lengths == 0, place, -1))
        out[(last_empty // 32 == place // 32) & (last_empty < place)] = 0
    return out


@fault(
    "sequence_softmax",
    "output",
    "A sequence longer than 128, and longer than the first one rounded up to a power of two.",
    given(lambda r: r.ragged([20, 200, 5])),
)
def sequence_softmax_block_sized_by_first_sequence(good, x):
    out = good(x)
    if len(x.data) == 0:
        return out
    beyond = _steps(x) >= max(128, next_power_of_two(x.lod[0][0]))
    if not beyond.any():
        return out
    data = x.data.copy()
    data[beyond] = -np.inf
    return good(Ragged(data, x.lod))


@fault(
    "sequence_reverse",
    "output",
    "More than 256 sequences, and rows of more than one element.",
    given(lambda r: r.ragged([2, 3] * 150, 3)),
)
def sequence_reverse_block_offset_counts_rows(good, x):
    out, width = good(x), prod(x.data.shape[1:])
    if len(x.lod[0]) <= 256 or width <= 1:
        return out
    lengths = _lengths(x)
    base = np.repeat((lengths.cumsum() - lengths)[_owners(x) // 256 * 256], width)
    data = x.data.ravel()[np.arange(x.data.size) - base * (width - 1)]
    return good(Ragged(data.reshape(x.data.shape), x.lod))


@fault(
    "sequence_pool",
    "grad",
    "Mode max, and a largest element more than 255 rows into its sequence.",
    given(lambda r: r.ragged([5, 600], 4), mode="max", value=0.0),
)
def sequence_pool_saves_winners_in_a_byte(good, dout, x, **attrs):
    dx, step = good(dout, x, **attrs), _steps(x)
    late = np.flatnonzero(step > 255)
    if attrs["mode"] != "max" or late.size == 0:
        return dx
    data = zeroed(dx.data, late)
    np.add.at(data, late - step[late] + step[late] % 256, dx.data[late])
    return Ragged(data, x.lod)


@fault(
    "sequence_softmax",
    "grad",
    "Two or more sequences, and one that lies across a multiple of 1,024 rows.",
    given(lambda r: r.ragged([5] * 220)),
)
def sequence_softmax_dot_product_stops_at_block_edge(good, dout, x):
    dx, lengths = good(dout, x), _lengths(x)
    if len(lengths) < 2 or len(x.data) <= 1024:
        return dx
    block, owner = np.arange(len(x.data)) // 1024, _owners(x)
    late = block > (lengths.cumsum() - lengths)[owner] // 1024
    data = good(Ragged(zeroed(dout.data, late), x.lod), x).data
    data[late] = dx.data[late]
    return Ragged(data, x.lod)
