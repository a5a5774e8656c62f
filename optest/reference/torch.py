"""References written in torch."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import as_strided
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.overrides import TorchFunctionMode

from optest.dtypes import DTYPES, FLOATS, Array, is_float, name_of
from optest.errors import describe_exception
from optest.reference.protocol import Evaluation, Noise, Rejected, Scope
from optest.reference.torch_modes import Constants, Counting, Flagging, Following, Noisy, Widening
from optest.reference.updates import with_updates
from optest.spec.model import OpSpec
from optest.values import leaves, map_leaves


def reference_of(spec: OpSpec) -> "TorchReference":
    return TorchReference(with_updates(spec, torch.clone))


@dataclass(frozen=True)
class TorchReference:
    """Runs on the CPU, with every float in the dtype of the scope's: float64, unless it is asked for its own error."""

    spec: OpSpec

    def evaluate(self, scope: Scope, noise: Noise | None = None) -> Any:
        call = _Call(self.spec, scope)
        return call.result(call.mode(noise))

    def evaluate_with_flags(self, scope: Scope, *, strict: bool) -> Evaluation:
        call = _Call(self.spec, scope)
        mode = Flagging(call.dtype, strict)
        return Evaluation(call.result(mode, strict), frozenset(mode.flags))

    def evaluate_following(self, scope: Scope, orders: list[Array]) -> Any:
        """The result if `topk` and `sort` put tied values in one of these orders, wherever that is a valid one."""
        call, form = _Call(self.spec, scope), DTYPES[scope["dtype"] if scope["dtype"] in FLOATS else "float32"]
        return call.result(Following(call.dtype, [torch.from_numpy(each.astype(np.int64)) for each in orders], form))

    def count_work(self, scope: Scope) -> dict[object, float]:
        call = _Call(self.spec, scope)
        mode = Counting(call.dtype)
        with suppress(Rejected):
            call.result(mode)
        return mode.work

    def vjp(self, scope: Scope, cotangents: list[Array], noise: Noise | None = None) -> list[Array] | None:
        call = _Call(self.spec, scope)
        primals = [each for name in self.spec.grad for each in leaves(call.inputs[name])]
        seeds = [torch.from_numpy(np.array(each, np.float64)) for each in cotangents]
        with suppress(Rejected), call.running(call.mode(noise, seeds)), torch.enable_grad():
            for primal in primals:
                primal.requires_grad_()
            outputs = [each for each in leaves(call.run()) if torch.is_tensor(each) and each.is_floating_point()]
            pairs = [pair for pair in zip(outputs, seeds, strict=True) if pair[0].requires_grad]
            if pairs:
                attached, weights = zip(*pairs, strict=True)
                gradients = torch.autograd.grad(attached, primals, weights, materialize_grads=True)
                return [np.array(each.numpy(force=True), np.float64) for each in gradients]
        return None

    def constants(self, scope: Scope) -> list[float] | None:
        call = _Call(self.spec, scope)
        mode = Constants(call.dtype, call.tensors)
        try:
            call.result(mode)
        except Rejected:
            return None
        return mode.found if mode.complete else None


class _Call:
    """One run of the reference, on tensors of its own."""

    def __init__(self, spec: OpSpec, scope: Scope) -> None:
        self._spec, self._scope = spec, scope
        self._arrays: list[Array] = leaves([scope[each.name] for each in spec.inputs])
        if any(array.dtype == np.longdouble != np.float64 for array in self._arrays):
            raise Rejected("torch has no float wider than float64")
        self.inputs = {each.name: map_leaves(_to_tensor, scope[each.name]) for each in spec.inputs}
        self.tensors = leaves(list(self.inputs.values()))
        floats = [each.dtype for each in self.tensors if each.is_floating_point()]
        self.dtype = max(floats, key=lambda dtype: dtype.itemsize, default=torch.float64)

    def mode(self, noise: Noise | None, cotangents: list[Any] | None = None) -> Widening:
        if noise is None:
            return Widening(self.dtype)
        return Noisy(self.dtype, [*self.tensors, *(cotangents or [])], noise, self._scope["dtype"])

    @contextmanager
    def running(self, mode: Widening, strict: bool = False) -> Iterator[None]:
        usual = torch.get_default_dtype()
        try:
            torch.set_default_dtype(self.dtype)
            # Attention's fused forms hide their steps.
            with warnings.catch_warnings(action="ignore"), sdpa_kernel(SDPBackend.MATH), torch.inference_mode(False):
                if strict:
                    warnings.filterwarnings("error", ".*degrees of freedom")
                with _DefaultsOfDtype(self._scope["dtype"]), mode:
                    yield
        except Rejected:
            raise
        except Exception as error:
            raise Rejected(describe_exception(error)) from error
        finally:
            torch.set_default_dtype(usual)

    def run(self) -> Any:
        return self._spec.reference.function({**self._scope, **self.inputs})

    def result(self, mode: Widening, strict: bool = False) -> Any:
        with self.running(mode, strict), torch.no_grad():
            result = self.run()
        return map_leaves(self._to_array, result)

    def _to_array(self, value: Any) -> Array:
        if not torch.is_tensor(value):
            return np.asarray(value)
        for array, tensor in zip(self._arrays, self.tensors, strict=True):
            # A kernel may return a view of an input only where the reference does, so that is kept.
            is_view = value.untyped_storage().data_ptr() == tensor.untyped_storage().data_ptr() and value.numel()
            if is_view and value.dtype == tensor.dtype and not tensor._version and array.flags.c_contiguous:
                strides = [stride * array.itemsize for stride in value.stride()]
                return as_strided(array.reshape(-1)[value.storage_offset() :], value.shape, strides, writeable=False)
        name = str(value.dtype).removeprefix("torch.")
        if value.is_floating_point() and value.itemsize < 4:
            return np.asarray(value.detach().view(getattr(torch, f"int{8 * value.itemsize}")).numpy().view(name))
        return np.asarray(value.numpy(force=True))


def _to_tensor(array: Array) -> Any:
    copy = np.array(array, order="C")
    if is_float(copy) and copy.itemsize < 4:
        return torch.from_numpy(copy.view(f"int{8 * copy.itemsize}")).view(getattr(torch, name_of(copy)))
    return torch.from_numpy(copy)


class _DefaultsOfDtype(TorchFunctionMode):  # type: ignore[misc]
    """`rms_norm` takes its default eps from its input's dtype, which here is not the one under test."""

    def __init__(self, tested: str) -> None:
        super().__init__()
        self._eps = DTYPES["float64" if tested == "float64" else "float32"].eps

    def __torch_function__(self, function: Any, types: Any, arguments: Any = (), options: Any = None) -> Any:
        options = options or {}
        if function in (torch.nn.functional.rms_norm, torch.rms_norm):
            eps = arguments[3] if len(arguments) > 3 else options.get("eps")
            arguments, options = arguments[:3], {**options, "eps": self._eps if eps is None else eps}
        return function(*arguments, **options)
