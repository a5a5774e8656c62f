"""The Backend class: a named set of kernels."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from traceback import extract_stack
from typing import Any, TypeVar

import numpy as np

from optest import dtypes as known_dtypes
from optest.backend.access import Access, read_access
from optest.backend.arrays import Arrays
from optest.backend.precision import dtype_text, read_precision
from optest.dtypes import Precision
from optest.errors import UsageError, suggestion
from optest.spec.model import OpSpec
from optest.spec.requirement import Requirement

Function = TypeVar("Function", bound=Callable[..., Any])
ErrorTypes = Mapping[type[Exception], type[Exception] | tuple[type[Exception], ...]]


@dataclass(frozen=True)
class Kernel:
    function: Callable[..., Any]
    dtypes: frozenset[str] | None
    requirement: Requirement | None = None
    precision: Precision | None = None
    access: Access = field(default_factory=Access)


@dataclass(frozen=True)
class Limits:
    """Which cases a slow backend takes. The report counts the others as left out."""

    max_elements: int | None = None
    max_signatures: int | None = None


class Backend:
    """A named set of kernels, each of which is checked against the spec of its op.

        backend = optest.Backend("mine")

        @backend.kernel("leaky_relu", dtypes=["float32"])
        def leaky_relu(x, *, negative_slope):
            return np.where(x > 0, x, negative_slope * x)

        @backend.grad("leaky_relu")
        def leaky_relu_grad(dout, x, *, negative_slope):
            return np.where(x > 0, dout, negative_slope * dout)

    Check it with `optest.run("leaky_relu", backend)`. If it is called `backend` in mine.py, the command is
    `optest run leaky_relu --backend mine.py`. `optest list` shows each op's inputs and attrs.

    Args:
        name: The first part of each case's id.
        arrays: The library whose arrays the kernels take: "numpy", "torch", "jax", "paddle" or "cupy", or an
            instance of `optest.Arrays` for any other. If it has autodiff, that gives each missing backward.
        device: Where those arrays are put, such as "cuda". Default: the CPU.
        versions: Package versions, for the report and for the `versions` of known failures.
        errors: For an exception that a spec expects, the others that count as it: `{ValueError: RuntimeError}`.
        known: The backend's known-failures file.
        max_elements: For a slow backend: generated cases with more elements are left out, and counted.
        max_signatures: For a backend that compiles each shape: how many generated shapes a check may have.
        healthy: Called after a failure or an expected error. If it returns false or raises, as when a GPU's context
            is spoilt, the next case gets a new process. Left out, it is a copy to the arrays' device and back.
        requires: The precondition of each kernel that states none of its own. See `kernel`.
        precision: The same for `precision`.
    """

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
        requires: str | None = None,
        precision: Mapping[str, str] | None = None,
    ) -> None:
        if not name or "/" in name:
            raise UsageError(f"A backend's name is part of each case's id, so {name!r} may not be empty or hold '/'.")
        self.name = name
        if isinstance(arrays, Arrays) and device not in (None, arrays.device):
            raise UsageError(f"device={device!r} would be ignored. Give it to {type(arrays).__name__}(...) instead.")
        self._arrays = arrays if isinstance(arrays, Arrays) else Arrays.of(arrays, device)
        self._versions = {**self._arrays.versions(), **(versions or {})}
        self._errors = dict(errors or {})
        self._known = Path(known) if known else None
        self._limits = Limits(max_elements, max_signatures)
        self._healthy = healthy or _device_answers(self._arrays)
        self._requirement = _requirement(requires)
        self._precision = read_precision(precision)
        self._forward: dict[str, list[Kernel]] = {}
        self._backward: dict[str, list[Kernel]] = {}

    def kernel(
        self,
        op: str,
        dtypes: Iterable[str] | None = None,
        *,
        requires: str | None = None,
        precision: Mapping[str, str] | None = None,
        overwrites: Iterable[str] = (),
        out: bool = False,
    ) -> Callable[[Function], Function]:
        """Registers the forward kernel of `op`, for `dtypes` or for all of its spec's.

        The kernel gets the inputs by position, as private arrays in the layout under test, and every attr by keyword.
        It returns an array, or a tuple for several outputs. It may decline a case by raising `optest.Unsupported`.

        `requires` is a Python expression over the spec's size names, the attrs, each input's `shape` and `ndim`, and
        the words `contiguous`, `finite` and `dtype`, such as `"d in (64, 128) and contiguous"`. Cases are made to fit
        it, and the kernel is never called outside it.

        `precision` has the keys `compute`, the format to which operands and intermediate values may be rounded
        (default: the dtype under test), and `accumulate`, where sums are kept (default: float32, or float64 for
        float64). Each is a float dtype or `"tf32"`.

        `overwrites` names the inputs that the kernel or its backward may write to and return. `dout` is the cotangent.
        An input under the spec's `updates` must be written to, and need not be named.

        With `out=True` the kernel also gets `out=`, a poisoned buffer or a tuple of them, and must fill it. What it
        returns is ignored.
        """
        if out and self._arrays.immutable:
            raise UsageError(f"The arrays of backend {self.name!r} cannot be written to, so no kernel can fill `out`.")
        return self._registrar(
            self._forward, op, dtypes, _requirement(requires), precision, read_access(overwrites, out)
        )

    def grad(
        self,
        op: str,
        dtypes: Iterable[str] | None = None,
        *,
        requires: str | None = None,
        precision: Mapping[str, str] | None = None,
        overwrites: Iterable[str] = (),
    ) -> Callable[[Function], Function]:
        """Registers the backward kernel of `op`, for `dtypes` or for all of its forward's.

        It gets the output's cotangent and then the forward's arguments. It returns one gradient, or a tuple in the
        order of the spec's `grad`.

        With no `requires` or `precision` of its own, it has its forward's. Its `overwrites` add to its forward's.
        """
        return self._registrar(self._backward, op, dtypes, _requirement(requires), precision, read_access(overwrites))

    def _registrar(
        self,
        table: dict[str, list[Kernel]],
        op: str,
        dtypes: Iterable[str] | None,
        requirement: Requirement | None,
        precision: Mapping[str, str] | None,
        access: Access,
    ) -> Callable[[Function], Function]:
        if not isinstance(op, str):
            raise UsageError('The decorator needs the name of an op: @backend.kernel("clip").')
        listed = dtypes if isinstance(dtypes, Iterable) and not isinstance(dtypes, str) else [dtypes]
        names = None if dtypes is None else frozenset(map(_dtype_name, listed))
        declared = (requirement, read_precision(precision), access)

        def register(function: Function) -> Function:
            table.setdefault(op, []).append(Kernel(function, names, *declared))
            return function

        return register

    def __repr__(self) -> str:
        return f"Backend({self.name!r})"


def _requirement(text: str | None) -> Requirement | None:
    """It keeps the place of the user's call, for its messages."""
    if text is None:
        return None
    if not isinstance(text, str) or not text.strip():
        raise UsageError(f'`requires` takes a Python expression as text, such as "d % 8 == 0", not {text!r}.')
    caller = extract_stack(limit=3)[0]
    return Requirement(text.strip(), caller.filename.removeprefix(f"{Path.cwd()}/"), caller.lineno or 1)


