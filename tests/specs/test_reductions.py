"""The reductions' references and numpy kernels, against ONNX's test cases, torch, and values known by hand."""

import numpy as np
import pytest

from optest.spec.catalogue import bundled
from tests.specs.support import (
    assert_declared_calls_match_torch,
    assert_matches_onnx,
    kernel,
    reference,
    undefined,
)

inf, nan = np.inf, np.nan
HUGE = float(np.finfo(np.float64).max)


def _reduce(op, **attrs):
    def translate(case):
        x, axes = case.inputs[0], case.input(1)
        # ONNX gives the max and min of nothing an identity. For us that is an error.
        if case.attrs.get("noop_with_empty_axes") or (op in ("max", "min") and x.size == 0):
            return None
        axis = None if axes is None else axes.tolist() or None
        return reference(op, x, axis=axis, keepdims=bool(case.attrs["keepdims"]), **attrs)

    return translate


def _position(op):
    def translate(case):
        if case.attrs.get("select_last_index"):
            return None
        return reference(op, *case.inputs, axis=case.attrs.get("axis", 0), keepdims=bool(case.attrs["keepdims"]))

    return translate


def _on_bool(op):
    return lambda case: _reduce(op)(case) if case.inputs[0].dtype == bool else None


@pytest.mark.parametrize(
    ("op_type", "translate", "at_least"),
    [
        ("ReduceSum", _reduce("sum"), 8),
        ("ReduceMean", _reduce("mean"), 8),
        ("ReduceProd", _reduce("prod"), 8),
        ("ReduceMax", _reduce("max"), 8),
        ("ReduceMin", _reduce("min"), 8),
        ("ReduceMax", _on_bool("any"), 1),
        ("ReduceMin", _on_bool("all"), 1),
        ("ReduceLogSumExp", _reduce("logsumexp"), 8),
        ("ReduceL1", _reduce("vector_norm", ord=1), 8),
        ("ReduceL2", _reduce("vector_norm", ord=2), 8),
        ("ArgMax", _position("argmax"), 8),
        ("ArgMin", _position("argmin"), 8),
    ],
)
def test_reference_matches_onnx(op_type, translate, at_least):
    assert_matches_onnx(op_type, translate, at_least)


def _torch_function(torch, op):
    def over_rows(reduce):
        """For torch's functions that take one axis only."""

        def function(x, *, axis, keepdims, **attrs):
            axes = [each % x.ndim for each in (range(x.ndim) if axis is None else np.ravel(axis).tolist())]
            result = reduce(x.movedim(axes, list(range(-len(axes), 0))).flatten(-len(axes)), **attrs)
            shape = [1 if each in axes else size for each, size in enumerate(x.shape)]
            return result.reshape(*np.shape(attrs.get("q")), *shape) if keepdims else result

        return function

    def quantile(rows, q):
        return torch.quantile(rows, torch.tensor(q, dtype=rows.dtype), -1)

    def direct(x, *, axis, keepdims, **attrs):
        function = {"max": torch.amax, "min": torch.amin, "vector_norm": torch.linalg.vector_norm}.get(op)
        return (function or getattr(torch, op))(x, dim=axis, keepdim=keepdims, **attrs)

    return {
        "prod": over_rows(lambda rows: rows.prod(-1)),
        "logsumexp": over_rows(lambda rows: rows.logsumexp(-1)),
        "count_nonzero": over_rows(lambda rows: rows.count_nonzero(-1)),
        "median": over_rows(lambda rows: quantile(rows, 0.5)),
        "quantile": over_rows(quantile),
    }.get(op, direct)


OPS = sorted(op for op, path in bundled().items() if path.parent.name == "reductions")


@pytest.mark.parametrize("op", OPS)
def test_reference_and_kernels_match_torch(op):
    assert_declared_calls_match_torch(op, _torch_function)


