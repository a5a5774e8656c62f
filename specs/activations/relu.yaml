op: relu
summary: max(x, 0).
inputs: [x]
reference: np.maximum(x, 0)
dtypes: [float16, bfloat16, float32, float64, int32, int64]
tolerance: exact
grad: [x]
cases:
  worked_example:
    inputs: {x: [-2, 0, 3, nan]}
    dtypes: [float16, bfloat16, float32, float64]
    expect: [0, 0, 3, nan]
