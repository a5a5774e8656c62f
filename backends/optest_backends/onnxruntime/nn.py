"""Neural-net ops."""

from typing import Any

import numpy as np

from optest_backends.arguments import Array
from optest_backends.geometry import PerAxis
from optest_backends.onnxruntime.base import Adapter, kernel, kernels, lacks, node, operator, outputs
from optest_backends.onnxruntime.runtime import constant, element_type

_WINDOW_NAMES = {
    "dilation": "dilations",
    "kernel_size": "kernel_shape",
    "output_padding": "output_padding",
    "padding": "pads",
    "stride": "strides",
}


def _window(rank: int, attrs: dict[str, PerAxis]) -> dict[str, list[int]]:
    """A window's attrs under their ONNX names, each with an entry for every spatial axis."""
    lists = {_WINDOW_NAMES[name]: each if isinstance(each, list) else [each] * rank for name, each in attrs.items()}
    return {**lists, "pads": lists["pads"] * 2}


def _convolution(op_type: str, rank: int) -> Adapter:
    return lambda *inputs, groups, **window: node(op_type, *inputs, group=groups, **_window(rank, window))


def _pool(op_type: str, x: Array, window: dict[str, Any], **attributes: bool) -> Array:
    stride = window["kernel_size"] if window["stride"] is None else window["stride"]
    return node(op_type, x, **_window(2, {**window, "stride": stride}), **attributes)


kernels(
    {
        "conv1d": _convolution("Conv", 1),
        "conv2d": _convolution("Conv", 2),
        "conv_transpose2d": _convolution("ConvTranspose", 2),
        "layer_norm": lambda x, weight, bias, *, eps: node("LayerNormalization", x, weight, bias, epsilon=float(eps)),
        "log_softmax": operator("LogSoftmax"),
        "max_pool2d": lambda x, *, ceil_mode, **window: _pool("MaxPool", x, window, ceil_mode=ceil_mode),
        "rms_norm": lambda x, weight, *, eps: node("RMSNormalization", x, weight, epsilon=float(eps)),
        "softmax": operator("Softmax"),
    }
)


@kernel("attention")
def attention(
    query: Array, key: Array, value: Array, mask: Array | None, *, causal: bool, scale: float | None
) -> Array:
    return node("Attention", query, key, value, mask, is_causal=causal, scale=None if scale is None else float(scale))


@kernel("avg_pool2d")
def avg_pool2d(x: Array, *, ceil_mode: bool, count_include_pad: bool, **window: Any) -> Array:
    return _pool("AveragePool", x, window, ceil_mode=ceil_mode, count_include_pad=count_include_pad)


@kernel("batch_norm")
def batch_norm(*inputs: Array, training: bool, eps: float) -> Array:
    # In training, the node must also give the new running statistics.
    return outputs(3 if training else 1, "BatchNormalization", *inputs, training_mode=training, epsilon=float(eps))[0]


@kernel("cross_entropy")
def cross_entropy(x: Array, target: Array, *, reduction: str, ignore_index: int, label_smoothing: float) -> Array:
    lacks(label_smoothing, "label smoothing")
    return node("SoftmaxCrossEntropyLoss", x, target, reduction=reduction, ignore_index=ignore_index)


@kernel("group_norm")
def group_norm(x: Array, weight: Array, bias: Array, *, num_groups: int, eps: float) -> Array:
    # Left to its default, the node takes the statistics of float64 in float32.
    stash_type = element_type(x.dtype) if x.dtype == np.float64 else None
    return node("GroupNormalization", x, weight, bias, num_groups=num_groups, epsilon=float(eps), stash_type=stash_type)


@kernel("interpolate")
def interpolate(x: Array, *, size: list[int], mode: str, align_corners: bool) -> Array:
    places = "align_corners" if align_corners else "asymmetric" if mode == "nearest" else "half_pixel"
    return node(
        "Resize",
        *(x, None, None, constant(size)),
        axes=[2, 3],
        mode="linear" if mode == "bilinear" else mode,
        coordinate_transformation_mode=places,
        nearest_mode="floor",
    )


@kernel("rope")
def rope(x: Array, cos: Array, sin: Array, *, interleaved: bool) -> Array:
    lacks(x.ndim not in (3, 4), "RotaryEmbedding of other than three or four axes")
    positions = np.broadcast_to(np.arange(x.shape[-2]), (len(x), x.shape[-2]))
    return node(
        "RotaryEmbedding", x, cos, sin, positions, interleaved=interleaved, num_heads=1 if x.ndim == 3 else None
    )
