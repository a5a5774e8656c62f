"""What a user's kernel gets from `Backend(..., arrays="jax")`."""

import numpy as np
import pytest

import optest
from optest.backend.arrays import Arrays
from optest.cases.layouts import LAYOUTS, held_in, lay_out
from optest.dtypes import NAMES
from optest.errors import UsageError

jax = pytest.importorskip("jax")


@pytest.mark.parametrize("dtype", NAMES)
def test_every_dtype_and_layout_arrives_with_its_values(dtype):
    library = Arrays.of("jax", None)
    for layout in ["", *LAYOUTS]:
        values = held_in(layout, np.arange(24).reshape(2, 3, 4)).astype(dtype)
        native = library.to_native(lay_out(values, layout))
        assert isinstance(native, jax.Array)
        back = library.to_numpy(native)
        assert (native.dtype, back.dtype, back.tobytes()) == (values.dtype, values.dtype, values.tobytes())


def test_64_bit_types_are_real_though_jax_starts_without_them():
    jax.config.update("jax_enable_x64", False)
    library = Arrays.of("jax", None)
    assert library.to_numpy(library.to_native(np.array(2**53)) + 1).item() == 2**53 + 1
    assert library.to_numpy(library.to_native(np.array(1.0)) + 2.0**-52).item() == 1 + 2.0**-52


@pytest.mark.parametrize("device", ["cpu:99", "cpu:first", "abacus"])
def test_an_absent_device_is_a_usage_error(device):
    with pytest.raises(UsageError, match=f"^JAX has no device '{device}'"):
        optest.Backend("mine", arrays="jax", device=device)


def reasons(op, kernel, check):
    backend = optest.Backend("mine", arrays="jax", max_signatures=1)
    backend.kernel(op)(kernel)
    outcome = optest.run(op, backend, dtypes="float64", checks=check)
    assert outcome.records[0].cases_run
    return {failure.reason for failure in outcome.failures}


def test_autodiff_stands_in_for_a_backward():
    assert reasons("subtract", lambda x, y: x - y, "grad") == set()
    assert reasons("subtract", lambda x, y: x - jax.lax.stop_gradient(y), "grad") == {"value"}


def test_autodiff_takes_lists_and_outputs_that_have_no_gradient():
    assert reasons("stack", lambda xs, *, axis: jax.numpy.stack(xs, axis), "grad") == set()
    assert reasons("topk", lambda x, *, k, axis, largest: jax.lax.top_k(x, k, axis=axis), "grad") == set()


def test_a_numpy_result_is_not_taken_for_a_jax_array():
    assert reasons("negative", lambda x: -np.asarray(x), "output") == {"structure"}
