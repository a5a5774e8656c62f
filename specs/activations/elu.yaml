op: elu
summary: x above 0, and alpha * (exp(x) - 1) elsewhere.
inputs: [x]
attrs: {alpha: 1.0}
reference: np.where(x > 0, x, alpha * np.expm1(x))
grad: [x]
exact_nans: true
cases:
  scales:
    inputs: {x: {shape: [5, 7]}}
    sweep: {alpha: [1.0, 0.3, 2.5, 0.0]}
  worked_example:
    inputs: {x: [3, 0, -inf]}
    attrs: {alpha: 2.0}
    expect: [3, 0, -2]
