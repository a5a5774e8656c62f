op: add
summary: x + y. Integers wrap.
inputs: [x, y]
reference: np.add(x, y)
dtypes: [float16, bfloat16, float32, float64, int32, int64]
tolerance: exact
grad: [x, y]
cases:
  worked_example:
    inputs: {x: [[1], [2]], y: [10, 20]}
    expect: [[11, 21], [12, 22]]
  shapes_do_not_broadcast:
    inputs: {x: {shape: [2, 3]}, y: {shape: [2]}}
    raises: ValueError
