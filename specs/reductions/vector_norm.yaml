op: vector_norm
summary: sum(|x| ** ord) ** (1 / ord) over some axes. With ord=inf, the largest magnitude. That of nothing is 0.
inputs: [x]
attrs: {axis: null, keepdims: false, ord: 2}
reference: |
  size, axes = np.abs(x), None if axis is None else tuple(np.ravel(axis))
  if ord == np.inf:
      return size.max(axes, keepdims=keepdims, initial=0)
  return (size**ord).sum(axes, keepdims=keepdims) ** (1 / ord)
grad: [x]
undefined:
  reason: The sum of the powers leaves the accumulator's range, so only a kernel that rescales them has an answer.
  where: |
    over = dict(axis=None if axis is None else tuple(np.ravel(axis)), keepdims=keepdims, initial=0)
    size, limits = np.abs(x), np.finfo("float64" if dtype == "float64" else "float32")
    peak, total = size.max(**over), (size**ord).sum(**over)
    outside = (total > limits.max) | (total < limits.tiny / limits.eps)
    return outside & (peak > 0) & (peak < np.inf) & (1 < ord < np.inf)
cases:
  rows:
    inputs: {x: {shape: [3, 7]}}
    attrs: {axis: -1}
  columns:
    inputs: {x: {shape: [5, 3]}}
    attrs: {axis: 0, ord: 1}
  everything:
    inputs: {x: {shape: [3, 5]}}
    sweep: {ord: [inf, 2, 3]}
  orders:
    inputs: {x: {shape: [2, 3, 4]}}
    attrs: {axis: [2, 0]}
    sweep: {ord: [1, 2, 3, inf], keepdims: [false, true]}
  worked_example:
    inputs: {x: [[3, -4], [0, 0]]}
    attrs: {axis: 1}
    expect: [5, 0]
  bad_axis:
    inputs: {x: {shape: [2, 3]}}
    sweep: {axis: [2, -3, [1, -1]]}
    raises: ValueError
