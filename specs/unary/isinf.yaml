op: isinf
summary: Whether x is +inf or -inf.
inputs: [x]
reference: np.isinf(x)
dtypes: [float16, bfloat16, float32, float64, int32, int64]
tolerance: exact
cases:
  worked_example:
    inputs: {x: [1, inf, -inf, nan]}
    dtypes: [float16, bfloat16, float32, float64]
    expect: [false, true, true, false]
