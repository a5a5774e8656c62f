"""Kernels of liger-kernel 0.8.7, as released, against torch."""

import pytest
import torch
import torch.nn.functional as F

import optest

optest.interpret_triton()

from liger_kernel.transformers import functional as liger  # noqa: E402

BOTH = ["float32", "bfloat16"]
ROWS = "0 < x.shape[-1] <= 65536"
"""Liger holds a row in one block, and refuses a longer one."""


def randn(*shape):
    return torch.randn(shape, requires_grad=True)


def test_rms_norm():
    def rms_norm(x, weight, eps):
        return F.rms_norm(x, weight.shape, weight, eps)

    args = randn(4, 48), randn(48), 1e-6
    optest.check(liger.liger_rms_norm, rms_norm, args, dtypes=BOTH, requires=ROWS, overwrites=["dout"])


def test_fused_add_rms_norm():
    def add_rms_norm(x, residual, weight, eps):
        return F.rms_norm(x + residual, weight.shape, weight, eps), x + residual

    args = randn(4, 48), randn(4, 48), randn(48), 1e-6
    optest.check(liger.liger_fused_add_rms_norm, add_rms_norm, args, dtypes=BOTH, requires=ROWS, overwrites=["dout"])


def test_layer_norm():
    def layer_norm(x, weight, bias, eps):
        return F.layer_norm(x, weight.shape, weight, bias, eps)

    args = randn(4, 48), randn(48), randn(48), 1e-5
    optest.check(liger.liger_layer_norm, layer_norm, args, dtypes=BOTH, requires=ROWS)


def test_softmax():
    def softmax(x):
        return x.softmax(-1)

    optest.check(liger.liger_softmax, softmax, [randn(4, 48)], dtypes=BOTH, requires="x.shape[-1] > 0")


def test_swiglu():
    def swiglu(x, y):
        return F.silu(x) * y

    args = randn(4, 48), randn(4, 48)
    optest.check(liger.liger_swiglu, swiglu, args, dtypes=BOTH, requires=ROWS, overwrites=["x", "y"])


def test_geglu():
    def geglu(x, y):
        return F.gelu(x, approximate="tanh") * y

    args = randn(4, 48), randn(4, 48)
    optest.check(liger.liger_geglu, geglu, args, dtypes=BOTH, requires=ROWS, overwrites=["x", "y"])


def test_cross_entropy_has_a_wrong_gradient_on_transposed_logits():
    def cross_entropy(x, target):
        return F.cross_entropy(x, target)

    args = randn(4, 48), torch.tensor([3, 47, 0, 3])
    with pytest.raises(AssertionError, match="grad/transposed: gradient of x"):
        optest.check(liger.liger_cross_entropy, cross_entropy, args, overwrites=["x"])
