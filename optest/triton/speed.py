"""Builds each block type once. Triton builds it anew for every value, which is a third of the time."""

from typing import Any

import triton.language as tl


def reuse_types() -> None:
    build_block_type, build_tensor = tl.block_type.__init__, tl.tensor.__init__
    block_types: dict[str, dict[str, Any]] = {}
    tensors: dict[str, dict[str, Any]] = {}

    def block_type(self: Any, element_ty: Any, shape: Any) -> None:
        # As text, since a size of 16.0 is an error, and would equal 16.
        key = f"{element_ty}{[getattr(size, 'value', size) for size in shape]}"
        if key not in block_types:
            build_block_type(self, element_ty, shape)
            block_types[key] = dict(vars(self))
        self.__dict__.update(block_types[key], element_ty=element_ty)

    def tensor(self: Any, handle: Any, type: Any) -> None:
        if type.name not in tensors:
            build_tensor(self, None, type)
            tensors[type.name] = dict(vars(self))
        self.__dict__.update(tensors[type.name], handle=handle, type=type, dtype=type.scalar)

    tl.block_type.__init__, tl.tensor.__init__ = block_type, tensor
