op: sum
summary: The sum over some axes. Integers give int64, and wrap.
inputs: [x]
attrs: {axis: null, keepdims: false}
reference: x.sum(None if axis is None else tuple(np.ravel(axis)), keepdims=keepdims)
dtypes: [float16, bfloat16, float32, float64, int32, int64]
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
    inputs: {x: [[1, 2, 3], [4, 5, -6]]}
    attrs: {axis: 1}
    expect: [6, 3]
  empty_slice:
    inputs: {x: {shape: [2, 0]}}
    attrs: {axis: 1}
    expect: [0, 0]
  unsorted_axes_kept:
    inputs: {x: {shape: [2, 3, 4]}}
    attrs: {axis: [1, 0], keepdims: true}
    generate: false
  bad_axis:
    inputs: {x: {shape: [2, 3]}}
    sweep: {axis: [2, -3, [1, -1]]}
    raises: ValueError
