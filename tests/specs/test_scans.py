"""The references and numpy kernels of scans and sorting, against ONNX's test cases, torch, and values known by hand."""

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
LOWEST, HIGHEST = -(2**63), 2**63 - 1


def _running(op):
    return lambda case: None if case.attrs else reference(op, case.inputs[0], axis=int(case.inputs[1]))


def _logcumsumexp(case):
    return reference("logcumsumexp", *case.inputs, axis=case.attrs.get("axis", -1))


def _topk(case):
    x, (k,) = case.inputs
    return reference("topk", x, k=int(k), axis=case.attrs["axis"], largest=bool(case.attrs.get("largest", 1)))


@pytest.mark.parametrize(
    ("op_type", "translate", "at_least"),
    [
        ("CumSum", _running("cumsum"), 5),
        ("CumProd", _running("cumprod"), 5),
        ("LogCumSumExp", _logcumsumexp, 8),
        ("TopK", _topk, 7),
    ],
)
def test_reference_matches_onnx(op_type, translate, at_least):
    assert_matches_onnx(op_type, translate, at_least)


def _torch_function(torch, op):
    def topk(x, *, k, axis, largest):
        # torch.topk does not say which of ties it takes, so the indices come from the stable sort.
        values, indices = (each.narrow(axis, 0, k) for each in x.sort(dim=axis, descending=largest, stable=True))
        assert torch.equal(values, x.topk(k, axis, largest).values)
        return values, indices

    return {
        "sort": lambda x, *, axis, descending: x.sort(dim=axis, descending=descending, stable=True).values,
        "argsort": lambda x, *, axis, descending: x.argsort(dim=axis, descending=descending, stable=True),
        "topk": topk,
        "searchsorted": torch.searchsorted,
    }.get(op, lambda x, *, axis: getattr(torch, op)(x, axis))


OPS = sorted(op for op, path in bundled().items() if path.parent.name == "scans")


@pytest.mark.parametrize("op", OPS)
def test_reference_and_kernels_match_torch(op):
    assert_declared_calls_match_torch(op, _torch_function)


@pytest.mark.parametrize("run", [reference, kernel])
@pytest.mark.parametrize(
    ("op", "x", "attrs", "right"),
    [
        ("argsort", [0, LOWEST, HIGHEST, LOWEST], {"descending": True}, [2, 0, 1, 3]),
        ("argsort", [2**53 + 1, 2**53], {}, [1, 0]),
        ("argsort", [0.0, -0.0, 0.0, -5e-324], {}, [3, 0, 1, 2]),
        ("argsort", [nan, -nan, inf], {}, [2, 0, 1]),
        ("cumsum", np.int32([2**31 - 1, 1]), {}, [2**31 - 1, 2**31]),
        ("cumsum", [HIGHEST, 1], {}, [HIGHEST, LOWEST]),
        ("cumprod", np.int32([2**30, 2**30]), {}, [2**30, 2**60]),
        ("logcumsumexp", [-1000.0, 0, 1000], {}, [-1000, 0, 1000]),
    ],
)
def test_hard_values(run, op, x, attrs, right):
    assert run(op, np.asarray(x), **attrs).tolist() == right


@pytest.mark.parametrize(
    ("op", "x", "right"),
    [
        ("cumprod", [2, 0, 3], [1, 8, 0]),
        ("logcumsumexp", [1e8, 1e8], [1.5, 0.5]),
        ("logcumsumexp", [-1000, 1000, -inf], [1, 2, 0]),
    ],
)
def test_hard_gradients(op, x, right):
    assert kernel(op, np.ones(len(x), np.float32), np.float32(x), backward=True).tolist() == right


@pytest.mark.parametrize("run", [reference, kernel])
@pytest.mark.parametrize("op", [op for op in OPS if op != "searchsorted"])
def test_a_scalar_has_no_axis(run, op):
    with pytest.raises((ValueError, IndexError, TypeError), match=r"ax|range|scalar"):
        run(op, np.array(1.0))


def test_an_unsorted_input_is_outside_the_domain_of_searchsorted():
    with pytest.raises(ValueError, match="not sorted"):
        reference("searchsorted", np.array([nan, 1]), np.zeros(1))


def test_only_what_grouping_decides_is_undefined():
    assert undefined("cumprod", [1e30, 0, 1e30, nan]) == [False, False, True, False]
