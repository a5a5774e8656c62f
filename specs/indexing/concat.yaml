op: concat
summary: Arrays joined along an axis. Off that axis they have the same sizes.
inputs:
  xs: {list: true}
attrs: {axis: 0}
reference: np.concatenate(xs, axis)
dtypes: [float16, bfloat16, float32, float64, int32, int64, bool]
tolerance: exact
grad: [xs]
cases:
  rows:
    inputs: {xs: [{shape: [2, 5]}, {shape: [3, 5]}]}
  columns:
    inputs: {xs: [{shape: [3, 4]}, {shape: [3, 1]}, {shape: [3, 2]}]}
    attrs: {axis: -1}
  vectors:
    inputs: {xs: [{shape: [3]}, {shape: [5]}]}
  with_an_empty_one:
    inputs: {xs: [{shape: [2, 3, 4]}, {shape: [2, 0, 4]}, {shape: [2, 5, 4]}]}
    sweep: {axis: [1, -2]}
  alone:
    inputs: {xs: [{shape: [2, 3]}]}
    attrs: {axis: 1}
  worked_example:
    inputs: {xs: [[[1], [2]], [[3, 4], [5, 6]]]}
    attrs: {axis: 1}
    dtypes: [float16, bfloat16, float32, float64, int32, int64]
    expect: [[1, 3, 4], [2, 5, 6]]
  sizes_differ:
    inputs: {xs: [{shape: [2, 3]}, {shape: [2, 4]}]}
    raises: ValueError
  axis_out_of_range:
    inputs: {xs: [{shape: [2, 3]}, {shape: [2, 3]}]}
    sweep: {axis: [2, -3]}
    raises: ValueError
