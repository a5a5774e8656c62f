op: minimum
summary: The smaller of x and y. NaN if either is.
inputs: [x, y]
reference: np.minimum(x, y)
dtypes: [float16, bfloat16, float32, float64, int32, int64]
tolerance: exact
grad: [x, y]
cases:
  worked_example:
    inputs: {x: [0, nan, 2, -inf], y: [4, 1, nan, 3]}
    dtypes: [float16, bfloat16, float32, float64]
    expect: [0, nan, nan, -inf]
  shapes_do_not_broadcast:
    inputs: {x: {shape: [2, 3]}, y: {shape: [2]}}
    raises: ValueError
