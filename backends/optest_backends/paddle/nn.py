"""Neural-net ops."""

from typing import Any

import paddle
from paddle.nn import functional

from optest_backends.paddle.base import Tensor, kernel, kernels, lacks, needs_gradient, same_names

_HEADS_THIRD = [0, 2, 1, 3]
_MOST_BATCH_NORM_AXES = 5
_LARGEST_LAYER_NORM_EPS = 1e-3

same_names(functional, "conv1d conv2d cross_entropy log_softmax mse_loss softmax")
kernels(
    {
        "avg_pool2d": lambda x, *, count_include_pad, **attrs: functional.avg_pool2d(
            x, exclusive=not count_include_pad, **attrs
        ),
        "conv_transpose2d": functional.conv2d_transpose,
        "group_norm": lambda x, weight, bias, *, num_groups, eps: functional.group_norm(
            x, num_groups, eps, weight, bias
        ),
        "interpolate": functional.interpolate,
    }
)


@kernel("attention")
def attention(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, *, causal: bool, scale: float | None
) -> Tensor:
    lacks(causal and mask is not None, "attention with both a mask and is_causal")
    inputs = [paddle.transpose(each, _HEADS_THIRD) for each in (query, key, value)]
    result = functional.scaled_dot_product_attention(*inputs, mask, is_causal=causal, scale=scale)
    return paddle.transpose(result, _HEADS_THIRD)


@kernel("batch_norm")
def batch_norm(
    x: Tensor, weight: Tensor, bias: Tensor, running_mean: Tensor, running_var: Tensor, *, training: bool, eps: float
) -> Tensor:
    lacks(x.ndim > _MOST_BATCH_NORM_AXES, f"batch_norm of {x.ndim} axes")
    # Paddle writes to the running statistics that it is given.
    statistics = running_mean.clone(), running_var.clone()
    return functional.batch_norm(x, *statistics, weight, bias, training, epsilon=eps)


@kernel("binary_cross_entropy_with_logits")
def binary_cross_entropy_with_logits(x: Tensor, target: Tensor, *, reduction: str) -> Tensor:
    lacks(needs_gradient(target), "gradient for this loss's target")
    return functional.binary_cross_entropy_with_logits(x, target, reduction=reduction)


@kernel("layer_norm")
def layer_norm(x: Tensor, weight: Tensor, bias: Tensor, *, eps: float) -> Tensor:
    lacks(x.ndim == 1, "layer_norm of a vector")
    lacks(eps > _LARGEST_LAYER_NORM_EPS, f"epsilon over {_LARGEST_LAYER_NORM_EPS} in layer_norm")
    return functional.layer_norm(x, x.shape[-1:], weight, bias, eps)


@kernel("max_pool2d")
def max_pool2d(x: Tensor, *, dilation: int | list[int], **attrs: Any) -> Tensor:
    lacks(dilation not in (1, [1, 1]), "dilation in max_pool2d")
    return functional.max_pool2d(x, **attrs)
