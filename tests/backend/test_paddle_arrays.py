"""What a user's kernel gets from `Backend(..., arrays="paddle")`."""

import numpy as np
import pytest

import optest
from optest.backend.arrays import Arrays
from optest.cases.layouts import LAYOUTS, held_in, lay_out
from optest.dtypes import NAMES, NARROW
from optest.errors import UsageError

paddle = pytest.importorskip("paddle")

WIDE_UNSIGNED = ("uint16", "uint32", "uint64")


@pytest.fixture(scope="module")
def library():
    return Arrays.of("paddle", None)


@pytest.mark.parametrize("dtype", [name for name in NAMES if name not in (*WIDE_UNSIGNED, *NARROW)])
def test_every_dtype_and_layout_arrives_as_it_lies(library, dtype):
    for layout in ["", *LAYOUTS]:
        values = held_in(layout, np.arange(24).reshape(2, 3, 4)).astype(dtype)
        array = lay_out(values, layout)
        tensor = library.to_native(array)
        assert tensor.dtype == getattr(paddle, dtype)
        assert tensor.strides == [stride // array.itemsize for stride in array.strides]
        assert (tensor.offset > 0) == (layout in ("offset", "reversed", "half-rows"))
        back = library.to_numpy(tensor)
        assert (back.dtype, back.tobytes()) == (values.dtype, values.tobytes())


@pytest.mark.parametrize("dtype", WIDE_UNSIGNED)
def test_what_paddle_would_misread_or_refuse_is_unsupported(library, dtype):
    with pytest.raises(optest.Unsupported):
        library.to_native(np.ones(2, dtype))


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3), (1,)])
def test_scalars_and_empty_arrays_keep_their_shape(library, shape):
    array = np.full(shape, 1.5, "bfloat16")
    tensor = library.to_native(array)
    assert np.array_equal(tensor.astype("float32").numpy(), np.full(shape, 1.5))
    back = library.to_numpy(tensor)
    assert (back.shape, back.dtype, back.tobytes()) == (shape, array.dtype, array.tobytes())


@pytest.mark.parametrize("device", ["cuda:99", "abacus"])
def test_an_absent_device_is_one_line(device):
    with pytest.raises(UsageError, match=rf"^Paddle \S+ cannot use the device '{device}': .*\Z"):
        optest.Backend("mine", arrays="paddle", device=device)


def test_an_unused_input_has_a_zero_gradient_even_under_no_grad(library):
    with paddle.no_grad():
        primals = [paddle.ones([2]), paddle.ones([3])]
        gradients = library.pull_back(lambda xs: [3 * xs[0]], primals, [paddle.to_tensor([1.0, -2])])
    assert [library.to_numpy(each).tolist() for each in gradients] == [[3, -6], [0, 0, 0]]


class Unnegated(paddle.autograd.PyLayer):
    forward = staticmethod(lambda ctx, x: -x)
    backward = staticmethod(lambda ctx, dout: 1 * dout)


@pytest.mark.parametrize(
    ("kernel", "check", "status", "reasons"),
    [
        (paddle.neg, "grad", "passed", []),
        (lambda x: -x.detach(), "grad", "unsupported", []),
        (Unnegated.apply, "grad", "failed", ["value"]),
        (paddle.neg_, "output", "failed", ["input_modified"]),
        (lambda x: -x.numpy(), "output", "failed", ["structure"]),
    ],
)
@pytest.mark.slow
def test_faults_show_through_the_conversion(kernel, check, status, reasons):
    backend = optest.Backend("mine", arrays="paddle")
    backend.kernel("negative")(kernel)
    [record] = optest.run("negative", backend, dtypes="float32", checks=check).records
    assert (record.status, [failure.reason for failure in record.failures[:1]]) == (status, reasons)
