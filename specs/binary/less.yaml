op: less
summary: Whether x < y. It is false where either is NaN.
inputs: [x, y]
reference: x < y
dtypes: [float16, bfloat16, float32, float64, int32, int64]
tolerance: exact
cases:
  worked_example:
    inputs: {x: [1, 2, 3, nan, 0], y: [2, 2, 2, nan, -0.0]}
    dtypes: [float16, bfloat16, float32, float64]
    expect: [true, false, false, false, false]
  shapes_do_not_broadcast:
    inputs: {x: {shape: [2, 3]}, y: {shape: [2]}}
    raises: ValueError
