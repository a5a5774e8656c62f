op: sigmoid
summary: 1 / (1 + exp(-x)).
inputs: [x]
reference: np.exp(np.minimum(x, 0)) / (1 + np.exp(-np.abs(x)))
grad: [x]
exact_nans: true
cases:
  worked_example:
    inputs: {x: [0, inf, -inf]}
    expect: [0.5, 1, 0]
