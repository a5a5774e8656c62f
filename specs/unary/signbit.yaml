op: signbit
summary: Whether the sign bit is set, as it is in -0.
inputs: [x]
reference: np.signbit(x)
tolerance: exact
undefined:
  where: np.isnan(x)
  reason: IEEE 754 gives the sign of a NaN no meaning, and conversions need not keep it.
cases:
  worked_example:
    inputs: {x: [1, 0, -0.0, -inf]}
    expect: [false, false, true, true]
