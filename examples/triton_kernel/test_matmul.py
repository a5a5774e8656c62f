import torch
from matmul import matmul

import optest


def product(x, y):
    return x @ y


def example(dtype):
    device = "cuda" if torch.cuda.is_available() else "cpu"
    return [torch.randn(shape, dtype=dtype, device=device, requires_grad=True) for shape in [(5, 7), (7, 3)]]


def test_bfloat16():
    optest.check(matmul, product, example(torch.bfloat16))


def test_float32():
    # tl.dot cuts float32 operands to TF32, on a GPU and in the interpreter alike.
    optest.check(matmul, product, example(torch.float32), precision={"compute": "tf32"})
