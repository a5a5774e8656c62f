op: mish
summary: x * tanh(softplus(x)).
inputs: [x]
reference: |
  root = np.exp(np.minimum(x, 0) / 2)  # far below 0 the factor is exp(x), which would underflow before the result does
  return np.where(x < -40, np.maximum(x, -1e4) * root * root, x * np.tanh(np.logaddexp(0, x)))
grad: [x]
conventions:
  NaN at -inf, where the usual formula is -inf * 0: np.where(x == -np.inf, np.nan, expected)
exact_nans: true
cases:
  worked_example:
    inputs: {x: [0, 1024, inf, -inf]}
    expect: [0, 1024, inf, -0.0]
