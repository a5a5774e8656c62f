"""Calls a spec's reference."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from optest.cases.case import Case
from optest.dtypes import FORMATS, Array, floats_as, is_float
from optest.errors import describe_exception
from optest.spec.model import Code, OpSpec
from optest.values import leaves, map_leaves, with_leaves


class Rejected(Exception):
    """The spec's code does not accept a case."""


@dataclass(frozen=True)
class Evaluation:
    value: Any
    flags: frozenset[str]
    """The floating-point conditions met on the way, as NumPy names them: "overflow", "underflow" and so on."""


@contextmanager
def quietly() -> Iterator[None]:
    """For probing a reference, where overflow and NaN are expected."""
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def run(code: Code, scope: Mapping[str, Any]) -> Any:
    """The result of `code`, with an array for each number in it."""
    try:
        return map_leaves(np.asanyarray, code.function(scope))
    except Exception as error:
        raise Rejected(describe_exception(error)) from error


def evaluate(spec: OpSpec, case: Case) -> Evaluation:
    flags: set[str] = set()
    with warnings.catch_warnings(), np.errstate(all="call", call=lambda flag, _: flags.add(flag)):
        warnings.simplefilter("ignore")
        if case.generated:
            warnings.simplefilter("error", RuntimeWarning)
        value = run(spec.reference, case.scope)
    arrays = leaves(value)
    if value is None or any(array.dtype.kind not in "biuf" and not is_float(array) for array in arrays):
        raise Rejected("the result is not made of arrays of real numbers")
    # Integers have no NaN or infinity to give: what a division by zero or a cast out of range yields is undefined.
    if case.generated and flags - {"underflow"} and not any(map(is_float, arrays)):
        undefined = "invalid value" in flags or not any(map(is_float, case.arrays))
        if undefined and spec.undefined is None:
            raise Rejected(f"an integer result is undefined here ({', '.join(sorted(flags))})")
    return Evaluation(value, frozenset(flags))


def overflows(spec: OpSpec, case: Case) -> bool:
    """Whether the reference leaves the range of the case's accumulator, when it is run in that dtype."""
    accumulator = FORMATS[case.dtype].accumulator
    with quietly(), np.errstate(over="raise"):
        results = try_arrays(spec, scope_with(case, floats_as(case.wide_arrays, accumulator)))
    # A reference that widens its values, and a library call, may overflow without a word.
    return results is None or not all(array.dtype == accumulator and np.isfinite(array).all() for array in results)


def scope_with(case: Case, arrays: list[Array]) -> dict[str, Any]:
    """The case's scope, with other arrays for its inputs."""
    values = with_leaves(list(case.inputs.values()), arrays)
    return {**case.scope, **dict(zip(case.inputs, values, strict=True))}


def try_arrays(spec: OpSpec, scope: Mapping[str, Any], like: list[Array] | None = None) -> list[Array] | None:
    """The reference's arrays, or None where it rejects `scope` or they differ in shape from `like`."""
    try:
        arrays: list[Array] = leaves(run(spec.reference, scope))
    except Rejected:
        return None
    if like is not None and [array.shape for array in arrays] != [array.shape for array in like]:
        return None
    return arrays
