op: argmin
summary: The index of the first NaN, or else of the first smallest element. With no axis, the index is into the flat x.
inputs: [x]
attrs: {axis: null, keepdims: false}
reference: |
  along = None if axis is None else np.lib.array_utils.normalize_axis_index(axis, x.ndim)
  return x.argmin(along, keepdims=keepdims).astype(np.int64)
dtypes: [float16, bfloat16, float32, float64, int32, int64]
tolerance: exact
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
    sweep: {axis: [null, 0, -2], keepdims: [false, true]}
  ties_and_nan:
    inputs: {x: [[1, 7, 7, 1], [inf, nan, -inf, nan], [-2, -inf, -inf, -2]]}
    attrs: {axis: 1}
    dtypes: [float16, bfloat16, float32, float64]
    expect: [0, 1, 1]
  empty_slice:
    inputs: {x: {shape: [2, 0]}}
    attrs: {axis: 1}
    raises: ValueError
  axis_out_of_range:
    inputs: {x: {shape: [2, 3]}}
    sweep: {axis: [2, -3]}
    raises: ValueError
