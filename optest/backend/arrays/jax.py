"""JAX arrays, for `Backend(arrays="jax")`."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from importlib.metadata import version
from typing import Any

import jax
import numpy as np

from optest.backend.arrays import Arrays
from optest.dtypes import Array
from optest.errors import UsageError


class Library(Arrays):
    """Turns on 64-bit types for the whole process: without them JAX narrows float64 and int64 in silence."""

    immutable = True

    def __init__(self, device: str | None = None) -> None:
        super().__init__(device)
        platform, _, number = self.device.partition(":")
        try:
            self._target = jax.devices(platform)[int(number or 0)]
        except (RuntimeError, IndexError, ValueError) as error:
            raise UsageError(f"JAX has no device {self.device!r}: {error}") from None
        jax.config.update("jax_enable_x64", True)

    def versions(self) -> dict[str, str]:
        return {"jax": jax.__version__, "jaxlib": version("jaxlib")}

    def to_native(self, array: Array) -> Any:
        return jax.device_put(array, self._target)

    def to_numpy(self, native: Any) -> Array:
        if not isinstance(native, jax.Array):
            raise TypeError(f"a {type(native).__name__} is not a JAX array")
        return np.asarray(native)

    def on_device(self) -> AbstractContextManager[object]:
        selected: AbstractContextManager[object] = jax.default_device(self._target)
        return selected

    def pull_back(
        self, function: Callable[[Sequence[Any]], Sequence[Any]], primals: Sequence[Any], cotangents: Sequence[Any]
    ) -> list[Any]:
        _, backward = jax.vjp(lambda arrays: list(function(arrays)), list(primals))
        return list(backward(list(cotangents))[0])
