"""A tiled, autotuned matrix product in Triton, for any strides, with its backward."""

import torch
import triton
import triton.language as tl


@triton.autotune(
    [triton.Config({"ROWS": 64, "COLUMNS": 64, "DEPTH": 32}), triton.Config({"ROWS": 128, "COLUMNS": 32, "DEPTH": 64})],
    key=[],  # Tuned once. With key=["m", "n", "k"], a GPU would time both configs at each shape that is checked.
)
@triton.jit
def _product(x, y, out, m, n, k, x_strides, y_strides, ROWS: tl.constexpr, COLUMNS: tl.constexpr, DEPTH: tl.constexpr):
    rows = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)[:, None]
    columns = tl.program_id(1).to(tl.int64) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for start in range(0, k, DEPTH):
        inner = (start + tl.arange(0, DEPTH)).to(tl.int64)
        across, down = inner[None, :], inner[:, None]
        left = tl.load(x + rows * x_strides[0] + across * x_strides[1], mask=(rows < m) & (across < k), other=0)
        right = tl.load(y + down * y_strides[0] + columns * y_strides[1], mask=(down < k) & (columns < n), other=0)
        total = tl.dot(left, right, total)
    tl.store(out + rows * n + columns, total, mask=(rows < m) & (columns < n))


class _Matmul(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, y):
        ctx.save_for_backward(x, y)
        (m, k), n = x.shape, y.shape[1]
        out = x.new_empty(m, n)

        def grid(tile):
            return triton.cdiv(m, tile["ROWS"]), triton.cdiv(n, tile["COLUMNS"])

        _product[grid](x, y, out, m, n, k, x.stride(), y.stride())
        return out

    @staticmethod
    def backward(ctx, dout):
        x, y = ctx.saved_tensors
        return matmul(dout, y.T), matmul(x.T, dout)


def matmul(x, y):
    return _Matmul.apply(x, y)
