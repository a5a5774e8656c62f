"""The nn references and numpy kernels against torch in float64, with each set of attrs that a spec declares."""

from itertools import product

import numpy as np
import pytest

from optest.spec.catalogue import bundled
from tests.specs.support import reference
from tests.specs.torch_proof import assert_matches_torch, declared_attrs, torch

F = torch.nn.functional


def normal(*shapes):
    random = np.random.default_rng(1)
    return [None if shape is None else random.normal(size=shape) for shape in shapes]


def _attention(query, key, value, mask, *, causal, scale):
    if causal and mask is not None:
        mask, causal = mask & torch.ones(query.shape[2], key.shape[2], dtype=torch.bool).tril(), False
    return F.scaled_dot_product_attention(query, key, value, mask, is_causal=causal, scale=scale, enable_gqa=True)


def _attention_inputs(attrs):
    for heads, queries, keys in [(2, 3, 5), (6, 5, 3)]:
        for mask in [None, *normal((2, 1, queries, keys), (queries, keys), (1, heads, 1, keys))]:
            arrays = normal((2, heads, queries, 4), (2, 2, keys, 4), (2, 2, keys, 3))
            yield [*arrays, None if mask is None else mask > 0.3]


def _rope(x, cos, sin, *, interleaved):
    """A rotation is a product of complex numbers."""
    pairs = x.unflatten(-1, (-1, 2)).unbind(-1) if interleaved else x.chunk(2, -1)
    turned = torch.complex(*pairs) * torch.complex(cos, sin)
    return torch.view_as_real(turned).flatten(-2) if interleaved else torch.cat([turned.real, turned.imag], -1)


def _interpolate(x, *, size, mode, align_corners):
    if mode == "bilinear":
        return F.interpolate(x, size, mode=mode, align_corners=align_corners)
    # torch's own "nearest" rounds in / out to float32, so it is no proof on the edge of a pixel.
    for axis, new in enumerate(size, 2):
        x = x.repeat_interleave(new, axis).unflatten(axis, (new, -1)).select(axis + 1, 0)
    return x


def _convolution_inputs(image, kernel):
    def inputs(attrs):
        groups = attrs["groups"]
        for bias in [(3 * groups,), None]:
            yield normal((2, 2 * groups, *image), (3 * groups, 2, *kernel), bias)

    return inputs


def _transposed_inputs(attrs):
    groups = attrs["groups"]
    yield normal((2, 2 * groups, 4, 5), (2 * groups, 3, 3, 2), (3 * groups,))
    yield normal((1, 2 * groups, 2, 3), (2 * groups, 3, 4, 5), None)


def _pool_inputs(attrs):
    return [normal((2, 3, height, width)) for height, width in [(9, 13), (10, 14), (11, 15)]]


def _group_norm_inputs(attrs):
    channels = 3 * attrs["num_groups"]
    return [normal((2, channels, *rest), (channels,), (channels,)) for rest in [(), (5,), (4, 5)]]


def _batch_norm_inputs(attrs):
    return [[*normal((4, 3, *rest), (3,), (3,), (3,)), np.array([0.5, 0, 3])] for rest in [(), (5,), (2, 5)]]


def _batch_norm(x, weight, bias, mean, variance, **attrs):
    return F.batch_norm(x, mean.detach().clone(), variance.detach().clone(), weight, bias, **attrs)


def _cross_entropy_inputs(attrs):
    return [[*normal((5, 4)), np.array([3, attrs["ignore_index"], 0, 1, 3])]]


PROOFS = {
    "softmax": (lambda x, axis: F.softmax(x, axis), lambda _: [normal((3, 4, 5))]),
    "log_softmax": (lambda x, axis: F.log_softmax(x, axis), lambda _: [normal((3, 4, 5))]),
    "layer_norm": (
        lambda x, weight, bias, eps: F.layer_norm(x, weight.shape, weight, bias, eps),
        lambda _: [normal((*batch, 5), (5,), (5,)) for batch in [(), (2, 3)]],
    ),
    "rms_norm": (
        lambda x, weight, eps: F.rms_norm(x, weight.shape, weight, eps),
        lambda _: [normal((*batch, 5), (5,)) for batch in [(), (2, 3)]],
    ),
    "group_norm": (
        lambda x, weight, bias, num_groups, eps: F.group_norm(x, num_groups, weight, bias, eps),
        _group_norm_inputs,
    ),
    "batch_norm": (_batch_norm, _batch_norm_inputs),
    "conv1d": (F.conv1d, _convolution_inputs([11], [3])),
    "conv2d": (F.conv2d, _convolution_inputs([8, 9], [3, 2])),
    "conv_transpose2d": (F.conv_transpose2d, _transposed_inputs),
    "avg_pool2d": (lambda x, stride, **attrs: F.avg_pool2d(x, stride=stride or [], **attrs), _pool_inputs),
    "max_pool2d": (F.max_pool2d, _pool_inputs),
    "interpolate": (_interpolate, lambda _: [normal((2, 3, *image)) for image in [(3, 5), (1, 17), (9, 2)]]),
    "attention": (_attention, _attention_inputs),
    "rope": (_rope, lambda _: [normal((2, 3, 5, 8), (5, 4), (5, 4))]),
    "cross_entropy": (F.cross_entropy, _cross_entropy_inputs),
    "binary_cross_entropy_with_logits": (
        F.binary_cross_entropy_with_logits,
        lambda _: [[*normal((3, 5)), np.linspace(0, 1, 15).reshape(3, 5)]],
    ),
    "mse_loss": (F.mse_loss, lambda _: [normal((3, 5), (3, 5))]),
}


def test_every_nn_op_has_a_proof():
    assert PROOFS.keys() == {op for op, path in bundled().items() if path.parent.name == "nn"}


@pytest.mark.parametrize("op", PROOFS)
def test_declared_attrs(op):
    function, make_inputs = PROOFS[op]
    for attrs in declared_attrs(op):
        for inputs in make_inputs(attrs):
            assert_matches_torch(op, function, inputs, attrs)


@pytest.mark.parametrize("ceil_mode", [False, True])
@pytest.mark.parametrize(
    ("op", "extra"),
    [
        ("avg_pool2d", {"count_include_pad": True}),
        ("avg_pool2d", {"count_include_pad": False}),
        ("max_pool2d", {"dilation": [1, 1]}),
        ("max_pool2d", {"dilation": [1, 2]}),
    ],
)
def test_pools_at_every_small_geometry(op, extra, ceil_mode):
    for taps, step, slack in product(range(1, 5), range(1, 4), range(3)):
        for pad in range(taps // 2 + 1):
            attrs = {"kernel_size": [1, taps], "stride": [1, step], "padding": [0, pad], "ceil_mode": ceil_mode}
            assert_matches_torch(op, PROOFS[op][0], normal((1, 1, 1, 2 * taps + slack)), attrs | extra)


@pytest.mark.parametrize("op", ["softmax", "log_softmax"])
def test_softmax_of_masked_and_broken_rows(op):
    x = np.array([[-np.inf, 1, 2], [-np.inf] * 3, [np.nan, 1, 2], [1e308, -1e308, 1e308]])
    np.testing.assert_allclose(reference(op, x), PROOFS[op][0](torch.tensor(x), -1).numpy(), rtol=1e-14)
