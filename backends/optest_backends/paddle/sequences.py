"""The ragged op that Paddle has."""

import numpy as np
import paddle

from optest import Ragged
from optest_backends.paddle.base import Tensor, kernel, lacks


@kernel("sequence_pool", requires="mode in ('sum', 'mean', 'max')")
def sequence_pool(x: Ragged, *, mode: str, value: float) -> Tensor:
    lengths = x.lod[0]
    lacks(0 in lengths and value, "value but 0 for an empty segment")
    lacks(not lengths or not lengths[-1], "way to state empty segments after the last row")
    segments = paddle.to_tensor(np.repeat(np.arange(len(lengths)), lengths))
    return getattr(paddle.geometric, f"segment_{mode}")(x.data, segments)
