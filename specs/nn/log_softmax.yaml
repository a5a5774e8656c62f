op: log_softmax
summary: x minus log(sum(exp(x))) along an axis. A row that holds NaN, or only -inf, is NaN.
inputs: [x]
attrs: {axis: -1}
reference: |
  if x.ndim == 0:
      raise ValueError("x has no axis")
  shifted = x - x.max(axis, keepdims=True, initial=-np.inf)
  top = shifted == 0
  # One term of the sum is 1. Leaving it to log1p keeps the digits of the others.
  others = (np.exp(shifted) - top).sum(axis, keepdims=True) + (top.sum(axis, keepdims=True) - 1)
  return shifted - np.log1p(others)
floor:
  scale: 1 + np.abs(np.where(np.isfinite(x), x, 0))
  reason: A result near 0 is the log of a sum near 1, or the difference of x and the row's logsumexp.
undefined:
  where: x.max(axis, keepdims=True, initial=0) == np.inf
  reason: A row that holds +inf is NaN where the maximum is subtracted, and partly -inf where it is not.
grad: [x]
exact_nans: true
cases:
  rows:
    inputs: {x: {shape: [3, 7]}}
  columns:
    inputs: {x: {shape: [5, 3]}}
    attrs: {axis: 0}
  middle_axis:
    inputs: {x: {shape: [2, 5, 3]}}
    sweep: {axis: [1, -2]}
  vector:
    inputs: {x: {shape: [6]}}
  four_axes:
    inputs: {x: {shape: [2, 3, 4, 5]}}
    sweep: {axis: [-1, 1]}
  worked_example:
    inputs: {x: [[-1000, 0, -inf], [-inf, -inf, -inf]]}
    expect: [[-1000, 0, -inf], [nan, nan, nan]]
    checks: [output]
  axis_out_of_range:
    inputs: {x: {shape: [2, 3]}}
    sweep: {axis: [2, -3]}
    raises: ValueError
