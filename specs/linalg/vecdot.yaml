op: vecdot
summary: The dot product along an axis, counted from the end. The other axes broadcast.
inputs:
  x: {shape: [..., d]}
  y: {shape: [..., d]}
attrs: {axis: -1}
reference: np.vecdot(x, y, axis=axis)
dtypes: [float16, bfloat16, float32, float64, int32, int64]
grad: [x, y]
exact_nans: true
cases:
  rows:
    sizes: {...: [3], d: 7}
  inner_axes:
    sizes: {...: [2, 5], d: 3}
    sweep: {axis: [-2, -3]}
  vectors:
    sizes: {...: [], d: 6}
  broadcast:
    inputs: {x: {shape: [2, 1, 5]}, y: {shape: [3, 5]}}
  broadcast_after_the_axis:
    inputs: {x: {shape: [4, 1]}, y: {shape: [2, 4, 3]}}
    attrs: {axis: -2}
  worked_example:
    inputs: {x: [[1, 2], [3, 4]], y: [10, 1]}
    expect: [12, 34]
  lengths_differ:
    inputs: {x: {shape: [2, 3]}, y: {shape: [2, 4]}}
    raises: ValueError
  axis_out_of_range:
    inputs: {x: {shape: [2, 3]}, y: {shape: [2, 3]}}
    attrs: {axis: -3}
    raises: ValueError