@pytest.mark.parametrize("run", [reference, kernel])
@pytest.mark.parametrize(
    ("op", "x", "attrs", "right"),
    [
        ("median", np.float16([40_000]), {}, 40_000),
        ("median", np.float16([40_000, 60_000]), {}, 50_000),
        ("median", [HUGE, HUGE], {}, HUGE),
        ("median", [-HUGE, HUGE], {}, 0),
        ("quantile", [1, 2, inf], {"q": 0.5}, 2),
        ("quantile", [1, 2, inf], {"q": [0.75, 1]}, [inf, inf]),
        ("quantile", [-inf, inf], {"q": [0, 0.5, 1]}, [-inf, nan, inf]),
        ("quantile", [-inf, -inf, 1], {"q": 0.3}, -inf),
        ("quantile", [nan, 1, 2], {"q": 0}, nan),
        ("logsumexp", [1e300, 1e300], {}, 1e300),
        ("logsumexp", [-1000.0, -1000.0], {}, -1000 + np.log(2)),
        ("var", np.float32([1e7, 1e7 + 1]), {}, 0.25),
        ("var", [0.1] * 1001, {}, 0),
        ("var", [1, inf], {}, nan),
        ("std", [1e15, 1e15 + 2], {}, 1),
        ("vector_norm", [inf, nan], {}, nan),
        ("vector_norm", [-inf, 1], {"ord": 3}, inf),
        ("mean", np.ones(65_537, np.float16), {}, 1),
    ],
)
def test_hard_values(run, op, x, attrs, right):
    x = np.asarray(x)
    np.testing.assert_allclose(np.asarray(run(op, x, **attrs), x.dtype), np.asarray(right, x.dtype), rtol=1e-15)


@pytest.mark.parametrize("run", [reference, kernel])
@pytest.mark.parametrize(
    ("op", "x", "right"),
    [
        ("sum", np.int64([2**53 + 1]), 2**53 + 1),
        ("sum", np.int32([2**31 - 1, 1]), 2**31),
        ("sum", np.int64([2**63 - 1, 1]), -(2**63)),
        ("prod", np.int32([2**30, 2**30]), 2**60),
        ("argmax", np.int64([2**53, 2**53 + 1]), 1),
    ],
)
def test_integers_are_exact(run, op, x, right):
    result = run(op, x)
    assert (result.dtype, int(result)) == (np.int64, right)


@pytest.mark.parametrize(
    ("op", "x", "right"),
    [
        ("prod", [0, 2], [2, 0]),
        ("prod", [0, 2, 0], [0, 0, 0]),
        ("logsumexp", [1e8, 1e8], [0.5, 0.5]),
        ("max", [3, 1, 3], [0.5, 0, 0.5]),
        ("std", [0.1, 0.1, 0.1], [0, 0, 0]),
        ("vector_norm", [0, 0], [0, 0]),
    ],
)
def test_hard_gradients(op, x, right):
    assert kernel(op, np.float32(1), np.float32(x), backward=True).tolist() == right


@pytest.mark.parametrize("run", [reference, kernel])
@pytest.mark.parametrize("op", OPS)
def test_a_scalar_has_no_axis(run, op):
    # NumPy's own reductions let axis 0 and -1 through here.
    with pytest.raises(ValueError, match="axis"):
        run(op, np.array(1.0), axis=-1, **({"q": 0.5} if op == "quantile" else {}))


@pytest.mark.parametrize("axis", [[], 0.5, True])
def test_kernels_refuse_what_is_no_axis(axis):
    with pytest.raises(ValueError, match="ax"):
        kernel("sum", np.ones((2, 3)), axis=axis)


@pytest.mark.parametrize(
    ("op", "rows", "attrs", "mask"),
    [
        ("prod", [[1e30, 1e30, 0], [1e-30, 1e-30, 1e30], [0, 2, 3], [0, inf, 1]], {}, [1, 1, 0, 0]),
        ("prod", [[1e30, 1e30, 0]], {"dtype": "float64"}, [0]),
        ("var", [[1.0, 2.0]], {"correction": 2}, True),
        ("std", [[1.0, 2.0]], {"correction": 1.5}, False),
        ("quantile", [[-inf, *range(10)], [*range(10), inf]], {"q": 0.1}, [1, 0]),
        ("quantile", [[1, 2, inf]], {"q": [0.5, 0.7]}, [[0], [0]]),
    ],
)
def test_only_what_rounding_or_order_decides_is_undefined(op, rows, attrs, mask):
    assert undefined(op, rows, axis=1, **attrs) == mask
