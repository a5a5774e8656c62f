op: hardsigmoid
summary: x / 6 + 1 / 2, limited to [0, 1].
inputs: [x]
reference: np.clip((x + 3) / 6, 0, 1)
grad: [x]
floor:
  scale: 0.5 * (np.abs(x) <= 3)
  reason: The usual x / 6 + 0.5 cancels near -3.
exact_nans: true
cases:
  worked_example:
    inputs: {x: [-4, -3, -1.5, 0, 3, 4]}
    expect: [0, 0, 0.25, 0.5, 1, 1]
