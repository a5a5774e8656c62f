op: divide
summary: x / y.
inputs: [x, y]
reference: np.divide(x, y)
grad: [x, y]
exact_nans: true
cases:
  worked_example:
    inputs: {x: [1, 1, -1, 0], y: [4, 0, 0, 0]}
    expect: [0.25, inf, -inf, nan]
  shapes_do_not_broadcast:
    inputs: {x: {shape: [2, 3]}, y: {shape: [2]}}
    raises: ValueError
