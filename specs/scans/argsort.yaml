op: argsort
summary: The int64 indices that sort x along an axis. Ties keep their order in both directions. NaN is the largest.
inputs: [x]
attrs: {axis: -1, descending: false}
reference: |
  last = x.shape[axis] - 1
  if descending:
      # Reversing before and after keeps ties in order. Negating would misplace NaN and the lowest integer.
      return last - np.flip(np.flip(x, axis).argsort(axis, stable=True), axis)
  return x.argsort(axis, stable=True)
outputs: {indices: {dtype: int64}}
dtypes: [float16, bfloat16, float32, float64, int32, int64]
tolerance: exact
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
    inputs: {x: [2, nan, -inf, inf, 2, nan]}
    attrs: {descending: true}
    dtypes: [float16, bfloat16, float32, float64]
    expect: [1, 5, 3, 0, 4, 2]
  axis_out_of_range:
    inputs: {x: {shape: [2, 3]}}
    sweep: {axis: [2, -3]}
    raises: ValueError
