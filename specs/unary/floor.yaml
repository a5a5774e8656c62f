op: floor
summary: Round down to an integer.
inputs: [x]
reference: np.floor(x)
dtypes: [float16, bfloat16, float32, float64, int32, int64]
tolerance: exact
cases:
  worked_example:
    inputs: {x: [-1.5, -0.5, 0.5, 2]}
    dtypes: [float16, bfloat16, float32, float64]
    expect: [-2, -1, 0, 2]
