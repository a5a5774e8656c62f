op: mean
summary: The arithmetic mean over some axes. That of nothing is NaN.
inputs: [x]
attrs: {axis: null, keepdims: false}
reference: |
  total = x.sum(None if axis is None else tuple(np.ravel(axis)), keepdims=keepdims)
  return total / (x.size // max(total.size, 1))
grad: [x]
exact_nans: true
cases:
  rows:
    inputs: {x: {shape: [3, 7]}}
    attrs: {axis: -1}
  columns:
    inputs: {x: {shape: [5, 3]}}
    attrs: {axis: 0}
  everything:
    inputs: {x: {shape: [3, 5]}}
  axes:
    inputs: {x: {shape: [2, 3, 4]}}
    sweep: {axis: [null, 1, [2, 0]], keepdims: [false, true]}
  mixed_sign_axes:
    inputs: {x: {shape: [2, 3, 4, 5]}}
    attrs: {axis: [-1, 0, -3]}
  worked_example:
    inputs: {x: [[1, 2, 6], [4, 5, -6]]}
    attrs: {axis: 1}
    expect: [3, 1]
  empty_slice:
    inputs: {x: {shape: [2, 0]}}
    attrs: {axis: 1}
    expect: [nan, nan]
  unsorted_axes_kept:
    inputs: {x: {shape: [2, 3, 4]}}
    attrs: {axis: [1, 0], keepdims: true}
    generate: false
  bad_axis:
    inputs: {x: {shape: [2, 3]}}
    sweep: {axis: [2, -3, [1, -1]]}
    raises: ValueError
