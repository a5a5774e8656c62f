op: tanh
summary: The hyperbolic tangent.
inputs: [x]
reference: np.tanh(x)
grad: [x]
cases:
  worked_example:
    inputs: {x: [0, 1000, -inf]}
    expect: [0, 1, -1]
