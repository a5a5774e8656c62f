op: vector_norm
summary: sum(|x| ** ord) ** (1 / ord) over some axes. With ord=inf, the largest magnitude. That of nothing is 0.
inputs: [x]
attrs: {axis: null, keepdims: false, ord: 2}
attr_ranges: {ord: {values: [1, 2, 3, 4, inf]}}
reference: |
  size, axes = np.abs(x), None if axis is None else tuple(np.ravel(axis))
  if ord == np.inf:
      return size.max(axes, keepdims=keepdims, initial=0)
  return (size**ord).sum(axes, keepdims=keepdims) ** (1 / ord)
grad: [x]
exact_nans: true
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
