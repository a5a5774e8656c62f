op: ceil
summary: Round up to an integer.
inputs: [x]
reference: np.ceil(x)
dtypes: [float16, bfloat16, float32, float64, int32, int64]
tolerance: exact
cases:
  worked_example:
    inputs: {x: [-1.5, -0.5, 0.5, 2]}
    dtypes: [float16, bfloat16, float32, float64]
    expect: [-1, -0.0, 1, 2]
