"""Searches a long, dense axis for its worst element, where a difference for each would cost too much."""

import numpy as np

from optest.dtypes import Array, ulp
from optest.oracle.gradient.differences import REFERENCE_NOISE, Differences, norm
from optest.reference.protocol import signed_noise

# Smaller than a single element's step: all elements move at once, and sorted neighbours should not change places.
_STEP = 2.0**-22
_MOST_BOOST = 16
_BLOCKS, _FEWER_BLOCKS = 256, 8
_SMALLEST_BLOCK = 64
_BLOCKS_SEARCHED = 4
# Correct rounding leaves errors of 0.29 ulp, root mean square; four such deviations are still only rounding.
_ROUNDING_ULPS = 1.2


def suspects(differences: Differences, got: Array, dtype: str) -> Array:
    """The elements to judge one by one: each group's ends and largest, and the one that bisection blames.

    The whole gradient is compared with the reference along a random direction. Where they disagree by more than
    rounding, the half that disagrees more is followed down to one element.
    """
    members = differences.groups.members
    count, length = members.shape
    rng = differences.objective.case.rng("direction")
    usable = differences.decidable[members]
    gradient = got[members]
    broken = usable & ~np.isfinite(gradient)
    moving = usable & ~broken & np.isfinite(differences.x[members])
    gradient = np.where(moving, gradient, 0)
    direction = signed_noise(rng, members.shape) * _steps(differences, gradient) * moving

    total = _residual(differences, gradient, direction)
    rounding = _ROUNDING_ULPS * norm(ulp(gradient, dtype) * direction)
    noise = REFERENCE_NOISE * (differences.output_size + norm(gradient * differences.magnitude[members]))
    chosen = [np.zeros(count, int), np.full(count, length - 1), np.argmax(np.abs(gradient), axis=1)]
    if broken.any():
        chosen.append(np.argmax(broken, axis=1))
    if not (np.abs(total) <= rounding + noise)[moving.any(axis=1)].all():
        chosen += [*_blamed(differences, gradient, direction, total), rng.integers(0, length, count)]
    return np.unique(members[np.arange(count), np.array(chosen)])


def _residual(differences: Differences, gradient: Array, direction: Array) -> Array:
    """For each group: the kernel's gradient along `direction`, less the reference's."""
    objective, members = differences.objective, differences.groups.members
    step = np.empty(differences.x.size)
    step[members] = direction
    up, down = differences.x + step, differences.x - step
    ends = [
        objective.at(objective.scope({differences.position: end.reshape(differences.array.shape)}))
        for end in (up, down)
    ]
    measured = (differences.groups.split(ends[0] - ends[1]) * differences.weights).sum(axis=1)
    return np.asarray(((gradient * np.where(step == 0, 0, up - down)[members]).sum(axis=1) - measured) / 2)


def _steps(differences: Differences, gradient: Array) -> Array:
    """About one size for all, but larger where the gradient is small, so that its errors weigh as much."""
    sizes = np.abs(gradient)
    typical = sizes.mean(axis=1, keepdims=True)
    boost = np.sqrt(np.nan_to_num(typical / np.clip(sizes, typical / _MOST_BOOST**2, None), nan=1))
    magnitude = differences.magnitude[differences.groups.members]
    steps = np.maximum(differences.typical * _STEP * boost, magnitude * 2.0**-40)
    # A small element must not cross zero, where many functions have a kink or a pole.
    return np.asarray(np.where(magnitude > 0, np.minimum(steps, magnitude / 256), steps))


def _blamed(differences: Differences, gradient: Array, direction: Array, total: Array) -> list[Array]:
    """For each group, the elements that bisection finds in the blocks that disagree most.

    In a block, one element's error stands out from the valid errors of the rest as it may not along the whole axis.
    """
    count, length = direction.shape
    columns = np.arange(length)
    thorough = differences.objective.case.exhaustive
    blocks = max(1, min(_BLOCKS if thorough else _FEWER_BLOCKS, length // _SMALLEST_BLOCK))
    edges = np.linspace(0, length, blocks + 1).astype(int)

    def residual(low: Array, high: Array) -> Array:
        return _residual(differences, gradient, direction * ((columns >= low[..., None]) & (columns < high[..., None])))

    residuals = np.array([residual(edges[at], edges[at + 1]) for at in range(blocks)]) if blocks > 1 else total[None]
    found = []
    for block in np.argsort(-np.abs(residuals), axis=0)[: _BLOCKS_SEARCHED if thorough else 1]:
        low, high, inside = edges[block], edges[block + 1], residuals[block, np.arange(count)]
        while (high - low > 1).any():
            middle = (low + high + 1) // 2
            left = residual(low, middle)
            go_left = ~(np.abs(left) < np.abs(inside - left)) | (middle == high)
            low, high = np.where(go_left, low, middle), np.where(go_left, middle, high)
            inside = np.where(go_left, left, inside - left)
        found.append(low)
    return found
