"""Neural-net ops."""

import torch
from torch.nn import functional
from torch.onnx.ops import rotary_embedding

from optest_backends.torch.base import Tensor, backend, kernel, kernels, lacks, same_names

same_names(
    functional,
    "avg_pool2d binary_cross_entropy_with_logits conv1d conv2d conv_transpose2d cross_entropy max_pool2d mse_loss",
)
kernels(
    {
        "group_norm": lambda x, weight, bias, *, num_groups, eps: functional.group_norm(
            x, num_groups, weight, bias, eps
        ),
        "layer_norm": lambda x, weight, bias, *, eps: functional.layer_norm(x, x.shape[-1:], weight, bias, eps),
        "log_softmax": lambda x, *, axis: torch.log_softmax(x, axis),
        "rms_norm": lambda x, weight, *, eps: functional.rms_norm(x, x.shape[-1:], weight, eps),
        "softmax": lambda x, *, axis: torch.softmax(x, axis),
    }
)


@kernel("attention")
def attention(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, *, causal: bool, scale: float | None
) -> Tensor:
    lacks(causal and mask is not None, "attention with both a mask and is_causal")
    grouped = query.size(1) != key.size(1)
    return functional.scaled_dot_product_attention(
        query, key, value, mask, is_causal=causal, scale=scale, enable_gqa=grouped
    )


@kernel("batch_norm")
def batch_norm(
    x: Tensor, weight: Tensor, bias: Tensor, running_mean: Tensor, running_var: Tensor, *, training: bool, eps: float
) -> Tensor:
    # In training, torch updates the running statistics that it is given.
    mean, variance = (None, None) if training else (running_mean, running_var)
    return functional.batch_norm(x, mean, variance, weight, bias, training, eps=eps)


@kernel("interpolate")
def interpolate(x: Tensor, *, size: list[int], mode: str, align_corners: bool) -> Tensor:
    # Torch refuses even False with "nearest".
    return functional.interpolate(x, size, mode=mode, align_corners=align_corners or None)


# Eager only: dynamo refuses to trace torch.onnx.
@backend.kernel("rope")
def rope(x: Tensor, cos: Tensor, sin: Tensor, *, interleaved: bool) -> Tensor:
    lacks(x.ndim not in (3, 4), "rotary_embedding of other than three or four axes")
    positions = torch.arange(x.size(-2), device=x.device).expand(len(x), -1)
    return rotary_embedding(x, cos, sin, positions, interleaved=interleaved, num_heads=1 if x.ndim == 3 else 0)
