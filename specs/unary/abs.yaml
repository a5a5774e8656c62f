op: abs
summary: The absolute value. The lowest integer stays as it is.
inputs: [x]
reference: np.abs(x)
dtypes: [float16, bfloat16, float32, float64, int32, int64]
tolerance: exact
grad: [x]
cases:
  worked_example:
    inputs: {x: [-3, 0, 2]}
    expect: [3, 0, 2]
