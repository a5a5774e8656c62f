op: gelu_tanh
summary: The approximate gelu, 0.5 * x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))).
inputs: [x]
reference: |
  inner = np.sqrt(2 / np.pi) * x * (1 + 0.044715 * x * x)
  root = np.exp(np.minimum(inner, 0))  # (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel
  return np.maximum(x, -40) * root / (1 + np.exp(-2 * np.abs(inner))) * root
grad: [x]
floor:
  scale: np.minimum(np.abs(x), 8)
  reason: The usual 1 + tanh cancels for negative x.
grad_floor:
  scale: |
    reach = 4.5 if "16" in dtype else 8
    return np.where(np.abs(x) < reach, 1 + np.abs(x) ** 3 / 4, 1)
  reason: The derivative holds 1 + tanh, and 1 - tanh^2 times a cubic. Both cancel until tanh reaches 1.
conventions:
  NaN at -inf, where the usual formula is -inf * 0: np.where(x == -np.inf, np.nan, expected)
exact_nans: true
cases:
  worked_example:
    inputs: {x: [0, 1, inf, -inf]}
    expect: [0, 0.8411919906082768, inf, -0.0]
