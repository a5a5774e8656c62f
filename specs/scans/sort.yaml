op: sort
summary: The elements in order along an axis. NaN is the largest.
inputs: [x]
attrs: {axis: -1, descending: false}
reference: |
  stable = not x.all()  # slower, and it shows only in the order of -0 and +0
  return np.flip(np.sort(np.flip(x, axis), axis, stable=stable), axis) if descending else np.sort(x, axis, stable=stable)
dtypes: [float16, bfloat16, float32, float64, int32, int64]
tolerance: exact
grad: [x]
cases:
  rows:
    inputs: {x: {shape: [3, 7]}}
    sweep: {descending: [false, true]}
  columns:
    inputs: {x: {shape: [5, 3]}}
    attrs: {axis: 0}
  axes:
    inputs: {x: {shape: [2, 5, 4]}}
    sweep: {axis: [0, -2], descending: [false, true]}
  ties:
    inputs: {x: {shape: [40], integers: [-2, 2]}}
    sweep: {descending: [false, true]}
  worked_example:
    inputs: {x: [2, nan, -inf, inf, 2]}
    attrs: {descending: true}
    dtypes: [float16, bfloat16, float32, float64]
    expect: [nan, inf, 2, 2, -inf]
  axis_out_of_range:
    inputs: {x: {shape: [2, 3]}}
    sweep: {axis: [2, -3]}
    raises: ValueError
