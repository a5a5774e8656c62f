"""Quantisation."""

from optest_backends.onnxruntime.base import kernels, operator

kernels({"dequantize_linear": operator("DequantizeLinear"), "quantize_linear": operator("QuantizeLinear")})
