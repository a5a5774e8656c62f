"""What the harness asks of a reference, whichever library it is written in."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from math import prod
from typing import Any, Protocol

import numpy as np

from optest.dtypes import DTYPES, FLOATS, UNDECLARED, Array, typical_size

ELEMENTS_FOR_A_CALL = 500
"""The work that a call into NumPy counts as, however small its arrays."""
# Even bfloat16 holds every whole number up to this.
_LARGEST_WHOLE = 256

Scope = Mapping[str, Any]
"""The inputs as NumPy arrays, the attrs and `dtype`, by name."""
# A prime, so that no row or tile is a whole number of periods.
_POOL_LENGTH = 262_147


class Rejected(Exception):
    """The spec's code does not accept a case."""


@dataclass(frozen=True)
class Evaluation:
    value: Any
    flags: frozenset[str]
    """The floating-point conditions met on the way, as NumPy names them: "overflow", "underflow" and so on."""


@dataclass(frozen=True)
class Noise:
    """Stands for rounding: each intermediate value is multiplied by about 1 ± `step`.

    Steps that never round get none: moving or selecting values, scaling by a power of two, and adding small whole
    numbers.
    """

    step: float
    rng: np.random.Generator

    def on_a_factor(self, values: Any, tiny: float) -> Any:
        """A value under `tiny` is subnormal and has fewer digits, and a product brings that into view."""
        if not tiny or not (subnormal := (np.abs(values) < tiny) & (values != 0)).any():
            return values
        return values + subnormal * (self.step * tiny) * signed_noise(self.rng, np.shape(values))

    def of_a_normaliser(self, gradient: Array, shape: tuple[int, ...], terms: Array | None = None) -> Array:
        """The error in what a backward subtracts for a shared divisor, given the gradient of the quotient.

        A kernel may get it from its saved output, as attention's does from the sum of dout * y. The error then has the
        size of those `terms`, or at least of a typical gradient, however small this row's happen to be.
        """
        own = terms if terms is not None and terms.shape[:-1] == shape[:-1] else 0.0
        return np.asarray(self.step * np.fmax(2 * typical_size(gradient), own) * signed_noise(self.rng, shape))


def everyday_subnormals(dtype: str) -> float:
    """The size under which a kernel's own values in `dtype` are subnormal, or 0 if its accumulator's are too."""
    narrow = dtype in FLOATS and DTYPES[dtype].tiny > UNDECLARED.accumulator_for(dtype).tiny
    return DTYPES[dtype].tiny if narrow else 0.0


def is_calls(step: object) -> bool:
    """Whether a key of `count_work` is for the calls of a step, and not for the elements that they work on."""
    return isinstance(step, tuple) and step[-1] == "calls"


def count_calls(work: Mapping[object, float]) -> float:
    """Roughly: a call into torch or JAX counts as several into NumPy."""
    return sum(amount for step, amount in work.items() if is_calls(step)) / ELEMENTS_FOR_A_CALL


def adds_exactly(operands: Iterable[Any], result: Array) -> Array | bool:
    """Where a sum or a difference is one of small whole numbers, such as a quantiser's level and its zero point."""
    if not result.size or result.flat[0] % 1 or any((np.asarray(each) % 1).any() for each in operands):
        return False
    return np.asarray(np.abs(result) <= _LARGEST_WHOLE)


def signed_values(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    """Random signs with sizes from 0.5 to 1.5."""
    values = rng.uniform(-1, 1, shape)
    return np.asarray(values + np.copysign(0.5, values))


@cache
def _noise_pool() -> Array:
    pool = np.tile(signed_values(np.random.Generator(np.random.SFC64(0)), (_POOL_LENGTH,)), 2)
    pool.flags.writeable = False
    return pool


def signed_noise(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    """Signed values, so that nothing stays put and no two neighbours move as one. They are read-only.

    They are a run from a fixed pool, since drawing them would take longer than most references do.
    """
    start, count = int(rng.random() * _POOL_LENGTH), prod(shape)
    run = _noise_pool()[start : start + min(count, _POOL_LENGTH)]
    return np.resize(run, shape) if count > _POOL_LENGTH else run.reshape(shape)


class Reference(Protocol):
    """Results are made of NumPy arrays. Evaluating raises Rejected where the reference does not take the scope."""

    def evaluate(self, scope: Scope, noise: Noise | None = None) -> Any:
        """The result alone. Budgets and finite differences call this many times for one case."""

    def evaluate_with_flags(self, scope: Scope, *, strict: bool) -> Evaluation:
        """If `strict`, a numerical warning such as "mean of empty slice" rejects the scope."""

    def count_work(self, scope: Scope) -> dict[object, float]:
        """The elements that each step works on, as far as they can be seen. A step has one key at any sizes."""

    def vjp(self, scope: Scope, cotangents: list[Array], noise: Noise | None = None) -> list[Array] | None:
        """The float64 gradient for each array of the spec's `grad`, or None where it cannot be had.

        There is a float64 cotangent for each float array of the result. `noise` is on the backward's steps too.
        """

    def constants(self, scope: Scope) -> list[float] | None:
        """The numbers by which the formula multiplies or divides, the count of a mean among them.

        A step such as exp, which kernels compute with constants of their own, gives a NaN. The answer is None where
        some steps cannot be seen, and so get no noise.
        """
