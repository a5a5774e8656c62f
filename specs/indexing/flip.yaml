op: flip
summary: x reversed along some axes, or along all.
inputs: [x]
attrs: {axis: null}
reference: np.flip(x, axis)
dtypes: [float16, bfloat16, float32, float64, int32, int64, bool]
tolerance: exact
grad: [x]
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
    sweep: {axis: [null, 1, [2, 0], [-1, 1]]}
  worked_example:
    inputs: {x: [[1, 2, 3], [4, 5, 6]]}
    dtypes: [float16, bfloat16, float32, float64, int32, int64]
    expect: [[6, 5, 4], [3, 2, 1]]
  bad_axis:
    inputs: {x: {shape: [2, 3]}}
    sweep: {axis: [2, -3, [1, -1]]}
    raises: ValueError
