op: lgamma
summary: log |gamma(x)|. It is +inf at 0, at the negative integers and at both infinities.
inputs: [x]
reference: |
  # SciPy's gammaln overflows at subnormal x, where gamma(x) is 1 / x, and keeps the sign of -inf.
  return np.select([np.abs(x) < 1e-300, np.isinf(x)], [-np.log(np.abs(x)), np.inf], special.gammaln(x))
grad: [x]
floor:
  scale: 8 * (np.abs(x) < 8)
  reason: Lanczos's and Stirling's formulas are sums of terms of about this size, which cancel near the zeros.
grad_floor:
  scale: 2 * (np.abs(x) < 8)
  reason: The same holds for digamma, near its own zeros.
exact_nans: true
cases:
  worked_example:
    inputs: {x: [1, 2, 3, 0, -1, -inf]}
    expect: [0, 0, 0.6931471805599453, inf, inf, inf]
