"""Dispatch modes that run a torch function in one precision, and watch or disturb its steps."""

import math
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from types import FrameType
from typing import Any

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from optest.dtypes import DTYPES, DType, Precision, is_float
from optest.reference.protocol import Noise, Rejected, adds_exactly, everyday_subnormals, signed_noise
from optest.reference.torch_orders import Ordering
from optest.reference.torch_steps import ARITHMETIC, MEANS, PRODUCTS, Step, products_in, scales_exactly, step_of

# A cast to a narrower float than these is a quantisation, and so part of what the op means.
_WORKING_FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
_CPU = torch.device("cpu")
_PRODUCTS_IN_A_BLAS_STEP = 16
_ELEMENTS_FOR_A_CALL = 2000
_MOST_CONSTANTS = 8
# No product or exponential of a few numbers under this size leaves float64's range.
_HARMLESS = 30.0


def tensors_in(values: Any) -> Iterator[Any]:
    if isinstance(values, torch.Tensor):
        yield values
    elif isinstance(values, list | tuple):
        for value in values:
            yield from tensors_in(value)


def _floats_in(values: Any) -> list[Any]:
    return [each for each in tensors_in(values) if each.dtype in _WORKING_FLOATS]


class _Mode(TorchDispatchMode):  # type: ignore[misc]
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Or else the first call imports the compiler, which takes seconds.


class Watching(_Mode):
    """Runs each op as it is, and shows it to `seen`."""

    def __torch_dispatch__(self, op: Any, types: Any, arguments: Sequence[Any] = (), options: Any = None) -> Any:
        result = op(*arguments, **(options or {}))
        self.seen(op, result)
        return result

    def seen(self, op: Any, result: Any) -> None:
        raise NotImplementedError


