op: isnan
summary: Whether x is NaN.
inputs: [x]
reference: np.isnan(x)
dtypes: [float16, bfloat16, float32, float64, int32, int64]
tolerance: exact
cases:
  worked_example:
    inputs: {x: [1, inf, -inf, nan]}
    dtypes: [float16, bfloat16, float32, float64]
    expect: [false, false, false, true]
