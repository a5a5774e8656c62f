"""Quantisation, which torch does in float32 alone."""

import torch

from optest_backends.torch.base import Tensor, backend


# Eager only: dynamo cannot trace a quantised tensor.
@backend.kernel("quantize_linear", ["float32"])
def quantize_linear(x: Tensor, scale: Tensor, zero_point: Tensor, *, axis: int) -> Tensor:
    if len(scale) == 1:
        return torch.quantize_per_tensor(x, scale[0], zero_point[0], torch.qint8).int_repr()
    return torch.quantize_per_channel(x, scale, zero_point, range(x.ndim)[axis], torch.qint8).int_repr()


@backend.kernel("dequantize_linear", ["float32"])
def dequantize_linear(x: Tensor, scale: Tensor, zero_point: Tensor, *, axis: int) -> Tensor:
    if len(scale) == 1:
        return torch._make_per_tensor_quantized_tensor(x, scale.item(), int(zero_point.item())).dequantize()
    return torch._make_per_channel_quantized_tensor(x, scale, zero_point, range(x.ndim)[axis]).dequantize()
