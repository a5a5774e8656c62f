"""A problem in KernelBench's format: `Model`, `get_inputs` and `get_init_inputs`."""

import random
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch

from optest.errors import UsageError
from optest.functions.binding import Binding, parameter_names, state_of
from optest.kernelbench.source import Source, blaming


def seed_everything(seed: int) -> None:
    torch.manual_seed(seed % 2**63)
    np.random.seed(seed % 2**32)
    random.seed(seed)


@dataclass(frozen=True)
class Problem:
    source: Source
    seed: int = 0
    dtype: str | None = None
    """If given, the float inputs and parameters are cast to it."""

    @cached_property
    def names(self) -> dict[str, Any]:
        seed_everything(self.seed)
        names = self.source.run("optest_problem", ("Model", "get_inputs", "get_init_inputs"))
        self.source.check_sizes(names)
        return names

    def build(self, kind: Any, name: str) -> Any:
        """The problem's model or the solution's. Both start from one seed, as in KernelBench."""
        get_init_inputs = self.names["get_init_inputs"]
        seed_everything(self.seed)
        with blaming("get_init_inputs()"):
            arguments = get_init_inputs()
        seed_everything(self.seed)
        with blaming(f"{name}(*get_init_inputs())"):
            model = kind(*arguments)
        if not isinstance(model, torch.nn.Module):
            raise UsageError(f"{name} must be a torch.nn.Module.")
        return model.to(getattr(torch, self.dtype)) if self.dtype else model

    @cached_property
    def model(self) -> Any:
        return self.build(self.names["Model"], "Model")

    def binding(self, draw: int = 0) -> Binding:
        """One draw of the inputs, with the model's parameters and buffers."""
        model = self.model
        seed_everything(self.seed + draw)
        with blaming("get_inputs()"):
            inputs = self.names["get_inputs"]()
        if not isinstance(inputs, list | tuple):
            raise UsageError(f"get_inputs() must return a list, and not a {type(inputs).__name__}.")
        binding = Binding.of(parameter_names(model), inputs, {})
        for name, tensor in binding.arrays.items():
            if self.dtype and torch.is_tensor(tensor) and tensor.is_floating_point():
                binding.arrays[name] = tensor.to(getattr(torch, self.dtype))
        binding.add_state(state_of(model))
        return binding
