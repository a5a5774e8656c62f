op: stack
summary: Arrays of one shape, joined along a new axis.
inputs:
  xs: {list: true, shape: [...]}
attrs: {axis: 0}
reference: np.stack(xs, axis)
dtypes: [float16, bfloat16, float32, float64, int32, int64, bool]
tolerance: exact
grad: [xs]
cases:
  vectors:
    inputs: {xs: [{shape: [5]}, {shape: [5]}, {shape: [5]}]}
  matrices:
    inputs: {xs: [{shape: [3, 4]}, {shape: [3, 4]}]}
    sweep: {axis: [-1, 1, 0, 2, -3]}
  alone:
    inputs: {xs: [{shape: [2, 3]}]}
    attrs: {axis: -2}
  worked_example:
    inputs: {xs: [[1, 2, 3], [4, 5, 6]]}
    attrs: {axis: -1}
    dtypes: [float16, bfloat16, float32, float64, int32, int64]
    expect: [[1, 4], [2, 5], [3, 6]]
  shapes_differ:
    inputs: {xs: [{shape: [2, 3]}, {shape: [1, 3]}]}
    raises: ValueError
  axis_out_of_range:
    inputs: {xs: [{shape: [2, 3]}, {shape: [2, 3]}]}
    sweep: {axis: [3, -4]}
    raises: ValueError
