op: permute_dims
summary: x with its axes in a new order. Axis i of the result is axis `axes[i]` of x.
inputs: [x]
attrs: {axes: required}
reference: x.transpose(axes)
dtypes: [float16, bfloat16, float32, float64, int32, int64, bool]
tolerance: exact
grad: [x]
cases:
  matrix:
    inputs: {x: {shape: [3, 5]}}
    attrs: {axes: [1, 0]}
  three_axes:
    inputs: {x: {shape: [2, 3, 4]}}
    sweep: {axes: [[2, 0, 1], [0, 2, 1], [1, -1, 0], [0, 1, 2]]}
  channels_last:
    inputs: {x: {shape: [2, 3, 4, 5]}}
    attrs: {axes: [0, 2, 3, 1]}
  equal_sizes:
    inputs: {x: {shape: [3, 3, 3]}}
    attrs: {axes: [1, 2, 0]}
  worked_example:
    inputs: {x: [[1, 2, 3], [4, 5, 6]]}
    attrs: {axes: [1, 0]}
    dtypes: [float16, bfloat16, float32, float64, int32, int64]
    expect: [[1, 4], [2, 5], [3, 6]]
  not_a_permutation:
    inputs: {x: {shape: [2, 3]}}
    sweep: {axes: [[0, 0], [0], [0, 2]]}
    raises: ValueError
