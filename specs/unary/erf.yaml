op: erf
summary: The error function.
inputs: [x]
reference: special.erf(x)
grad: [x]
exact_nans: true
cases:
  worked_example:
    inputs: {x: [0, inf, -inf]}
    expect: [0, 1, -1]
