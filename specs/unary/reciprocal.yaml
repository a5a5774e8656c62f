op: reciprocal
summary: 1 / x.
inputs: [x]
reference: 1 / x
grad: [x]
exact_nans: true
cases:
  worked_example:
    inputs: {x: [4, 0, -0.0, inf]}
    expect: [0.25, inf, -inf, 0]
