op: signbit
summary: Whether the sign bit is set, as it is in -0 and may be in a NaN.
inputs: [x]
reference: np.signbit(x)
tolerance: exact
cases:
  worked_example:
    inputs: {x: [1, 0, -0.0, -inf]}
    expect: [false, false, true, true]