def _dtype_name(spelling: object) -> str:
    name = known_dtypes.canonical(dtype_text(spelling))
    if name is None:
        raise UsageError(f"Unknown dtype {spelling!r}.{suggestion(str(spelling), known_dtypes.NAMES)}")
    return name


def _find(backend: Backend, op: str, dtype: str, backward: bool) -> Kernel | None:
    for kernel in reversed((backend._backward if backward else backend._forward).get(op, ())):
        if kernel.dtypes is None or dtype in kernel.dtypes:
            return kernel
    return None


def find_kernel(backend: Backend, op: str, dtype: str, *, backward: bool = False) -> Callable[..., Any] | None:
    """The latest kernel registered for `op` that takes `dtype`."""
    kernel = _find(backend, op, dtype, backward)
    return kernel.function if kernel else None


def find_requirement(backend: Backend, op: str, dtype: str, *, backward: bool = False) -> Requirement | None:
    kernels = (_find(backend, op, dtype, backward), _find(backend, op, dtype, False))
    return next((each.requirement for each in kernels if each and each.requirement), backend._requirement)


def find_precision(backend: Backend, op: str, dtype: str, *, backward: bool = False) -> Precision:
    kernels = (_find(backend, op, dtype, backward), _find(backend, op, dtype, False))
    return next((each.precision for each in kernels if each and each.precision), backend._precision or Precision())


def find_access(backend: Backend, op: str, dtype: str, *, backward: bool = False) -> Access:
    access = forward.access if (forward := _find(backend, op, dtype, False)) else Access()
    if backward and (own := _find(backend, op, dtype, True)) and own.access.writable:
        return replace(access, writable=access.writable | own.access.writable)
    return access


def check_access(backend: Backend, spec: OpSpec, dtype: str) -> None:
    """Raises SpecError where `overwrites` or `out` does not fit the spec."""
    for backward in (False, True):
        if kernel := _find(backend, spec.op, dtype, backward):
            kernel.access.check(spec)


def _device_answers(arrays: Arrays) -> Callable[[], bool] | None:
    """None on the CPU, where arrays say nothing of a device that the kernels may use by themselves."""

    def answers() -> bool:
        with arrays.on_device():
            arrays.synchronize()
            return bool(arrays.to_numpy(arrays.to_native(np.ones(1, np.float32))).all())

    return None if arrays.device == "cpu" else answers
