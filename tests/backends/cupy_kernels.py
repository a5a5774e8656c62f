"""A few of CuPy's own functions, with which `make gpu` tries the conversion to CuPy's arrays in every layout."""

import cupy

from optest import Backend

backend = Backend("cupy", arrays="cupy")
backend.kernel("add")(cupy.add)
backend.kernel("where")(cupy.where)
backend.kernel("tanh")(cupy.tanh)
backend.grad("tanh")(lambda dout, x: dout / cupy.cosh(x) ** 2)
backend.kernel("permute_dims")(lambda x, *, axes: x.transpose(axes).copy())
