op: hypot
summary: sqrt(x^2 + y^2), with no overflow or underflow on the way. An infinity wins over NaN.
inputs: [x, y]
reference: np.hypot(x, y)
grad: [x, y]
exact_nans: true
cases:
  worked_example:
    inputs: {x: [3, 0, -inf], y: [-4, 0, nan]}
    expect: [5, 0, inf]
  squares_leave_float32:
    inputs: {x: [3e30, -1e30, 3e-30, -1e-30], y: [4e30, 2e30, 4e-30, 2e-30]}
    dtypes: [bfloat16, float32, float64]
  squares_leave_float64:
    inputs: {x: [3e200, -1e200, 3e-200, -1e-200], y: [4e200, 2e200, 4e-200, 2e-200]}
    dtypes: [float64]
  shapes_do_not_broadcast:
    inputs: {x: {shape: [2, 3]}, y: {shape: [2]}}
    raises: ValueError
