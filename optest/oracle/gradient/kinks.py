"""Tells a kink from a smooth point, also where moving one input at a time shows nothing."""

from collections.abc import Mapping

import numpy as np

from optest.dtypes import Array
from optest.oracle.gradient.differences import REFERENCE_NOISE
from optest.oracle.gradient.objective import Objective

_DRAWS = 8
_SHRINK = 32


def kinked_outputs(objective: Objective, steps: Mapping[int, Array]) -> Array:
    """Which outputs have a kink, under random moves of about `steps` (by position among the case's arrays).

    The effects of two moves fail to add up: in proportion to their size at a kink, and to its square elsewhere.
    """
    wide, rng = objective.case.wide_arrays, objective.case.rng("kinks")

    def change(moves: Mapping[int, Array]) -> Array:
        moved = {position: np.asarray(wide[position] + move) for position, move in moves.items()}
        return np.asarray(objective.at(objective.scope(moved)) - objective.value)

    def defect(moves: Mapping[int, Array], scale: float) -> Array:
        one, other = ({position: scale * pair[side] for position, pair in moves.items()} for side in (0, 1))
        both = {position: one[position] + other[position] for position in moves}
        return np.asarray(np.abs(change(one) + change(other) - change(both)))

    # The roundings of a long sum add up like a random walk.
    walk = max(1.0, np.sqrt(objective.expected.summation.terms) / 2)
    noise = 4 * walk * REFERENCE_NOISE * (np.abs(objective.value) + objective.spread)
    kinked = np.zeros(objective.value.size, bool)
    for _ in range(_DRAWS):
        moves = {
            position: rng.standard_normal((2, *wide[position].shape)) * step.reshape(wide[position].shape)
            for position, step in steps.items()
        }
        near = defect(moves, 1 / _SHRINK)
        kinked |= (near > noise) & (near * _SHRINK > defect(moves, 1) / 2)
    return kinked
