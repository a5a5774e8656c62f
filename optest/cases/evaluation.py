"""Evaluates the reference on a case, or on a variation of it."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from optest.cases.case import Case
from optest.dtypes import UNDECLARED, Array, floats_as, is_float
from optest.reference import Evaluation, Noise, Rejected, reference_of
from optest.spec.model import OpSpec
from optest.values import leaves, with_leaves


@contextmanager
def quietly() -> Iterator[None]:
    """For probing a reference, where overflow and NaN are expected."""
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def evaluate(spec: OpSpec, case: Case) -> Evaluation:
    """Raises Rejected."""
    evaluation = reference_of(spec).evaluate_with_flags(case.scope, strict=case.generated)
    value, flags = evaluation.value, evaluation.flags
    arrays = leaves(value)
    if value is None or any(array.dtype.kind not in "biuf" and not is_float(array) for array in arrays):
        raise Rejected("the result is not made of arrays of real numbers")
    # Integers have no NaN or infinity to give: what a division by zero or a cast out of range yields is undefined.
    if case.generated and flags - {"underflow"} and not any(map(is_float, arrays)):
        undefined = "invalid value" in flags or not any(map(is_float, case.arrays))
        if undefined and spec.undefined is None:
            raise Rejected(f"an integer result is undefined here ({', '.join(sorted(flags))})")
    return evaluation


def overflows(spec: OpSpec, case: Case) -> bool:
    """Whether the reference leaves the range of the case's accumulator, when it is run in that dtype."""
    accumulator = UNDECLARED.accumulator_for(case.dtype).name
    with quietly(), np.errstate(over="raise"):
        results = try_arrays(spec, scope_with(case, floats_as(case.wide_arrays, accumulator)))
    # A reference that widens its values, and a library call, may overflow without a word.
    return results is None or not all(array.dtype == accumulator and np.isfinite(array).all() for array in results)


def scope_with(case: Case, arrays: list[Array]) -> dict[str, Any]:
    """The case's scope, with other arrays for its inputs."""
    values = with_leaves(list(case.inputs.values()), arrays)
    return {**case.scope, **dict(zip(case.inputs, values, strict=True))}


def try_arrays(
    spec: OpSpec, scope: Mapping[str, Any], like: list[Array] | None = None, noise: Noise | None = None
) -> list[Array] | None:
    """The reference's arrays, or None where it rejects `scope` or they differ in shape from `like`."""
    try:
        arrays: list[Array] = leaves(reference_of(spec).evaluate(scope, noise))
    except Rejected:
        return None
    if like is not None and [array.shape for array in arrays] != [array.shape for array in like]:
        return None
    return arrays
