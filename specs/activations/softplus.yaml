op: softplus
summary: log(1 + exp(x)).
inputs: [x]
reference: np.logaddexp(0, x)
grad: [x]
exact_nans: true
cases:
  worked_example:
    inputs: {x: [0, 1024, -inf]}
    expect: [0.6931471805599453, 1024, 0]
