op: atan2
summary: The angle of the point (y, x), in [-pi, pi]. x is the numerator, and the signs of zeros count.
inputs: [x, y]
reference: np.arctan2(x, y)
grad: [x, y]
exact_nans: true
cases:
  worked_example:
    inputs: {x: [1, 0, -0.0, 0], y: [0, -1, -1, 0]}
    expect: [1.5707963267948966, 3.141592653589793, -3.141592653589793, 0]
  shapes_do_not_broadcast:
    inputs: {x: {shape: [2, 3]}, y: {shape: [2]}}
    raises: ValueError
