op: hardswish
summary: x * hardsigmoid(x).
inputs: [x]
reference: np.maximum(x, -3) * np.clip((x + 3) / 6, 0, 1)
grad: [x]
floor:
  scale: np.where(np.abs(x) <= 3, np.abs(x) / 2, 0)
  reason: The usual x / 6 + 0.5 cancels near -3.
conventions:
  NaN at -inf, where the usual formula is -inf * 0: np.where(x == -np.inf, np.nan, expected)
exact_nans: true
cases:
  worked_example:
    inputs: {x: [-4, -3, -1.5, 0, 3, 4]}
    expect: [-0.0, -0.0, -0.375, 0, 3, 4]
