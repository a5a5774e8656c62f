"""What optest asks of an array library, and how it puts an array there with its layout."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from importlib import import_module
from math import prod
from typing import Any

import numpy as np

from optest.dtypes import Array
from optest.errors import Unsupported, UsageError, suggestion

LIBRARIES = ("numpy", "torch", "jax", "paddle", "cupy")


class Arrays:
    """An array library, for `Backend(name, arrays=MyArrays())`. This class itself is NumPy.

    A subclass needs `to_native` and `to_numpy`. It overrides the other methods as far as its library has strides,
    autodiff, devices and asynchronous work.
    """

    device = "cpu"
    """Its name, for the report and for known failures."""
    immutable = False
    """No kernel can write to an array. A result may then share memory with an input, and `out=True` is refused."""
    copies = False
    """`to_native` always copies, so optest need not. This saves time and memory, and changes no verdict."""
    negative_strides = True
    """Whether `as_strided` takes them. If not, a reversed array arrives contiguous."""

    def __init__(self, device: str | None = None) -> None:
        self.device = device or "cpu"

    @staticmethod
    def of(library: str, device: str | None = None) -> "Arrays":
        """One of the libraries that optest knows: "numpy", "torch", "jax", "paddle" or "cupy"."""
        if library not in LIBRARIES:
            raise UsageError(
                f"arrays={library!r} is not one of {', '.join(LIBRARIES)}, nor an instance of optest.Arrays."
                + suggestion(str(library), LIBRARIES)
            )
        if library == "numpy":
            return Arrays(device)
        arrays: Arrays = import_module(f"{__package__}.{library}").Library(device)
        return arrays

    @property
    def differentiates(self) -> bool:
        return type(self).pull_back is not Arrays.pull_back

    def versions(self) -> dict[str, str]:
        """Package versions, for the report and for known failures."""
        return {}

    def to_native(self, array: Array) -> Any:
        """`array` on the device, copied or not. Raises Unsupported for a dtype that the library lacks.

        It is contiguous if the subclass has `as_strided`. bfloat16 and narrower dtypes are those of ml_dtypes.
        """
        return array

    def to_numpy(self, native: Any) -> Array:
        """The present contents of `native`, copied or not. Raises TypeError for what is no array of this library."""
        if not isinstance(native, (np.ndarray, np.generic)):
            raise TypeError(f"a {type(native).__name__} is not an array")
        return np.asarray(native)

    def as_strided(self, memory: Any, shape: tuple[int, ...], strides: tuple[int, ...], offset: int) -> Any:
        """A view of the flat native array `memory`. The strides and the offset count elements, not bytes."""
        raise NotImplementedError

    def pull_back(
        self, function: Callable[[Sequence[Any]], Sequence[Any]], primals: Sequence[Any], cotangents: Sequence[Any]
    ) -> list[Any]:
        """The library's vjp: a gradient for each primal, given a cotangent for each result of `function`."""
        raise Unsupported("no backward kernel")

    def writable(self, traced: Any) -> Any:
        """An argument of `pull_back`'s `function`, in a form that a kernel may change in place."""
        return traced

    def shares_memory(self, first: Any, second: Any) -> bool:
        """Override this if `to_numpy` copies."""
        return bool(np.may_share_memory(self.to_numpy(first), self.to_numpy(second)))

    def on_device(self) -> AbstractContextManager[object]:
        """Makes `device` the current one, around each call of a kernel."""
        return nullcontext()

    def synchronize(self) -> None:
        """Waits for all work on the device, on every stream. It is called before and after each kernel."""


@dataclass(frozen=True)
class Placed:
    native: Any
    read_memory: Callable[[], Array]
    """The present contents of the allocation of which `native` is a part, flat."""


def place(arrays: Arrays, view: Array) -> Placed:
    """`view`, which the caller gives away, as a native array with the same layout, if the library has strides."""
    memory = memory_behind(view)
    if not arrays.negative_strides and min(view.strides, default=0) < 0:
        return Placed(arrays.to_native(view.copy()), lambda: memory)
    if type(arrays).as_strided is Arrays.as_strided or is_whole(view):
        return Placed(arrays.to_native(view), lambda: memory)
    strides, offset = geometry(view)
    # The whole allocation goes to the device: copying the view alone would close its gaps and drop its offset.
    native = arrays.to_native(memory)
    return Placed(arrays.as_strided(native, view.shape, strides, offset), lambda: arrays.to_numpy(native))


def is_whole(view: Array) -> bool:
    """Whether `view` is contiguous, with nothing before or after it."""
    if not view.size:
        return True
    if not view.flags.c_contiguous or (view.base is not None and view.size != memory_behind(view).size):
        return False
    # NumPy lets an axis of one element have any stride. Other libraries may refuse that, and a kernel may trip on it.
    return 1 not in view.shape or all(
        stride == view.itemsize * prod(view.shape[axis + 1 :]) for axis, stride in enumerate(view.strides)
    )


def geometry(view: Array) -> tuple[tuple[int, ...], int]:
    """The strides of `view` and its offset in the memory behind it, in elements."""
    offset = (view.ctypes.data - memory_behind(view).ctypes.data) // view.itemsize
    return tuple(stride // view.itemsize for stride in view.strides), offset


def memory_behind(view: Array) -> Array:
    """The whole allocation of which `view` is a part, flat."""
    owner = view
    holder: object = view
    # as_strided puts an object that is no array between a view and its owner.
    while (holder := getattr(holder, "base", None)) is not None:
        owner = holder if isinstance(holder, np.ndarray) else owner
    return owner.ravel(order="K").view(view.dtype)
