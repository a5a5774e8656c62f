op: atan2
summary: The angle of the point (y, x), in [-pi, pi]. x is the numerator, and the signs of zeros count.
inputs: [x, y]
reference: np.arctan2(x, y)
grad: [x, y]
cases:
  worked_example:
    inputs: {x: [1, 0, -0.0, 0], y: [0, -1, -1, 0]}
    expect: [1.5707963267948966, 3.141592653589793, -3.141592653589793, 0]
  squares_leave_float32:
    inputs: {x: [3e30, -1e30, 3e-30, -1e-30], y: [4e30, 2e30, 4e-30, 2e-30]}
    dtypes: [bfloat16, float32, float64]
  squares_leave_float64:
    inputs: {x: [3e200, -1e200, 3e-200, -1e-200], y: [4e200, 2e200, 4e-200, 2e-200]}
    dtypes: [float64]
  shapes_do_not_broadcast:
    inputs: {x: {shape: [2, 3]}, y: {shape: [2]}}
    raises: ValueError
