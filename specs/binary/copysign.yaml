op: copysign
summary: The magnitude of x with the sign of y, be that of a zero.
inputs: [x, y]
reference: np.copysign(x, y)
tolerance: exact
grad: [x]
undefined:
  where: np.isnan(y)
  reason: IEEE 754 gives the sign of a NaN no meaning, and conversions need not keep it.
cases:
  worked_example:
    inputs: {x: [2, -2, 2, -inf], y: [-5, 0, -0.0, 1]}
    expect: [-2, 2, -2, inf]
  shapes_do_not_broadcast:
    inputs: {x: {shape: [2, 3]}, y: {shape: [2]}}
    raises: ValueError
