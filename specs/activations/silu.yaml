op: silu
summary: x * sigmoid(x).
inputs: [x]
reference: |
  root = np.exp(np.minimum(x, 0) / 2)  # exp(x) itself would underflow before the result does
  return np.maximum(x, -1e4) * root / (1 + np.exp(-np.abs(x))) * root
grad: [x]
conventions:
  NaN at -inf, where the usual formula is -inf * 0: np.where(x == -np.inf, np.nan, expected)
exact_nans: true
cases:
  worked_example:
    inputs: {x: [0, 1024, inf, -inf]}
    expect: [0, 1024, inf, -0.0]
