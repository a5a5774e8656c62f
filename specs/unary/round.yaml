op: round
summary: Round to the nearest integer, and a half to the even one.
inputs: [x]
reference: np.round(x)
dtypes: [float16, bfloat16, float32, float64, int32, int64]
tolerance: exact
cases:
  adding_a_half_would_round:
    inputs: {x: [0.49999997, -0.49999997, 8388609, -8388609]}
    dtypes: [float32]
    expect: [0, -0.0, 8388609, -8388609]
  adding_a_half_would_round_float64:
    inputs: {x: [0.49999999999999994, 4503599627370497]}
    dtypes: [float64]
    expect: [0, 4503599627370497]
  worked_example:
    inputs: {x: [0.5, 1.5, 2.5, -2.5, -0.75]}
    dtypes: [float16, bfloat16, float32, float64]
    expect: [0, 2, 2, -2, -1]
