"""Linear algebra."""

import paddle
from paddle.compat.nn import functional

from optest_backends.paddle.base import same_names

same_names(paddle, "matmul outer vecdot")
# paddle.nn.functional.linear takes its weight the other way round.
same_names(functional, "linear")
