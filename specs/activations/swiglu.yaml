op: swiglu
summary: silu(x) * y.
inputs: [x, y]
reference: |
  root = np.exp(np.minimum(x, 0) / 2)  # exp(x) itself would underflow before the result does
  return np.maximum(x, -1e4) * root / (1 + np.exp(-np.abs(x))) * (root * y)
grad: [x, y]
floor:
  scale: |
    underflow = {"float16": 1e-4, "float64": 1e-292}.get(dtype, 1e-31)
    return underflow * np.clip(-x, 1, 750) * np.abs(np.nan_to_num(y))
  reason: The factor silu(x) underflows before the product does.
grad_floor:
  inputs: [x]
  scale: (1e-292 if dtype == "float64" else 1e-31) * np.clip(-x, 0, 750) * np.abs(np.nan_to_num(y))
  reason: The factor sigmoid(x) underflows before the product does.
undefined:
  where: np.isinf(y) & (x != 0) & ((x < -16) | (np.abs(x) < 1e-6))
  reason: Whether silu(x) underflows to 0 decides between an infinity and NaN.
conventions:
  NaN at -inf, where the usual formula is -inf * 0: np.where(x == -np.inf, np.nan, expected)
exact_nans: true
cases:
  worked_example:
    inputs: {x: [0, 1024, 1024], y: [5, 2, -0.5]}
    expect: [0, 2048, -512]
  shapes_do_not_broadcast:
    inputs: {x: {shape: [2, 3]}, y: {shape: [2]}}
    raises: ValueError
