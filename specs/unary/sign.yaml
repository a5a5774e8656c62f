op: sign
summary: 1 above 0, -1 below it, 0 at 0, and NaN at NaN.
inputs: [x]
reference: np.sign(x)
dtypes: [float16, bfloat16, float32, float64, int32, int64]
tolerance: exact
cases:
  worked_example:
    inputs: {x: [-3, 0, inf, nan]}
    dtypes: [float16, bfloat16, float32, float64]
    expect: [-1, 0, 1, nan]
