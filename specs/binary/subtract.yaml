op: subtract
summary: x - y. Integers wrap.
inputs: [x, y]
reference: np.subtract(x, y)
dtypes: [float16, bfloat16, float32, float64, int32, int64]
tolerance: exact
grad: [x, y]
cases:
  shapes_do_not_broadcast:
    inputs: {x: {shape: [2, 3]}, y: {shape: [2]}}
    raises: ValueError
