"""Cuts a large case into blocks that the op treats independently, so that measuring a budget takes little memory."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from optest.cases.case import Case
from optest.cases.evaluation import quietly, scope_with, try_arrays
from optest.dtypes import Array
from optest.ragged import Ragged
from optest.spec.model import OpSpec
from optest.values import with_leaves

LARGEST_WHOLE = 1 << 23
"""A case with a larger array is judged in blocks, if it has an axis for that."""
BLOCK = 1 << 20
_AGREEMENT = 1e-9


@dataclass(frozen=True)
class Block:
    """Some entries along one axis, of every array that has that axis."""

    axis: int
    start: int
    stop: int

    def of(self, array: Array, is_cut: bool = True) -> Array:
        return np.ascontiguousarray(array[self._slices]) if is_cut else array

    def in_whole(self, index: Array, shape: tuple[int, ...]) -> Array:
        """Flat indices in the block of an array of this shape, as flat indices in the array."""
        inner = prod(shape[self.axis + 1 :])
        outer, rest = np.divmod(index, (self.stop - self.start) * inner)
        return np.asarray((outer * shape[self.axis] + self.start) * inner + rest)

    @property
    def _slices(self) -> tuple[slice, ...]:
        return (*[slice(None)] * self.axis, slice(self.start, self.stop))


@dataclass(frozen=True)
class Split:
    """An output that is cut is its blocks' outputs side by side. Any other is their sum, or their mean."""

    case: Case
    blocks: list[Block]
    cut_inputs: list[bool]
    cut_outputs: list[bool]
    averaged: frozenset[int] = frozenset()

    def case_of(self, block: Block) -> Case:
        arrays = map(block.of, self.case.arrays, self.cut_inputs)
        values = with_leaves(list(self.case.inputs.values()), arrays)
        return replace(self.case, inputs=dict(zip(self.case.inputs, values, strict=True)), earlier=None)

    def share(self, block: Block) -> float:
        return (block.stop - block.start) / self.blocks[-1].stop

    def cotangents_of(self, block: Block, cotangents: dict[int, Array]) -> dict[int, Array]:
        """In float64, by the number of their output."""
        return {
            number: block.of(array, self.cut_outputs[number]).astype(np.float64)
            * (self.share(block) if number in self.averaged else 1)
            for number, array in cotangents.items()
        }


def split_of(spec: OpSpec, case: Case, outputs: list[Array]) -> Split | None:
    """The first way to cut the case in which the reference gives the same result block by block as it does whole."""
    largest = max((*case.arrays, *outputs), key=np.size)
    # On patterned values, such as rows that are all alike, blocks could agree by accident.
    if largest.size <= LARGEST_WHOLE or not case.ordinary or any(isinstance(x, Ragged) for x in case.inputs.values()):
        return None
    with quietly():
        return next(filter(None, (_confirmed(spec, each, outputs) for each in _guesses(case, largest, outputs))), None)


def _guesses(case: Case, largest: Array, outputs: list[Array]) -> Iterator[Split]:
    for axis, length in enumerate(largest.shape):
        step = max(1, BLOCK * length // largest.size)
        blocks = [Block(axis, start, min(start + step, length)) for start in range(0, length, step)]
        inputs, results = ([x.shape[axis : axis + 1] == (length,) for x in each] for each in (case.arrays, outputs))
        # Equal lengths need not be one size, as in a product of square matrices.
        alone = [[place == only for place in range(len(inputs))] for only, fits in enumerate(inputs) if fits]
        if len(blocks) > 1:
            yield from (Split(case, blocks, cut, results) for cut in [inputs] * (len(alone) > 1) + alone)


def _confirmed(spec: OpSpec, guess: Split, outputs: list[Array]) -> Split | None:
    reduced = [number for number, is_cut in enumerate(guess.cut_outputs) if not is_cut]
    sums, means = ({number: np.zeros(outputs[number].shape) for number in reduced} for _ in range(2))
    for block in guess.blocks:
        wanted = list(map(block.of, outputs, guess.cut_outputs))
        scope = scope_with(guess.case, list(map(block.of, guess.case.wide_arrays, guess.cut_inputs)))
        if (parts := try_arrays(spec, scope, wanted)) is None:
            return None
        for number, part in enumerate(parts):
            if number in sums:
                sums[number] += part
                means[number] += part * guess.share(block)
            elif not _agree(part, wanted[number]):
                return None
    averaged = frozenset(number for number in reduced if not _agree(sums[number], outputs[number]))
    return replace(guess, averaged=averaged) if all(_agree(means[each], outputs[each]) for each in averaged) else None


def _agree(part: Array, wanted: Array) -> bool:
    if np.array_equal(part, wanted):
        return True
    size = np.abs(wanted, dtype=np.float64).max(where=np.isfinite(wanted), initial=0)
    return bool(np.allclose(part, wanted, 0, _AGREEMENT * size, equal_nan=True))
