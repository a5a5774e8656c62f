"""A reference, or its gradient, as a function of a case's arrays that can be run again on other values."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from optest.cases.case import Case
from optest.dtypes import Array, is_float
from optest.reference import Noise
from optest.reference.protocol import signed_noise

Run = Callable[[list[Array], Mapping[str, Any], Noise | None], list[Array] | None]
"""From inputs, changed attrs and noise to results. None where they are rejected, or the results change shape."""


@dataclass(frozen=True, eq=False)
class Computation:
    case: Case
    inputs: list[Array]
    results: list[Array]
    run: Run

    def on(self, inputs: list[Array]) -> list[Array] | None:
        return self.run(inputs, {}, None)

    def scaled(self, factors: list[Any]) -> list[Array] | None:
        """With each float input multiplied by its factor."""
        pairs = zip(self.inputs, factors, strict=True)
        return self.on([np.asarray(array * factor) if is_float(array) else array for array, factor in pairs])

    def with_noisy_inputs(self, draw: int, step: float) -> list[Array] | None:
        rng = self.case.rng(f"inputs {draw}")
        return self.scaled([1 + step * signed_noise(rng, x.shape) if is_float(x) else 1 for x in self.inputs])

    def with_noisy_steps(self, draw: int, step: float) -> list[Array] | None:
        return self.run(self.inputs, {}, Noise(step, self.case.rng(f"formula {draw}")))

    def change(self, moved: list[Array] | None, number: int) -> Array:
        """How one of the results has moved, flat. It is NaN where that cannot be said."""
        if moved is None:
            return np.full(self.results[number].size, np.nan)
        return np.asarray(np.asarray(moved[number], np.float64).ravel() - self.results[number].ravel())
