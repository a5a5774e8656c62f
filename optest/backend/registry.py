"""The Backend class: a named set of kernels."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from optest import dtypes as known_dtypes
from optest.backend.arrays import Arrays, arrays_for
from optest.errors import UsageError, suggestion

Function = TypeVar("Function", bound=Callable[..., Any])
ErrorTypes = Mapping[type[Exception], type[Exception] | tuple[type[Exception], ...]]


@dataclass(frozen=True)
class Kernel:
    function: Callable[..., Any]
    dtypes: frozenset[str] | None


@dataclass(frozen=True)
class Limits:
    """Which cases a slow backend takes. The report counts the others as left out."""

    max_elements: int | None = None
    max_signatures: int | None = None


class Backend:
    """A named set of kernels. docs/backends.md describes the arguments."""

    def __init__(
        self,
        name: str,
        *,
        arrays: str | Arrays = "numpy",
        device: str | None = None,
        versions: Mapping[str, str] | None = None,
        errors: ErrorTypes | None = None,
        known: str | Path | None = None,
        max_elements: int | None = None,
        max_signatures: int | None = None,
        healthy: Callable[[], bool] | None = None,
    ) -> None:
        if not name or "/" in name:
            raise UsageError(f"A backend's name is part of each case's id, so {name!r} may not be empty or hold '/'.")
        self.name = name
        self._arrays = arrays if isinstance(arrays, Arrays) else arrays_for(arrays, device)
        self._versions = {**self._arrays.versions(), **(versions or {})}
        self._errors = dict(errors or {})
        self._known = Path(known) if known else None
        self._limits = Limits(max_elements, max_signatures)
        self._healthy = healthy
        self._forward: dict[str, list[Kernel]] = {}
        self._backward: dict[str, list[Kernel]] = {}

    def kernel(self, op: str, dtypes: Iterable[str] | None = None) -> Callable[[Function], Function]:
        """Registers the forward kernel of `op`, for `dtypes` or for all of its spec's."""
        return self._registrar(self._forward, op, dtypes)

    def grad(self, op: str, dtypes: Iterable[str] | None = None) -> Callable[[Function], Function]:
        """Registers the backward kernel of `op`, for `dtypes` or for all of its forward's."""
        return self._registrar(self._backward, op, dtypes)

    def _registrar(
        self, table: dict[str, list[Kernel]], op: str, dtypes: Iterable[str] | None
    ) -> Callable[[Function], Function]:
        if not isinstance(op, str):
            raise UsageError('The decorator needs the name of an op: @backend.kernel("clip").')
        listed = [dtypes] if isinstance(dtypes, str) else dtypes
        names = None if listed is None else frozenset(map(_dtype_name, listed))

        def register(function: Function) -> Function:
            table.setdefault(op, []).append(Kernel(function, names))
            return function

        return register

    def __repr__(self) -> str:
        return f"Backend({self.name!r})"


def _dtype_name(spelling: str) -> str:
    name = known_dtypes.canonical(str(spelling))
    if name is None:
        raise UsageError(f"Unknown dtype {spelling!r}.{suggestion(str(spelling), known_dtypes.NAMES)}")
    return name


def find_kernel(backend: Backend, op: str, dtype: str, *, backward: bool = False) -> Callable[..., Any] | None:
    """The latest kernel registered for `op` that takes `dtype`."""
    kernels = (backend._backward if backward else backend._forward).get(op, [])
    return next((each.function for each in reversed(kernels) if each.dtypes is None or dtype in each.dtypes), None)
