op: gelu
summary: x times the standard normal distribution function at x. This is the exact (erf) form.
inputs: [x]
reference: |
  tail = np.clip(x, -40, -37)  # where ndtr underflows before the product does
  return np.where(x < -37, tail * special.erfcx(-tail / np.sqrt(2)) / 2 * np.exp(-tail * tail / 2), x * special.ndtr(x))
grad: [x]
floor:
  scale: np.minimum(np.abs(x), 8) / 2
  reason: The usual 0.5 * x * (1 + erf(x / sqrt(2))) cancels for negative x.
grad_floor:
  scale: "1"
  reason: The derivative holds the same 1 + erf.
conventions:
  NaN at -inf, where the usual formula is -inf * 0: np.where(x == -np.inf, np.nan, expected)
exact_nans: true
cases:
  worked_example:
    inputs: {x: [0, 1, inf, -inf]}
    expect: [0, 0.8413447460685429, inf, -0.0]
