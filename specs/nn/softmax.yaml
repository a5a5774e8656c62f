op: softmax
summary: exp(x) over its sum along an axis. A row that holds NaN, or only -inf, is NaN.
inputs: [x]
attrs: {axis: -1}
reference: |
  if x.ndim == 0:
      raise ValueError("x has no axis")
  powers = np.exp(x - x.max(axis, keepdims=True, initial=-np.inf))
  return powers / powers.sum(axis, keepdims=True)
undefined:
  where: x.max(axis, keepdims=True, initial=0) == np.inf
  reason: A row that holds +inf is NaN where the maximum is subtracted, and partly 0 where it is not.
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
    inputs: {x: [[1000, 1000, -inf], [-inf, -inf, -inf], [0, nan, 1]]}
    expect: [[0.5, 0.5, 0], [nan, nan, nan], [nan, nan, nan]]
    checks: [output]
  axis_out_of_range:
    inputs: {x: {shape: [2, 3]}}
    sweep: {axis: [2, -3]}
    raises: ValueError
