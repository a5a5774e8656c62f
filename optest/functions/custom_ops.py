"""Checks what a `torch.library` op tells the compiler: its schema, its fake kernel and its autograd registration."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from optest.functions.binding import library_of, named_results

_TESTS = ("test_schema", "test_autograd_registration", "test_faketensor")
# opcheck calls the op several times, and copies its arguments.
_MOST_CHECKS, _MOST_ELEMENTS = 24, 100_000


class FakeKernelError(Exception):
    """The fake kernel describes another result than the real one gives."""


@dataclass
class OpChecker:
    op: Any
    seen: set[object] = field(default_factory=set)

    @classmethod
    def of(cls, function: Any) -> "OpChecker | None":
        """None unless `function` is an op from outside torch."""
        torch = sys.modules.get("torch")
        if torch is None:
            return None
        op = function._opoverload if isinstance(function, torch.library.CustomOpDef) else function
        if isinstance(op, torch._ops.OpOverloadPacket) and len(op.overloads()) == 1:
            op = getattr(op, op.overloads()[0])
        return cls(op) if isinstance(op, torch._ops.OpOverload) and op.namespace != "aten" else None

    def check(self, args: list[Any], kwargs: dict[str, Any]) -> None:
        """Once for each kind of arguments that passes. Raises what torch's opcheck raises, or FakeKernelError."""
        torch = sys.modules["torch"]
        tensors = list(_tensors([args, kwargs]))
        kind = tuple((each.dtype, each.requires_grad, _stride_order(each), min(each.numel(), 2)) for each in tensors)
        is_large = self.seen and sum(each.numel() for each in tensors) > _MOST_ELEMENTS
        if kind in self.seen or len(self.seen) >= _MOST_CHECKS or is_large:
            return
        if not all(each.isfinite().all() for each in tensors if each.is_floating_point() and each.itemsize > 1):
            return  # opcheck takes a NaN in an input for a change to it.
        fake = self._fake_results(args, kwargs)
        torch.library.opcheck(self.op, tuple(args), kwargs, test_utils=_TESTS[: 2 + (fake is not None)])
        if fake is not None:
            self._compare_strides(fake, args, kwargs)
        self.seen.add(kind)

    def _fake_results(self, args: list[Any], kwargs: dict[str, Any]) -> list[Any] | None:
        """None if the op has no fake kernel, which is no fault."""
        from torch._subclasses.fake_tensor import FakeTensorMode, UnsupportedOperatorException
        from torch.fx.experimental.symbolic_shapes import ShapeEnv
        from torch.utils._pytree import tree_map_only

        torch = sys.modules["torch"]
        mode = FakeTensorMode(shape_env=ShapeEnv(), static_shapes=True, allow_fallback_kernels=False)
        args, kwargs = tree_map_only(torch.Tensor, lambda each: mode.from_tensor(each.detach()), (args, kwargs))
        try:
            with mode:
                return list(_tensors(self.op(*args, **kwargs)))
        except UnsupportedOperatorException:
            return None
        except RuntimeError as error:
            if "no fake impl" in str(error):
                return None
            raise

    def _compare_strides(self, fake: list[Any], args: list[Any], kwargs: dict[str, Any]) -> None:
        """opcheck compares them on a GPU only."""
        from torch.utils._pytree import tree_map_only

        def copy(tensor: Any) -> Any:
            memory = tensor.untyped_storage().clone()
            return tensor.new_empty(0).set_(memory, tensor.storage_offset(), tensor.shape, tensor.stride())

        args, kwargs = tree_map_only(sys.modules["torch"].Tensor, lambda each: copy(each.detach()), (args, kwargs))
        for told, real in zip(fake, _tensors(self.op(*args, **kwargs)), strict=True):
            axes = zip(real.shape, told.stride(), real.stride(), strict=True)
            if real.numel() and any(size > 1 and type(a) is int and a != b for size, a, b in axes):
                raise FakeKernelError(f"the fake kernel gives strides {told.stride()}, and the op {real.stride()}")


def _tensors(value: Any) -> Iterator[Any]:
    return (each for each in named_results(value).values() if library_of(each))


def _stride_order(tensor: Any) -> object:
    return tensor.is_contiguous(), tuple(sorted(range(tensor.ndim), key=tensor.stride))
