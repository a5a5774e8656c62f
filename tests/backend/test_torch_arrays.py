"""What a user's kernel gets from `Backend(..., arrays="torch")`."""

import numpy as np
import pytest

import optest
from optest.backend.arrays import Arrays
from optest.cases.layouts import LAYOUTS, held_in, lay_out
from optest.dtypes import NAMES, NARROW
from optest.errors import UsageError

torch = pytest.importorskip("torch")


@pytest.fixture(scope="module")
def library():
    return Arrays.of("torch", None)


@pytest.mark.parametrize("dtype", [name for name in NAMES if name not in NARROW])
def test_every_dtype_and_layout_arrives_as_it_lies(library, dtype):
    for layout in ["", *LAYOUTS]:
        values = held_in(layout, np.arange(24).reshape(2, 3, 4)).astype(dtype)
        array = lay_out(values, layout)
        tensor = library.to_native(array)
        assert tensor.dtype == getattr(torch, dtype)
        assert tensor.tolist() == values.tolist()
        kept = values if layout == "reversed" else array
        assert tensor.stride() == tuple(stride // array.itemsize for stride in kept.strides)
        assert tensor.storage_offset() == {"offset": 1, "half-rows": 4}.get(layout, 0)
        back = library.to_numpy(tensor)
        assert back.dtype == values.dtype
        assert back.tobytes() == values.tobytes()


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3), (1,)])
def test_scalars_and_empty_arrays_keep_their_shape(library, shape):
    array = np.full(shape, 1.5, "bfloat16")
    back = library.to_numpy(library.to_native(array))
    assert (back.shape, back.dtype, back.tobytes()) == (shape, array.dtype, array.tobytes())


def test_the_gaps_of_a_view_hold_what_they_held(library):
    tensor = library.to_native(lay_out(np.ones(3, "float32"), "strided"))
    assert tensor.as_strided((3,), (1,)).isnan().tolist() == [False, True, False]


@pytest.mark.parametrize("device", ["cuda:99", "meta", "gpu"])
def test_an_absent_device_is_one_line(device):
    with pytest.raises(UsageError, match=rf"^torch \S+ cannot use the device '{device}': .*\Z"):
        optest.Backend("mine", arrays="torch", device=device)


def test_an_unused_input_has_a_zero_gradient_even_under_no_grad(library):
    with torch.no_grad():
        gradients = library.pull_back(lambda xs: [3 * xs[0]], [torch.ones(2), torch.ones(3)], [torch.tensor([1.0, -2])])
    assert [library.to_numpy(each).tolist() for each in gradients] == [[3, -6], [0, 0, 0]]


def check(kernel, which):
    backend = optest.Backend("mine", arrays="torch")
    backend.kernel("negative")(kernel)
    [record] = optest.run("negative", backend, dtypes="float32", checks=which).records
    return record


def with_backward(rule):
    class Negative(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: -x)
        backward = staticmethod(lambda ctx, dout: rule(dout))

    return Negative.apply


class ForwardOnly(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: -x)


@torch.library.custom_op("optest_tests::negative", mutates_args=())
def custom_op(x: torch.Tensor) -> torch.Tensor:
    return -x


@pytest.mark.parametrize(
    "kernel",
    [
        lambda x: -x.detach(),
        lambda x: torch.tensor(-x.numpy()),
        lambda x: torch.neg(x, out=torch.empty(x.shape)),
        lambda x: torch.floor_divide(x, 1),
        ForwardOnly.apply,
        custom_op,
    ],
)
def test_a_kernel_that_autograd_cannot_follow_has_no_backward(kernel):
    record = check(kernel, "grad")
    assert (record.status, record.cases_run) == ("unsupported", 0)
    assert "no backward kernel" in record.message


@pytest.mark.parametrize(
    ("kernel", "which", "reason"),
    [
        (torch.neg, "grad", None),
        (with_backward(lambda dout: dout), "grad", "value"),
        (with_backward(lambda dout: dout @ torch.ones(977)), "grad", "exception"),
        (with_backward(torch.neg_), "grad", "input_modified"),
        (lambda x: -x + 0 * x.data.fill_(7), "grad", "input_modified"),
        (torch.neg_, "output", "input_modified"),
        (lambda x: -x.numpy(), "output", "structure"),
    ],
)
@pytest.mark.slow
def test_faults_show_through_the_conversion(kernel, which, reason):
    record = check(kernel, which)
    assert record.status == ("failed" if reason else "passed")
    assert [failure.reason for failure in record.failures[:1]] == [reason] * bool(reason)
