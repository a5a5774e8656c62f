op: logcumsumexp
summary: log(cumsum(exp(x))) along an axis, without overflow or underflow.
inputs: [x]
attrs: {axis: -1}
reference: np.logaddexp.accumulate(x, axis)
grad: [x]
floor:
  scale: 1
  reason: A result near 0 is the logarithm of a sum near 1, and keeps that sum's absolute error.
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
  wide_range:
    inputs: {x: [[-inf, -inf, -1000, 1000], [5, inf, inf, nan]]}
    expect: [[-inf, -inf, -1000, 1000], [5, inf, inf, nan]]
  axis_out_of_range:
    inputs: {x: {shape: [2, 3]}}
    sweep: {axis: [2, -3]}
    raises: ValueError
