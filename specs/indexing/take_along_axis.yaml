op: take_along_axis
summary: For each index, the element of x at that place along an axis. Off the axis, both have the same sizes.
inputs:
  x: {shape: [..., n]}
  indices: {shape: [..., k], dtype: int64, domain: ["-x.shape[axis]", "x.shape[axis] - 1"]}
attrs: {axis: -1}
reference: |
  if x.swapaxes(axis, 0).shape[1:] != indices.swapaxes(axis, 0).shape[1:]:
      raise ValueError("x and indices differ off the axis")
  return np.take_along_axis(x, indices, axis)
dtypes: [float16, bfloat16, float32, float64, int32, int64, bool]
tolerance: exact
grad: [x]
cases:
  rows:
    inputs: {x: {shape: [3, 5]}, indices: {shape: [3, 7]}}
  columns:
    inputs: {x: {shape: [5, 3]}, indices: {shape: [4, 3]}}
    attrs: {axis: 0}
  vector:
    inputs: {x: {shape: [6]}, indices: {shape: [9]}}
  middle_axis:
    inputs: {x: {shape: [2, 3, 4]}, indices: {shape: [2, 5, 4]}}
    sweep: {axis: [1, -2]}
  worked_example:
    inputs: {x: [[10, 20, 30], [40, 50, 60]], indices: [[2, 0], [-2, 1]]}
    dtypes: [float16, bfloat16, float32, float64, int32, int64]
    expect: [[30, 10], [50, 50]]
  index_out_of_range:
    inputs: {x: {shape: [3]}, indices: [3]}
    raises: ValueError
  ranks_differ:
    inputs: {x: {shape: [2, 3]}, indices: [0]}
    raises: ValueError
  axis_out_of_range:
    inputs: {x: {shape: [3]}, indices: [0]}
    attrs: {axis: 1}
    raises: ValueError
