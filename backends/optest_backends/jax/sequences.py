"""The ragged op that JAX has."""

from typing import Any

import jax
import numpy as np

from optest import Ragged, Unsupported
from optest_backends.jax.base import backend

_SEGMENTS = {
    mode: jax.jit(function, static_argnames=("num_segments", "indices_are_sorted"))
    for mode, function in (("sum", jax.ops.segment_sum), ("max", jax.ops.segment_max))
}


@backend.kernel("sequence_pool", requires=f"mode in {tuple(_SEGMENTS)}")
def sequence_pool(x: Ragged, *, mode: str, value: float) -> Any:
    lengths = x.lod[0]
    if 0 in lengths and (mode != "sum" or value):
        raise Unsupported("jax.ops has no value for an empty segment")
    segments = np.repeat(np.arange(len(lengths)), lengths)
    return _SEGMENTS[mode](x.data, segments, num_segments=len(lengths), indices_are_sorted=True)
