op: softsign
summary: x / (1 + |x|).
inputs: [x]
reference: np.where(np.isinf(x), np.sign(x), x / (1 + np.abs(x)))
grad: [x]
conventions:
  NaN at an infinity, where the formula is inf / inf: np.where(np.isinf(x), np.nan, expected)
exact_nans: true
cases:
  worked_example:
    inputs: {x: [0, 1, -3, inf]}
    expect: [0, 0.5, -0.75, 1]
