op: isfinite
summary: Whether x is neither infinite nor NaN.
inputs: [x]
reference: np.isfinite(x)
dtypes: [float16, bfloat16, float32, float64, int32, int64]
tolerance: exact
cases:
  worked_example:
    inputs: {x: [1, inf, -inf, nan]}
    dtypes: [float16, bfloat16, float32, float64]
    expect: [true, false, false, false]
