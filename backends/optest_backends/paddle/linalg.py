"""Linear algebra."""

from math import prod

import paddle
from paddle.compat.nn import functional

from optest_backends.paddle.base import Tensor, kernel, lacks, same_names

same_names(paddle, "outer vecdot")
# paddle.nn.functional.linear takes its weight the other way round.
same_names(functional, "linear")


@kernel("matmul")
def matmul(x: Tensor, y: Tensor) -> Tensor:
    # This call corrupts the heap, and the process dies in some later case, which no known failure could name.
    batches = x.shape[:-2], y.shape[:-2]
    broadcast = min(map(prod, batches)) > 1 and batches[0] != batches[1]
    lacks(
        broadcast and x.dtype.name in ("INT32", "INT64"), "safe integer matmul that broadcasts one batch over another"
    )
    return paddle.matmul(x, y)
