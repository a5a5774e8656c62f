"""The nn references and numpy kernels at their edges: where frameworks go wrong, and where an op has no answer."""

import numpy as np
import pytest

from optest.backend.registry import find_kernel
from optest.spec.catalogue import find
from optest_backends.numpy import backend
from tests.specs.support import reference

inf, nan = np.inf, np.nan


def kernel(op, *inputs, backward=False, **attrs):
    return find_kernel(backend, op, "float32", backward=backward)(*inputs, **{**find(op).attrs, **attrs})


def single(*values):
    return [np.array(each, np.float32) for each in values]


@pytest.mark.parametrize("run", [reference, kernel])
@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "right"),
    [
        ("log_softmax", [np.zeros(65_520, np.float16)], {}, -11.09),
        ("log_softmax", single([-100, 0]), {}, [-100, 0]),
        ("max_pool2d", single([[[[-inf, -inf]]]]), {"kernel_size": [1, 2]}, -inf),
        ("group_norm", single([[[1e4, 1e4 + 1]]], [1], [0]), {}, [[[-1, 1]]]),
        ("layer_norm", single([1e6 + 0.1] * 7, [1] * 7, [2] * 7), {}, 2),
        ("cross_entropy", [*single([[0, -inf, 0]]), np.array([0])], {}, np.log(2)),
    ],
)
def test_right_value(run, op, inputs, attrs, right):
    np.testing.assert_allclose(run(op, *inputs, **attrs), right, rtol=1e-3, atol=1e-30)


def test_layer_norm_of_one_value_has_no_weight_gradient():
    dx, dweight, dbias = kernel("layer_norm", *single([1], [1e6], [1], [0]), backward=True)
    assert (dx.item(), dweight.item(), dbias.item()) == (0, 0, 1)


def test_max_pool_never_sends_a_gradient_to_its_padding():
    dout, x = single([[[[1, 2]]]], [[[[-inf, -inf]]]])
    assert kernel("max_pool2d", dout, x, backward=True, kernel_size=[1, 2], padding=[0, 1]).tolist() == dout.tolist()


def test_references_keep_the_digits_of_a_tiny_loss():
    x = np.array([[0.0, -50]])
    assert reference("log_softmax", x)[0, 0] == pytest.approx(-np.exp(-50), rel=1e-14, abs=0)
    assert reference("cross_entropy", x, np.array([0])) == pytest.approx(np.exp(-50), rel=1e-14, abs=0)


@pytest.mark.parametrize("run", [reference, kernel])
@pytest.mark.parametrize(
    ("op", "shapes", "attrs"),
    [
        ("softmax", [()], {}),
        ("conv1d", [(1, 0, 4), (2, 0, 2), (2,)], {}),
        ("conv1d", [(1, 1, 4), (1, 1, 3), (1,)], {"dilation": 2}),
        ("conv1d", [(1, 1, 4), (1, 1, 3), (1,)], {"dilation": -1}),
        ("conv2d", [(1, 1, 0, 4), (1, 1, 1, 1), (1,)], {"padding": 1}),
        ("conv_transpose2d", [(1, 1, 1, 4), (1, 1, 2, 2), (1,)], {"padding": 1}),
        ("avg_pool2d", [(1, 0, 4, 4)], {"kernel_size": 2}),
        ("max_pool2d", [(1, 1, 2, 4)], {"kernel_size": 3, "stride": 2, "ceil_mode": True}),
        ("batch_norm", [(1, 2), (2,), (2,), (2,), (2,)], {"training": True}),
        ("interpolate", [(1, 1, 0, 2)], {"size": [2, 2]}),
        ("attention", [(1, 1, 2, 3), (1, 1, 0, 3), (1, 1, 0, 3), None], {}),
    ],
)
def test_outside_the_domain(run, op, shapes, attrs):
    with pytest.raises(ValueError):
        run(op, *(None if shape is None else np.ones(shape) for shape in shapes), **attrs)


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "mask"),
    [
        ("softmax", [[[inf, 0], [-inf, -inf], [nan, inf]]], {}, [[1, 1], [0, 0], [0, 0]]),
        ("conv1d", [[[[1, 1, 1]]], [[[inf, 1]], [[1, 1]]], None], {"padding": 1}, [[[1, 0, 0, 0], [0, 0, 0, 0]]]),
        ("conv1d", [[[[nan, inf]]], [[[1, 1]]], None], {"padding": 1}, [[[0, 0, 0]]]),
        ("conv_transpose2d", [[[[[1, 1]]]], [[[[nan]]]], None], {"stride": 2}, [[[[0, 1, 0]]]]),
        (
            "attention",
            [[[[[1], [1]]]], [[[[1], [1]]]], [[[[1, 1], [nan, 1]]]], None],
            {"causal": True},
            [[[[1, 0], [0, 0]]]],
        ),
        ("interpolate", [[[[[nan, 1]], [[1, 1]]]]], {"size": [1, 2], "mode": "bilinear"}, [[[[0, 1]], [[0, 0]]]]),
        ("cross_entropy", [[[nan, 0], [nan, 0], [-inf, 0]], np.array([0, -100, 0])], {"reduction": "none"}, [0, 1, 0]),
    ],
)
def test_only_what_kernels_may_differ_on_is_undefined(op, inputs, attrs, mask):
    spec = find(op)
    arrays = [np.array(each, float) if isinstance(each, list) else each for each in inputs]
    names = dict(zip((each.name for each in spec.inputs), arrays, strict=True))
    with np.errstate(all="ignore"):
        undefined = spec.undefined.function({**names, **spec.attrs, **attrs, "dtype": "float64"})
    assert np.broadcast_to(undefined, reference(op, *arrays, **attrs).shape).tolist() == mask
