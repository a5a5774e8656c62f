"""The private arrays that one call is given, and what the call has done to them."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from optest.backend.arrays.base import Arrays, Placed, geometry, is_whole, memory_behind, place
from optest.cases.case import Case
from optest.cases.layouts import lay_out, poison_for, view_of
from optest.dtypes import Array
from optest.oracle.outputs import CHUNK
from optest.oracle.verdict import Mismatch
from optest.values import Raw, map_leaves, with_leaves

OUT = "out"
COTANGENT = "dout"


def same_bits(first: Array, second: Array) -> bool:
    if first.shape != second.shape or first.dtype != second.dtype:
        return False
    if first.size <= 4096:
        return first.tobytes() == second.tobytes()
    bits = f"uint{8 * first.itemsize}"
    mine, theirs = first.reshape(-1).view(bits), second.reshape(-1).view(bits)
    return all((mine[at : at + CHUNK] == theirs[at : at + CHUNK]).all() for at in range(0, mine.size, CHUNK))


@dataclass(frozen=True)
class _Given:
    name: str
    placed: Placed
    values: Array
    writable: bool
    memory: Array | None
    """What the allocation held before the call, if there is more in it than the array."""
    geometry: tuple[tuple[int, ...], int]

    def surroundings_changed(self) -> bool:
        if self.memory is None:
            return False
        now = self.placed.read_memory()
        if self.writable and now.shape == self.memory.shape:
            now = now.copy()
            view_of(now, self.values.shape, *self.geometry)[...] = self.values
        return not same_bits(now, self.memory)


class Arguments:
    """`writable` names the inputs that the kernel has leave to change and to return."""

    def __init__(self, arrays: Arrays, writable: frozenset[str]) -> None:
        self._arrays, self._writable = arrays, writable
        self._given: list[_Given] = []
        self._buffers: list[_Given] = []

    def inputs(self, case: Case) -> dict[str, Any]:
        natives = [
            self._input(name, array, case.layouts.get(position, ""))
            for position, (name, array) in enumerate(zip(case.owners, case.arrays, strict=True))
        ]
        inputs = zip(case.inputs, with_leaves(list(case.inputs.values()), natives), strict=True)
        return {name: deepcopy(each.value) if isinstance(each, Raw) else each for name, each in inputs}

    def cotangent(self, value: Any, layout: str) -> Any:
        return map_leaves(lambda array: self._input(COTANGENT, array, layout), value)

    def out(self, right: Any, layout: str) -> Any:
        """Buffers in the form of the result `right`, in which no element is right yet."""

        def buffer(array: Array) -> Any:
            self._buffers.append(self._place(OUT, poison_for(array), layout, writable=True))
            return self._buffers[-1].placed.native

        return map_leaves(buffer, right)

    def _input(self, name: str, array: Array, layout: str) -> Any:
        self._given.append(self._place(name, array, layout, name in self._writable))
        return self._given[-1].placed.native

    def _place(self, name: str, array: Array, layout: str, writable: bool) -> _Given:
        view = lay_out(array, layout, writable=writable and not self._arrays.immutable)
        memory, where = (None, ((), 0)) if is_whole(view) else (memory_behind(view).copy(), geometry(view))
        return _Given(name, place(self._arrays, view), array, writable, memory, where)

    def damage(self) -> Mismatch | None:
        for each in self._given:
            if not each.writable and not self._untouched(each):
                return Mismatch("input_modified", f"the kernel changed its input {each.name}")
        for each in self._given:
            if each.surroundings_changed():
                return Mismatch("input_modified", f"the kernel wrote to the memory around its input {each.name}")
        for each in self._buffers:
            if each.surroundings_changed():
                return Mismatch("input_modified", "the kernel wrote to the memory around `out`")
            if each.values.size and self._untouched(each):
                return Mismatch("structure", "the kernel wrote nothing to `out`")
        return None

    def _untouched(self, given: _Given) -> bool:
        return same_bits(self._arrays.to_numpy(given.placed.native), given.values)

    def aliased_by(self, native: Any) -> list[int]:
        """The positions, in the case's arrays, of the inputs that `native` shares memory with, without leave."""
        if self._arrays.immutable or np.isscalar(native):
            return []
        return [
            position
            for position, each in enumerate(self._given)
            # The backward of an addition or a reshape passes its cotangent on, in every framework.
            if not each.writable and each.name != COTANGENT and each.values.size
            if self._arrays.shares_memory(native, each.placed.native)
        ]
