"""A backend made from an array API namespace."""

from types import SimpleNamespace

import numpy as np
import pytest

import optest
from optest.errors import UsageError
from optest.spec.catalogue import bundled
from optest_backends.array_api import backend_for

xp = pytest.importorskip("array_api_strict")


def altered(**changes):
    return SimpleNamespace(**{**vars(xp), **changes})


def statuses(outcome):
    return {(record.op, record.dtype, record.check): record.status for record in outcome.records}


def test_every_kernel_is_a_bundled_op_and_the_namespace_has_them_all():
    ops = set(backend_for(xp)._forward)
    assert ops <= set(bundled())
    assert len(ops) == 99


@pytest.mark.parametrize("op", ["broadcast_to", "cast", "cumprod", "outer", "repeat", "take", "tile", "vector_norm"])
def test_ops_that_are_renamed_or_adapted_conform(op):
    outcome = optest.run(op, backend_for(xp), dtypes="float32", checks=["output", "error"])
    assert set(statuses(outcome).values()) == {"passed"}, outcome


def test_what_the_namespace_lacks_is_unsupported():
    outcome = optest.run(["negative", "outer"], backend_for(altered(linalg=None)), dtypes=["float16", "float32"])
    found = statuses(outcome)
    assert found.pop(("negative", "float32", "output")) == "passed"
    assert set(found.values()) == {"unsupported"}


def test_a_wrong_function_fails():
    outcome = optest.run("round", backend_for(altered(round=lambda x: xp.floor(x + 0.5))), dtypes="float32")
    assert "array_api_strict/round/float32/output/halves" in [failure.id for failure in outcome.failures]


def test_a_result_that_is_no_array_fails():
    outcome = optest.run("isnan", backend_for(altered(isnan=lambda x: False)), dtypes="float32")
    assert {failure.reason for failure in outcome.failures} == {"structure"}


def test_arrays_go_to_the_device_that_is_given():
    device, seen = xp.Device("device1"), set()
    spy = altered(negative=lambda x: seen.add(x.device) or xp.negative(x))
    outcome = optest.run("negative", backend_for(spy, name="mine", device=device), dtypes="int32")
    assert statuses(outcome) == {("negative", "int32", "output"): "passed"}
    assert seen == {device}
    assert outcome.records[0].backend == "mine"


def test_numpy_is_a_namespace_though_it_returns_scalars():
    outcome = optest.run("argmax", backend_for(np), dtypes="int32", checks="output")
    assert statuses(outcome) == {("argmax", "int32", "output"): "passed"}


@pytest.mark.parametrize("other", [pytest, "numpy", None])
def test_what_is_no_namespace_is_refused(other):
    with pytest.raises(UsageError, match="is not an array API namespace"):
        backend_for(other)


def nan_first(x, *, axis, descending):
    ordered = np.sort(x, axis)
    places = np.argsort(~np.isnan(ordered), axis, stable=True)
    ordered = np.take_along_axis(ordered, places, axis)
    return np.flip(ordered, axis) if descending else ordered


def unchecked(x, indices, *, axis):
    return np.take_along_axis(x, indices % x.shape[axis] if x.size else indices, axis)


@pytest.mark.parametrize(
    ("op", "function"),
    [("floor_divide", lambda x, y: np.floor(x / y)), ("sort", nan_first), ("take_along_axis", unchecked)],
)
def test_what_the_standard_allows_is_no_failure(op, function):
    namespace = SimpleNamespace(**{**vars(np), op: function})
    outcome = optest.run(op, backend_for(namespace), dtypes="float32", checks=["output", "error"], effort="quick")
    assert set(statuses(outcome).values()) == {"passed"}, outcome
