op: repeat
summary: Each element `repeats` times in a row along an axis. With no axis, x is flattened first.
inputs: [x]
attrs: {repeats: required, axis: null}
reference: x.repeat(repeats, None if axis is None else np.lib.array_utils.normalize_axis_index(axis, x.ndim))
dtypes: [float16, bfloat16, float32, float64, int32, int64, bool]
tolerance: exact
grad: [x]
cases:
  rows:
    inputs: {x: {shape: [3, 5]}}
    attrs: {repeats: 2, axis: -1}
  columns:
    inputs: {x: {shape: [4, 2]}}
    attrs: {repeats: 3, axis: 0}
  flat:
    inputs: {x: {shape: [3, 5]}}
    attrs: {repeats: 2}
  counts:
    inputs: {x: {shape: [2, 3, 4]}}
    sweep: {repeats: [0, 1, 5], axis: [null, 1]}
  many_copies:
    inputs: {x: {shape: [3]}}
    attrs: {repeats: 4099}
    generate: false
  worked_example:
    inputs: {x: [[1, 2], [3, 4]]}
    attrs: {repeats: 2}
    dtypes: [float16, bfloat16, float32, float64, int32, int64]
    expect: [1, 1, 2, 2, 3, 3, 4, 4]
  negative_count:
    inputs: {x: {shape: [3]}}
    attrs: {repeats: -1}
    raises: ValueError
  axis_out_of_range:
    inputs: {x: {shape: [2, 3]}}
    attrs: {repeats: 2, axis: 2}
    raises: ValueError
