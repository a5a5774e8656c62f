"""Lets optest hand MLX arrays to kernels: `Backend("mine", arrays=MLX())`."""

import mlx.core as mx
import numpy as np

import optest


class MLX(optest.Arrays):
    def to_native(self, array):
        if not hasattr(mx, name := array.dtype.name.replace("bool", "bool_")):
            raise optest.Unsupported(f"MLX has no {name}")
        # As bits, since MLX would narrow float64 and does not know NumPy's bfloat16.
        return mx.array(array.view(f"uint{8 * array.itemsize}")).view(getattr(mx, name))

    def to_numpy(self, native):
        if not isinstance(native, mx.array):
            raise TypeError(f"a {type(native).__name__} is not an MLX array")
        bits = native.view(getattr(mx, f"uint{8 * native.itemsize}"))
        return np.array(bits).view(str(native.dtype).removeprefix("mlx.core."))

    def as_strided(self, memory, shape, strides, offset):
        return mx.as_strided(memory, shape, strides, offset)

    def pull_back(self, function, primals, cotangents):
        return mx.vjp(lambda *arrays: function(arrays), primals, cotangents)[1]

    def on_device(self):
        return mx.stream(getattr(mx, self.device))