class Widening(_Mode):
    """Keeps every float in `dtype` and on the CPU, whatever the function casts to, creates or closes over."""

    def __init__(self, dtype: Any) -> None:
        super().__init__()
        self.dtype = dtype

    def __torch_dispatch__(self, op: Any, types: Any, arguments: Sequence[Any] = (), options: Any = None) -> Any:
        step, options = step_of(op), options or {}
        if step.kind == "composite":
            with self:
                return op.decompose(*arguments, **options)
        if step.kind == "view" and step.name != "lift_fresh":
            return op(*arguments, **options)
        arguments = [self._wide(each) for each in arguments]
        return self.run(op, step, arguments, {name: self._wide(each) for name, each in options.items()})

    def _wide(self, value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            if value.dtype != self.dtype and value.dtype in _WORKING_FLOATS:
                return value.to(_CPU, self.dtype)
            return value if value.is_cpu else value.cpu()
        if isinstance(value, torch.dtype):
            return self.dtype if value in _WORKING_FLOATS else value
        if isinstance(value, list):
            return [self._wide(item) for item in value]
        return _CPU if isinstance(value, torch.device) else value

    def run(self, op: Any, step: Step, arguments: list[Any], options: dict[str, Any]) -> Any:
        return op(*arguments, **options)


class _Stepping(Widening):
    """Runs each fused op as its steps, and knows which values depend on the `sources`."""

    def __init__(self, dtype: Any, sources: Iterable[Any]) -> None:
        super().__init__(dtype)
        self._varying = {each.untyped_storage().data_ptr() for each in _floats_in(list(sources))}

    def varies(self, values: Any) -> bool:
        return any(each.untyped_storage().data_ptr() in self._varying for each in tensors_in(values))

    def run(self, op: Any, step: Step, arguments: list[Any], options: dict[str, Any]) -> Any:
        varies = self.varies(arguments) or self.varies(list(options.values()))
        if step.formula and all(each.numel() for each in tensors_in(arguments[:1])):
            result = self._by_steps(op, step, arguments, options)
        else:
            result = self.whole(op, step, arguments, options)
            if step.kind not in ("view", "exact") and not scales_exactly(step, arguments):
                self.rounded(step, arguments, options, result, varies)
        for each in tensors_in(result):
            # Freed memory is used again, so each result sets its own address right.
            (self._varying.add if varies else self._varying.discard)(each.untyped_storage().data_ptr())
        return result

    def whole(self, op: Any, step: Step, arguments: list[Any], options: dict[str, Any]) -> Any:
        return op(*arguments, **options)

    def _by_steps(self, op: Any, step: Step, arguments: list[Any], options: dict[str, Any]) -> Any:
        """The op's own result has the strides on which later views count, so the values are copied into that."""
        assert step.formula
        # A batch norm updates its running statistics each time.
        spare = [each.clone() if "batch_norm" in step.name and torch.is_tensor(each) else each for each in arguments]
        with self:
            values = step.formula(*arguments, **options)
        result = op(*spare, **options)
        pairs = zip(result, values, strict=False) if isinstance(result, tuple) else [(result, values)]
        for own, stepped in pairs:
            if own is not None and stepped is not None and own.numel() == stepped.numel():
                own.copy_(stepped.reshape(own.shape))
        return result

    def rounded(self, step: Step, arguments: list[Any], options: dict[str, Any], result: Any, varies: bool) -> None:
        raise NotImplementedError


class Noisy(_Stepping):
    """Stands for the roundings of a kernel that works in the dtype `tested`."""

    def __init__(self, dtype: Any, sources: Iterable[Any], noise: Noise, tested: str) -> None:
        super().__init__(dtype, sources)
        self._noise, self._sources = noise, frozenset(self._varying)
        # What depends on no float input, such as a table of angles, is computed in the accumulator's format.
        wide = Precision().accumulator_for(tested)
        self._constant_share = wide.eps / DTYPES[tested].eps if is_float(tested) else 1.0
        self._tiny = everyday_subnormals(tested)

    def _as_factor(self, x: Any) -> Any:
        if not (torch.is_tensor(x) and self.varies(x)) or x.untyped_storage().data_ptr() in self._sources:
            return x
        if x.dtype != torch.float64:
            return x
        moved = self._noise.on_a_factor(values := x.numpy(force=True), self._tiny)
        return x if moved is values else torch.empty_like(x).copy_(torch.as_tensor(moved))

    def _drawn(self, like: Any, size: float) -> Any:
        return torch.from_numpy(np.asarray(size * signed_noise(self._noise.rng, tuple(like.shape))))

    def whole(self, op: Any, step: Step, arguments: list[Any], options: dict[str, Any]) -> Any:
        if self._tiny and (step.name == "mul" or step.name in PRODUCTS) and not op._schema.is_mutable:
            arguments = [self._as_factor(each) for each in arguments]
        result = op(*arguments, **options)
        ordering = Ordering.of(op, step, arguments, options)
        return ordering.with_ties(last_first=self._noise.step < 0) if ordering and ordering.is_sorted else result

    def _by_steps(self, op: Any, step: Step, arguments: list[Any], options: dict[str, Any]) -> Any:
        result = super()._by_steps(op, step, arguments, options)
        if step.name == "_softmax_backward_data" and result.ndim and self.dtype == torch.float64:
            gradient, weights, axis = arguments[:3]
            errors = self._noise.of_a_normaliser(gradient.numpy(force=True), tuple(weights.shape))
            result.sub_(weights * (weights * torch.from_numpy(errors)).sum(axis, keepdim=True))
        return result

    def rounded(self, step: Step, arguments: list[Any], options: dict[str, Any], result: Any, varies: bool) -> None:
        if step.kind != "opaque" and self.dtype == torch.float64:
            size = self._noise.step * (1 if varies else self._constant_share)
            for each in _floats_in(result):
                noise = self._drawn(each, size)
                if step.name in ("add", "sub") and not options:
                    operands = [x.detach().numpy() if torch.is_tensor(x) else x for x in arguments]
                    noise = noise * ~torch.as_tensor(adds_exactly(operands, each.detach().numpy()))
                each.mul_(1 + noise)


class Following(Widening):
    """Orders ties as a kernel has, if one of `orders` says how."""

    def __init__(self, dtype: Any, orders: Sequence[Any], form: DType) -> None:
        super().__init__(dtype)
        self._orders, self._form = orders, form

    def run(self, op: Any, step: Step, arguments: list[Any], options: dict[str, Any]) -> Any:
        result = op(*arguments, **options)
        if ordering := Ordering.of(op, step, arguments, options):
            for order in (each for each in self._orders if each.numel() == result[1].numel()):
                result = ordering.following(result, order.reshape(result[1].shape), self._form)
        return result


class Constants(_Stepping):
    def __init__(self, dtype: Any, sources: Iterable[Any]) -> None:
        super().__init__(dtype, sources)
        self.found: list[float] = []
        self.complete = True

    def rounded(self, step: Step, arguments: list[Any], options: dict[str, Any], result: Any, varies: bool) -> None:
        if not varies or not _floats_in(result):
            return
        if step.kind == "opaque":
            self.complete = False
        elif step.name == "mean":
            self.found.append(arguments[0].numel() / max(1, result.numel()))
        elif step.name in ("mul", "div"):
            for factor in (each for each in arguments[:2] if not self.varies(each)):
                values = torch.as_tensor(factor, dtype=torch.float64).unique().tolist()
                self.found += values if len(values) <= _MOST_CONSTANTS else [math.nan]
        elif step.name in MEANS or (step.name not in ARITHMETIC and not _is_plain_power(step, arguments)):
            self.found.append(math.nan)
        elif options.get("alpha", 1) != 1:
            self.found.append(float(options["alpha"]))


def _is_plain_power(step: Step, arguments: list[Any]) -> bool:
    return step.name == "pow" and isinstance(arguments[1], int | float) and arguments[1] in (-1, -0.5, 0.5, 1, 2, 3)


class Counting(Widening):
    def __init__(self, dtype: Any) -> None:
        super().__init__(dtype)
        self.work: dict[object, float] = defaultdict(float)
        self._base = sys._getframe(1)

    def run(self, op: Any, step: Step, arguments: list[Any], options: dict[str, Any]) -> Any:
        result = op(*arguments, **options)
        calls = []
        frame: FrameType | None = sys._getframe()
        while frame and frame is not self._base:
            calls.append((frame.f_code, frame.f_lasti))
            frame = frame.f_back
        key = (step.name, *calls)
        self.work[key] += max((each.numel() for each in tensors_in([arguments, result])), default=0)
        self.work[key, "calls"] += _ELEMENTS_FOR_A_CALL
        if step.name in PRODUCTS and torch.is_tensor(result):
            self.work[key, "products"] += products_in(step, arguments, result) / _PRODUCTS_IN_A_BLAS_STEP
        return result


class Flagging(Widening):
    """torch keeps no floating-point flags, so they are read from each op's arguments and result."""

    def __init__(self, dtype: Any, strict: bool) -> None:
        super().__init__(dtype)
        self.flags: set[str] = set()
        self._strict = strict

    def run(self, op: Any, step: Step, arguments: list[Any], options: dict[str, Any]) -> Any:
        floats = _floats_in(arguments)
        if step.kind in ("view", "exact") or not floats:
            result = op(*arguments, **options)
            to_integer = step.name == "_to_copy" and not result.is_floating_point() and result.dtype != torch.bool
            if to_integer and floats and not (floats[0].abs() <= torch.iinfo(result.dtype).max + 1.0).all():
                self.flags.add("invalid value")
            return result
        given = [each.clone() for each in floats] if op._schema.is_mutable else floats
        if step.formula and "batch_norm" not in step.name and given[0].numel() and not given[0].abs().max() < _HARMLESS:
            with self:  # A step inside may leave the range, though the result does not show it.
                step.formula(*arguments, **options)
        result = op(*arguments, **options)
        for each in _floats_in(result)[:1]:
            self._inspect(step, given, each)
        return result

    def _inspect(self, step: Step, given: list[Any], result: Any) -> None:
        if not result.numel() or _moderate(result):
            return
        if self._strict and any(not each.numel() for each in given) and result.isnan().any():
            raise Rejected(f"{step.name} of an empty tensor")

        def only_in_result(there: Any, test: Any) -> bool:
            for each in given:
                met = test(each)
                there = there & ~(met if each.shape == result.shape else met.any())
            return bool(there.any())

        # An op over an axis may get one NaN from an input and make another of two infinities.
        mixed = step.kind == "fused" and any(each.isinf().any() for each in given) and result.isnan().any()
        if mixed or only_in_result(result.isnan(), torch.isnan):
            self.flags.add("invalid value")
        if only_in_result(result.isinf(), lambda each: ~each.isfinite()):
            not_at_zero = only_in_result(result.isinf(), lambda each: ~each.isfinite() | (each == 0))
            self.flags.add("overflow" if not_at_zero else "divide by zero")
        shrinks = step.name in ("mul", "div", "exp", "exp2", "pow", "sigmoid", "erfc", "reciprocal")
        vanished = result.abs() < DTYPES[str(result.dtype).removeprefix("torch.")].tiny
        if shrinks and only_in_result(vanished, lambda each: (each == 0) | each.isinf()):
            self.flags.add("underflow")


def _moderate(tensor: Any) -> bool:
    """No value is near either end of the range. A zero may be one that has underflowed."""
    low, high = tensor.abs().aminmax()
    return bool(low > 1e-30) and bool(high < 1e30)
