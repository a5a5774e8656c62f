"""The private arrays that one call is given, and what the call has done to them."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np

from optest.backend.arrays.base import Arrays, geometry, is_whole, memory_behind, place
from optest.cases.case import Case
from optest.cases.layouts import lay_out, padding_of, poison_for, view_of
from optest.dtypes import Array
from optest.oracle.verdict import Mismatch
from optest.values import Raw, map_leaves

OUT = "out"
COTANGENT = "dout"

_BITS = {size: np.dtype(f"uint{8 * size}") for size in (1, 2, 4, 8)}
_MOST_COMPARED_AS_BYTES = 4096
_LARGEST_TILE = 1 << 18


def same_bits(first: Array, second: Array) -> bool:
    if first.shape != second.shape or first.dtype != second.dtype:
        return False
    if first.size <= _MOST_COMPARED_AS_BYTES:
        return first.tobytes() == second.tobytes()
    if first.flags.c_contiguous and second.flags.c_contiguous and first.nbytes % 8 == 0:
        first, second = (array.reshape(-1).view(np.uint64) for array in (first, second))
    return _count_different(first, second) == 0


def _count_different(first: Array, second: Array) -> int:
    """By their bits. `second` has the shape of `first`, or is 0-d."""
    first, second = first.view(_BITS[first.itemsize]), second.view(_BITS[first.itemsize])
    if first.size <= _LARGEST_TILE:
        return int(np.count_nonzero(first != second))
    if first.flags.c_contiguous and second.flags.c_contiguous:
        first, second = first.ravel(), second.ravel()
    # Tiles need little memory, and stay in the cache even where one array lies transposed.
    second = np.broadcast_to(second, first.shape)
    longest = int(np.argmax(first.shape))
    halves = (np.array_split(array, 2, longest) for array in (first, second))
    return sum(map(_count_different, *halves))


@dataclass(frozen=True)
class _Padding:
    """The rest of an array's allocation."""

    read_memory: Callable[[], Array]
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int

    def changed(self) -> bool:
        """It is all one value, so no copy is kept: whatever differs from that value must lie inside the array."""
        memory = self.read_memory()
        inside, value = view_of(memory, self.shape, self.strides, self.offset), padding_of(memory.dtype)
        return _count_different(memory, value) != _count_different(inside, value)


class _Given(NamedTuple):
    name: str
    native: Any
    values: Array
    writable: bool
    padding: _Padding | None = None


class Arguments:
    """`writable` names the inputs that the kernel has leave to change and to return."""

    def __init__(self, arrays: Arrays, writable: frozenset[str]) -> None:
        self._arrays, self._writable = arrays, writable
        self._given: list[_Given] = []
        self._buffers: list[_Given] = []

    def inputs(self, case: Case) -> dict[str, Any]:
        """Call this first: the arrays keep their positions in the case."""

        def native(array: Array) -> Any:
            position = len(self._given)
            return self._input(case.owners[position], array, case.layouts.get(position, ""))

        return {
            name: deepcopy(value.value) if isinstance(value, Raw) else map_leaves(native, value)
            for name, value in case.inputs.items()
        }

    def cotangent(self, value: Any, layout: str) -> Any:
        return map_leaves(lambda array: self._input(COTANGENT, array, layout), value)

    def out(self, right: Any, layout: str) -> Any:
        """Buffers in the form of the result `right`, in which no element is right yet."""

        def buffer(array: Array) -> Any:
            self._buffers.append(self._place(OUT, poison_for(array), layout, writable=True))
            return self._buffers[-1].native

        return map_leaves(buffer, right)

    def _input(self, name: str, array: Array, layout: str) -> Any:
        self._given.append(self._place(name, array, layout, name in self._writable))
        return self._given[-1].native

    def _place(self, name: str, array: Array, layout: str, writable: bool) -> _Given:
        arrays = self._arrays
        if not layout and not writable:
            private = array if arrays.copies and is_whole(array) else array.copy()
            return _Given(name, arrays.to_native(private), array, writable)
        view = lay_out(array, layout, writable=writable and not arrays.immutable)
        placed = place(arrays, view)
        # The rows of a broadcast axis are one and the same memory.
        distinct = tuple(
            size if stride else min(size, 1) for size, stride in zip(view.shape, view.strides, strict=True)
        )
        if memory_behind(view).size == prod(distinct):
            return _Given(name, placed.native, array, writable)
        return _Given(name, placed.native, array, writable, _Padding(placed.read_memory, distinct, *geometry(view)))

    def damage(self) -> Mismatch | None:
        for each in self._given:
            if not each.writable and not self._untouched(each):
                return Mismatch("input_modified", f"the kernel changed its input {each.name}")
        for each in self._given:
            if each.padding and each.padding.changed():
                return Mismatch("input_modified", f"the kernel wrote to the memory around its input {each.name}")
        for each in self._buffers:
            if each.padding and each.padding.changed():
                return Mismatch("input_modified", "the kernel wrote to the memory around `out`")
            if each.values.size and self._untouched(each):
                return Mismatch("structure", "the kernel wrote nothing to `out`")
        return None

    def _untouched(self, given: _Given) -> bool:
        try:
            return same_bits(self._arrays.to_numpy(given.native), given.values)
        except RuntimeError:
            if not self._arrays.immutable:
                raise
            return False  # The kernel donated its memory.

    def aliased_by(self, native: Any) -> list[int]:
        """The positions, in the case's arrays, of the inputs that `native` shares memory with, without leave."""
        if self._arrays.immutable or isinstance(native, np.generic):
            return []
        return [
            position
            for position, each in enumerate(self._given)
            if not each.writable and each.values.size and self._arrays.shares_memory(native, each.native)
        ]
