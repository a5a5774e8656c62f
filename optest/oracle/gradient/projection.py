"""Searches a long, dense axis for its worst element, where a difference for each would cost too much."""

import numpy as np

from optest.dtypes import Array, ulp
from optest.oracle.gradient.differences import REFERENCE_NOISE, Differences, norm
from optest.oracle.noisy import signed_noise

# Smaller than a single element's step: all elements move at once, and sorted neighbours should not change places.
_STEP_SHARE = 2.0**-4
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
    direction = signed_noise(rng, members.shape) * differences.first_steps(members) * _STEP_SHARE * moving

    total = _residual(differences, gradient, direction)
    rounding = _ROUNDING_ULPS * norm(ulp(gradient, dtype) * direction)
    noise = REFERENCE_NOISE * (differences.output_size + norm(gradient * differences.magnitude[members]))
    chosen = [np.zeros(count, int), np.full(count, length - 1), np.argmax(np.abs(gradient), axis=1)]
    if broken.any():
        chosen.append(np.argmax(broken, axis=1))
    if not (np.abs(total) <= rounding + noise)[moving.any(axis=1)].all():
        chosen += [_bisect(differences, gradient, direction, total), rng.integers(0, length, count)]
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


def _bisect(differences: Differences, gradient: Array, direction: Array, total: Array) -> Array:
    count, length = direction.shape
    columns = np.arange(length)
    low, high = np.zeros(count, int), np.full(count, length)
    while (high - low > 1).any():
        middle = (low + high + 1) // 2
        left = _residual(differences, gradient, direction * ((columns >= low[:, None]) & (columns < middle[:, None])))
        go_left = ~(np.abs(left) < np.abs(total - left)) | (middle == high)
        low, high = np.where(go_left, low, middle), np.where(go_left, middle, high)
        total = np.where(go_left, left, total - left)
    return low
