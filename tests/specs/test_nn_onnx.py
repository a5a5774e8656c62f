"""The nn references against ONNX's node test cases, for the attrs that our signatures have."""

import numpy as np
import pytest

from tests.specs.support import node_cases, reference


def _softmax(op):
    return lambda case: reference(op, *case.inputs, axis=case.attrs.get("axis", -1))


def _trailing_norm(op):
    def translate(case):
        # ONNX normalises over all axes from `axis` on, which is our last axis once they are flattened.
        x, *parameters = case.inputs
        rows = x.reshape(-1, parameters[0].size)
        out = reference(op, rows, *(each.ravel() for each in parameters), eps=case.attrs.get("epsilon", 1e-5))
        return out.reshape(x.shape)

    return translate


def _group_norm(case):
    groups = case.attrs.get("num_groups", case.inputs[0].shape[1])
    return reference("group_norm", *case.inputs, num_groups=groups, eps=case.attrs.get("epsilon", 1e-5))


def _batch_norm(case):
    training = bool(case.attrs.get("training_mode"))
    return reference("batch_norm", *case.inputs, training=training, eps=case.attrs.get("epsilon", 1e-5))


def _steps(case):
    """Our attrs for a window over two axes, where it is padded alike at both ends."""
    pads = case.attrs.get("pads", [0] * 4)
    if case.inputs[0].ndim != 4 or pads[:2] != pads[2:] or {"auto_pad", "output_shape"} & case.attrs.keys():
        return None
    return {"stride": case.attrs.get("strides", 1), "padding": pads[:2], "dilation": case.attrs.get("dilations", 1)}


def _conv2d(case):
    return (steps := _steps(case)) and reference("conv2d", *case.inputs, groups=case.attrs.get("group", 1), **steps)


def _conv1d(case):
    """ONNX's cases are all images. The rows under a filter are the channels of a signal."""
    if (steps := _steps(case)) is None:
        return None
    (x, weight), (top, left), (down, across) = case.inputs, steps["padding"], np.broadcast_to(steps["stride"], 2)
    rows, height = np.pad(x[0, 0], [(top, top), (0, 0)]), weight.shape[2]
    signals = np.stack([rows[start : start + height] for start in range(0, len(rows) - height + 1, down)])
    return reference("conv1d", signals, weight[0], stride=int(across), padding=left)[None, None, :, 0]


def _conv_transpose2d(case):
    attrs = {"groups": case.attrs.get("group", 1), "output_padding": case.attrs.get("output_padding", 0)}
    return (steps := _steps(case)) and reference("conv_transpose2d", *case.inputs, **attrs, **steps)


def _pool(case):
    steps, size = _steps(case), case.attrs["kernel_shape"]
    if steps is None or np.any(2 * np.array(steps["padding"]) > size):
        return None
    return {**steps, "kernel_size": size, "ceil_mode": bool(case.attrs.get("ceil_mode"))}


def _max_pool2d(case):
    return (attrs := _pool(case)) and reference("max_pool2d", case.inputs[0].astype(float), **attrs)


def _avg_pool2d(case):
    if (attrs := _pool(case)) is None or attrs.pop("dilation") != 1:
        return None
    return reference("avg_pool2d", *case.inputs, count_include_pad=bool(case.attrs.get("count_include_pad")), **attrs)


def _interpolate(case):
    x, size, attrs = case.inputs[0], case.outputs[0].shape[2:], dict(case.attrs)
    mode = {"nearest": "nearest", "linear": "bilinear"}.get(attrs.pop("mode"))
    transform = attrs.pop("coordinate_transformation_mode", None)
    # At whole factors, ONNX's default rounding picks the same pixel as ours, and its scales give the same positions.
    whole = not np.any(np.remainder(size, x.shape[2:]))
    if mode is None or not whole or attrs.keys() - {"axes"} or transform not in (None, "align_corners"):
        return None
    return reference("interpolate", x, size=list(size), mode=mode, align_corners=transform == "align_corners")


def _attention(case):
    query, mask = case.inputs[0], case.input(3)
    plain = len(case.inputs) <= 4 and case.attrs.keys() <= {"is_causal", "scale", "qk_matmul_output_mode"}
    # ONNX computes its half-precision results in half precision.
    if not plain or query.ndim != 4 or query.dtype != np.float32 or not (mask is None or mask.dtype == bool):
        return None
    return reference("attention", *case.inputs, causal=bool(case.attrs.get("is_causal")), scale=case.attrs.get("scale"))


def _rope(case):
    (x, cos, sin), positions = case.inputs[:3], case.input(3)
    if x.ndim != 4 or "rotary_embedding_dim" in case.attrs:
        return None
    if positions is not None:
        cos, sin = cos[positions], sin[positions]
    interleaved = bool(case.attrs.get("interleaved"))
    return np.stack([reference("rope", *sample, interleaved=interleaved) for sample in zip(x, cos, sin, strict=True)])


def _cross_entropy(case):
    if case.input(2) is not None:
        return None
    x, target = case.inputs
    rows = np.moveaxis(x, 1, -1).reshape(target.size, -1)
    return reference("cross_entropy", rows, target.ravel(), **case.attrs).reshape(case.outputs[0].shape)


@pytest.mark.parametrize(
    ("op_type", "translate", "least"),
    [
        ("Softmax", _softmax("softmax"), 7),
        ("LogSoftmax", _softmax("log_softmax"), 7),
        ("LayerNormalization", _trailing_norm("layer_norm"), 15),
        ("RMSNormalization", _trailing_norm("rms_norm"), 15),
        ("GroupNormalization", _group_norm, 2),
        ("InstanceNormalization", _group_norm, 2),
        ("BatchNormalization", _batch_norm, 4),
        ("Conv", _conv1d, 5),
        ("Conv", _conv2d, 5),
        ("ConvTranspose", _conv_transpose2d, 6),
        ("MaxPool", _max_pool2d, 9),
        ("AveragePool", _avg_pool2d, 7),
        ("Resize", _interpolate, 5),
        ("Attention", _attention, 12),
        ("RotaryEmbedding", _rope, 4),
        ("SoftmaxCrossEntropyLoss", _cross_entropy, 12),
    ],
)
@pytest.mark.slow
def test_reference_gives_onnx_results(op_type, translate, least):
    """`translate` gives our result, or None for a case that our signature cannot express."""
    compared = [(case, got) for case in node_cases(op_type) if (got := translate(case)) is not None]
    assert len(compared) >= least
    for case, got in compared:
        assert got.shape == case.outputs[0].shape, case.name
        # ONNX's results are float32 sums of values near 1, so those near 0 are off by more than its own atol.
        np.testing.assert_allclose(got, case.outputs[0], case.rtol, max(case.atol, 1e-6), err_msg=case.name)
