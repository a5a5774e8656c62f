op: cumprod
summary: Running products along an axis. Integers give int64, and wrap.
inputs:
  x:
    # A long product of ordinary values is 0 or inf, which shows nothing. So its factors are made odd, or pulled
    # towards 1 and -1 until no partial product can pass exp(64) or exp(-64).
    constrain: |
      if x.dtype.kind == "i":
          return np.where((x % 2 == 0).sum(axis, keepdims=True) > 32, x | 1, x)
      logs = np.log(np.where(np.isfinite(x) & (x != 0), np.abs(x), 1))
      return np.sign(x) * np.abs(x) ** (64 / np.maximum(np.abs(logs).sum(axis, keepdims=True), 64))
attrs: {axis: -1}
reference: np.multiply.accumulate(x, axis)
dtypes: [float16, bfloat16, float32, float64, int32, int64]
grad: [x]
undefined:
  reason: The grouping of the factors decides whether a partial product leaves the accumulator's range.
  where: |
    size, limits = np.abs(x), np.finfo("float64" if dtype == "float64" else "float32")
    highest = np.where((size > 1) & (size < np.inf), size, 1).cumprod(axis)
    lowest = np.where((size < 1) & (size > 0), size, 1).cumprod(axis)
    return ((highest > limits.max) | (lowest < limits.tiny)) & (np.isnan(x).cumsum(axis) == 0)
exact_nans: true
cases:
  rows:
    inputs: {x: {shape: [3, 7]}}
  columns:
    inputs: {x: {shape: [5, 3]}}
    attrs: {axis: 0}
  vector:
    inputs: {x: {shape: [9]}}
  axes:
    inputs: {x: {shape: [2, 3, 4]}}
    sweep: {axis: [0, 1, 2, -2]}
  zeros:
    inputs: {x: [[2, 3, -4, 1], [2, 0, 3, 5], [0, 2, 0, 3]]}
    expect: [[2, 6, -24, -24], [2, 0, 0, 0], [0, 0, 0, 0]]
  axis_out_of_range:
    inputs: {x: {shape: [2, 3]}}
    sweep: {axis: [2, -3]}
    raises: ValueError
