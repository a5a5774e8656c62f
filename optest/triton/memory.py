"""Checks each load, store and atomic against the allocation from which its pointer came.

A pointer argument carries the number of its allocation in the bits above the address. The number survives any
arithmetic, so an access that runs from one tensor into another is caught too, wherever the allocator put them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from triton._C.libtriton import interpreter as native
from triton._C.libtriton import ir
from triton.runtime.interpreter import InterpreterBuilder, TensorHandle

from optest.dtypes import Array
from optest.triton.gaps import decline, numpy_dtype

_ADDRESS_BITS = 48
_ADDRESS = (1 << _ADDRESS_BITS) - 1


class BadAccess(Exception):
    """Not an IndexError, which a spec may expect of a kernel that checks its indices."""


@dataclass(frozen=True)
class _Allocation:
    name: str
    start: int
    end: int
    argument: int
    """The address of the first argument that lies in it."""


class Memory:
    """The allocations of the launch in progress."""

    def __init__(self) -> None:
        self._allocations: list[_Allocation] = []

    def start_launch(self) -> None:
        self._allocations.clear()

    def tag(self, name: str, tensor: Any) -> int:
        """The bits to add to the address of a tensor, or of a `triton.reinterpret` of one."""
        tensor = getattr(tensor, "base", tensor)
        if tensor.device.type != "cpu":
            decline(f"a kernel whose argument {name} is on {tensor.device}")
        storage = tensor.untyped_storage()
        start, end = storage.data_ptr(), storage.data_ptr() + storage.nbytes()
        known = [(each.start, each.end) for each in self._allocations]
        if start == end or (start, end) not in known:
            self._allocations.append(_Allocation(name, start, end, tensor.data_ptr()))
            return len(self._allocations) << _ADDRESS_BITS
        return (known.index((start, end)) + 1) << _ADDRESS_BITS

    def checked(self, verb: str, pointers: Any, mask: Any) -> Any:
        """The pointers as plain addresses."""
        size = numpy_dtype(pointers.get_element_ty()).itemsize
        active = pointers.data if mask is None else pointers.data[np.asarray(mask.data, bool)]
        if active.size:
            self._check(verb, active, size)
        return TensorHandle(pointers.data & np.uint64(_ADDRESS), pointers.dtype)

    def _check(self, verb: str, pointers: Array, size: int) -> None:
        low, high = int(pointers.min()), int(pointers.max())
        number = low >> _ADDRESS_BITS
        if high >> _ADDRESS_BITS != number:
            numbers = pointers >> np.uint64(_ADDRESS_BITS)
            for each in np.unique(numbers):
                self._check(verb, pointers[numbers == each], size)
        elif number > len(self._allocations):
            raise BadAccess(f"{verb} is far outside every argument")
        elif number:  # A pointer that was made from an integer has no number, and cannot be checked.
            allocation = self._allocations[number - 1]
            for address in (low & _ADDRESS, high & _ADDRESS):
                if not allocation.start <= address <= allocation.end - size:
                    raise BadAccess(_out_of_bounds(verb, allocation, address, size))
            if low % size:
                raise BadAccess(f"{verb} of {size} bytes from {allocation.name} is misaligned")


def _out_of_bounds(verb: str, allocation: _Allocation, address: int, size: int) -> str:
    at, first, end = ((each - allocation.argument) // size for each in (address, allocation.start, allocation.end))
    held = f"whose memory holds offsets {first:,} to {end - 1:,}" if end > first else "which is empty"
    return f"{verb} is out of bounds at offset {at:,} of {allocation.name}, {held}"


MEMORY = Memory()


def guard() -> None:
    """Every other access of the interpreter's goes through these."""
    builder = InterpreterBuilder
    update: Callable[..., Any] = builder.create_atomic_rmw
    swap: Callable[..., Any] = builder.create_atomic_cas

    def checked_load(self: Any, pointers: Any, mask: Any, other: Any, *hints: Any, **named_hints: Any) -> Any:
        element = pointers.get_element_ty()
        masked = np.zeros(pointers.data.shape, numpy_dtype(element)) if other is None else other.data
        return TensorHandle(_load(MEMORY.checked("a load", pointers, mask).data, mask.data, masked), element)

    def checked_store(self: Any, pointers: Any, values: Any, mask: Any, *hints: Any) -> None:
        native.store(MEMORY.checked("a store", pointers, mask).data, _bits(values.data), mask.data)

    def checked_swap(self: Any, pointers: Any, *args: Any) -> Any:
        return swap(self, MEMORY.checked("an atomic", pointers, None), *args)

    def checked_update(self: Any, operation: Any, pointers: Any, values: Any, mask: Any, *args: Any) -> Any:
        pointers = MEMORY.checked("an atomic", pointers, mask)
        if operation == ir.ATOMIC_OP.FADD and values.data.itemsize == 2:
            return TensorHandle(_add_halves(pointers.data, values.data, mask.data), values.dtype.scalar)
        return update(self, operation, pointers, values, mask, *args)

    builder.create_masked_load, builder.create_masked_store = checked_load, checked_store
    builder.create_atomic_cas, builder.create_atomic_rmw = checked_swap, checked_update
    builder.create_ptr_to_int = lambda self, pointers, to: TensorHandle(
        (pointers.data & np.uint64(_ADDRESS)).astype(numpy_dtype(to)), to.scalar
    )


def _bits(values: Array) -> Array:
    """Triton's native code knows none of ml_dtypes' types."""
    return np.ascontiguousarray(values).view(f"u{values.itemsize}")


def _load(addresses: Array, mask: Array, masked: Array) -> Array:
    bits = _bits(masked)
    return np.asarray(native.load(addresses, mask, bits, bits.dtype).view(masked.dtype))


def _add_halves(addresses: Array, values: Array, mask: Array) -> Array:
    """An atomic add, which the interpreter lacks for bfloat16. Each round takes one lane of each address."""
    before = np.zeros(values.size, values.dtype)
    waiting = np.flatnonzero(mask)
    while waiting.size:
        targets, first = np.unique(addresses.ravel()[waiting], return_index=True)
        lanes, everywhere = waiting[first], np.ones(first.size, bool)
        before[lanes] = _load(targets, everywhere, before[lanes])
        native.store(targets, _bits(before[lanes] + values.ravel()[lanes]), everywhere)
        waiting = np.delete(waiting, first)
    return before.reshape(values.shape)
