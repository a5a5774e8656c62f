op: roll
summary: x rotated by `shift` places along each axis. With no axis, the flat x is rotated and keeps its shape.
inputs: [x]
attrs: {shift: required, axis: null}
reference: |
  if np.shape(shift) != np.shape(axis):
      raise ValueError("shift and axis differ in length")
  return np.roll(x, shift, axis)
dtypes: [float16, bfloat16, float32, float64, int32, int64, bool]
tolerance: exact
grad: [x]
cases:
  rows:
    inputs: {x: {shape: [3, 7]}}
    attrs: {shift: 2, axis: -1}
  columns:
    inputs: {x: {shape: [5, 3]}}
    attrs: {shift: -1, axis: 0}
  flat:
    inputs: {x: {shape: [3, 5]}}
    attrs: {shift: 4}
  shifts:
    inputs: {x: {shape: [2, 3, 4]}}
    sweep: {shift: [0, 25, -29], axis: [null, 1]}
  axes:
    inputs: {x: {shape: [3, 4, 5]}}
    attrs: {shift: [2, -1]}
    sweep: {axis: [[2, 0], [-2, -1]]}
  worked_example:
    inputs: {x: [[1, 2, 3], [4, 5, 6]]}
    attrs: {shift: 1}
    dtypes: [float16, bfloat16, float32, float64, int32, int64]
    expect: [[6, 1, 2], [3, 4, 5]]
  lengths_differ:
    inputs: {x: {shape: [2, 3, 4]}}
    attrs: {shift: [1, 2], axis: [0, 1, 2]}
    raises: ValueError
  axis_out_of_range:
    inputs: {x: {shape: [2, 3]}}
    attrs: {shift: 1, axis: 2}
    raises: ValueError
