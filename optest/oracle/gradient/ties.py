"""Checks that the gradients of tied inputs add up.

Each of them alone may lie between its one-sided slopes, as (1, 1) and (0, 0) do for maximum(x, x). Moving them all
together leaves the tie in place, and shows what their sum must be.
"""

from collections.abc import Mapping

import numpy as np

from optest.dtypes import DTYPES, Array, name_of
from optest.oracle.gradient.budget import KINK
from optest.oracle.gradient.differences import REFERENCE_NOISE, power_of_two
from optest.oracle.gradient.elements import ElementStates
from optest.oracle.gradient.kinks import kinked_outputs
from optest.oracle.gradient.objective import Objective
from optest.oracle.model import INPUT_ROUNDINGS, RESULT_ULPS
from optest.oracle.verdict import Mismatch

_MOST_VALUES = 5
_STEPS = (2.0**-24, 2.0**-32)
_SAME_SLOPE = 0.01


def tie_mismatch(objective: Objective, states: Mapping[int, ElementStates]) -> Mismatch | None:
    """`states` is by position among the case's arrays."""
    # Unmeasured elements are worth this only where they are known to differ from the reference's own gradient.
    unseen = any(each.projected and not each.used[each.unmeasured].any() for each in states.values())
    if unseen and not objective.case.exhaustive:
        return None
    for value in _tied_values(objective, states):
        if found := _judge_value(objective, states, value):
            return found
    return None


def _tied_values(objective: Objective, states: Mapping[int, ElementStates]) -> list[float]:
    """The most repeated values among those at a kink. A zero gradient may hide one, as in a median of equal values."""
    wide = objective.case.wide_arrays
    flat = not objective.case.elementwise and objective.case.exhaustive
    doubtful = [
        wide[position].ravel()[each.settled & (each.kinked | (flat & (each.want == 0))) | each.unmeasured]
        for position, each in states.items()
    ]
    candidates = np.concatenate(doubtful)
    if not candidates.size:
        return []
    # An element may match the reference's own gradient, and so go unmeasured, while its twin does not.
    inputs = np.concatenate([wide[position].ravel()[~each.undecided] for position, each in states.items()])
    values, counts = np.unique(inputs[np.isin(inputs, candidates)], return_counts=True)
    order = [place for place in np.argsort(-counts, kind="stable") if counts[place] > 1 and np.isfinite(values[place])]
    return [float(values[place]) for place in order[:_MOST_VALUES]]


def _judge_value(objective: Objective, states: Mapping[int, ElementStates], value: float) -> Mismatch | None:
    wide = objective.case.wide_arrays
    tied = {position: (wide[position].ravel() == value) for position in states}
    if any((members & states[position].undecided).any() for position, members in tied.items()):
        return None
    total = allowed = 0.0
    for position, members in tied.items():
        each = states[position]
        total += float(each.got[members].sum())
        ulp = DTYPES[name_of(objective.case.arrays[position])].eps * np.abs(each.got)
        # A long sum's rounding may hide its share of the tie, so that it seems to match the reference.
        measured = np.where(each.kinked, each.budget, np.abs(each.got - each.want) + RESULT_ULPS * ulp)
        assumed = 2 * INPUT_ROUNDINGS * ulp
        allowed += float(np.where(each.unmeasured, assumed, measured)[members].sum())
        allowed += KINK * float(np.abs(each.got[members]).sum())
    scale = float(power_of_two(np.array(abs(value) or 1.0)))
    middle, width = joint_slope(objective, tied, scale * _STEPS[0])
    error = abs(total - middle) - width
    if not error > allowed:
        return None  # What follows only allows more, and takes far longer.
    closer, narrower = joint_slope(objective, tied, scale * _STEPS[1])
    noise, finer_noise = (slope_noise(objective, scale * step) for step in _STEPS)
    steady = abs(middle - closer) + abs(width - narrower) <= _SAME_SLOPE * (abs(middle) + width) + noise + finer_noise
    allowed += noise + finer_noise + KINK * abs(middle)
    if not (steady and error > allowed):
        return None
    if not kinked_outputs(
        objective, {place: members * scale * _STEPS[0] * 16 for place, members in tied.items()}
    ).any():
        return None
    position = next(place for place, members in tied.items() if members.any())
    kinks = tied[position] & states[position].kinked
    index = np.unravel_index(np.argmax(kinks if kinks.any() else tied[position]), wide[position].shape)
    count = sum(int(members.sum()) for members in tied.values())
    valid = f"{middle:.6g}" if width <= allowed else f"{middle - width:.6g} to {middle + width:.6g}"
    message = (
        f"the gradients of {count} inputs tied at {value:g} are no valid subgradient\n"
        f"worst at {[int(each) for each in index]} of {objective.case.owners[position]} and its ties: "
        f"they add up to {total:.6g}, expected {valid}"
    )
    return Mismatch("subgradient", message, error / allowed if allowed else None)


def joint_slope(objective: Objective, tied: Mapping[int, Array], step: float) -> tuple[float, float]:
    """The slope as the tied inputs move together: its middle and its half-width."""
    wide, usable = objective.case.wide_arrays, ~objective.unusable

    def change(by: float) -> Array:
        moved = {place: np.asarray(wide[place] + by * mask.reshape(wide[place].shape)) for place, mask in tied.items()}
        return np.asarray(((objective.at(objective.scope(moved)) - objective.value) * objective.weights)[usable] / by)

    rise, fall = change(step), change(-step)
    return float((rise + fall).sum() / 2), float(np.abs(rise - fall).sum() / 2)


def slope_noise(objective: Objective, step: float) -> float:
    sizes = (np.abs(objective.value) + objective.spread) * np.abs(objective.weights)
    return float(REFERENCE_NOISE * sizes[~objective.unusable].sum() / step)
