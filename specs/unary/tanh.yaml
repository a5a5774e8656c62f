op: tanh
summary: The hyperbolic tangent.
inputs: [x]
reference: np.tanh(x)
grad: [x]
exact_nans: true
cases:
  worked_example:
    inputs: {x: [0, 1000, -inf]}
    expect: [0, 1, -1]
