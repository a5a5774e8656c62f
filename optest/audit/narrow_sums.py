"""Runs a NumPy reference as a kernel would that keeps its sums in too narrow a format."""

from math import prod
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from optest.audit.subject import Subject
from optest.cases.evaluation import scope_with, try_arrays
from optest.dtypes import Array, is_float, round_to, widen
from optest.values import with_leaves

ACCUMULATORS = {"float16": "float16", "bfloat16": "bfloat16", "float32": "bfloat16", "float64": "float32"}
"""For each dtype under test."""
_MOST_STEPS = 256


def with_narrow_sums(subject: Subject) -> Any:
    case, expected = subject.case, subject.trial.expected

    class Summed(_Summed):
        accumulator = ACCUMULATORS[case.dtype]

    arrays = [array.view(Summed) if is_float(array) else array for array in case.wide_arrays]
    results = try_arrays(expected.spec, scope_with(case, arrays), expected.arrays)
    return results and with_leaves(subject.right, map(round_to, map(np.asarray, results), expected.dtypes))


class _Summed(np.ndarray):  # type: ignore[type-arg,unused-ignore]
    accumulator: str

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        def plain(value: Any) -> Any:
            return value.view(np.ndarray) if isinstance(value, _Summed) else value

        inputs = tuple(map(plain, inputs))
        options = {key: tuple(map(plain, each)) if key == "out" else plain(each) for key, each in options.items()}
        result = getattr(ufunc, method)(*inputs, **options)
        if getattr(result, "dtype", None) != np.float64:
            return result
        if result.size and not options.get("out") and options.get("where", True) is True:
            result = self._narrowly(ufunc, method, inputs, options, result)
        return np.asarray(result).view(type(self))

    def _narrowly(
        self, ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any], exact: Any
    ) -> Any:
        if ufunc is np.matmul and min(map(np.ndim, inputs)) > 1:
            return self._product(*inputs)
        if ufunc is not np.add or method not in ("reduce", "accumulate") or not inputs[0].size or not inputs[0].ndim:
            return exact
        terms, axis = round_to(inputs[0], self.accumulator), options.get("axis", 0)
        if method == "accumulate":
            return widen(np.add.accumulate(terms, axis))
        axes = normalize_axis_tuple(range(terms.ndim) if axis is None else axis, terms.ndim)
        rows = np.moveaxis(terms, axes, range(len(axes))).reshape(prod(terms.shape[each] for each in axes), -1)
        return widen(np.add.accumulate(rows)[-1]).reshape(exact.shape)

    def _product(self, left: Array, right: Array) -> Array:
        total, step = np.zeros(()), 1 + left.shape[-1] // _MOST_STEPS
        for start in range(0, left.shape[-1] + 1, step):
            part = left[..., start : start + step] @ right[..., start : start + step, :]
            total = widen(round_to(total + part, self.accumulator))
        return total
