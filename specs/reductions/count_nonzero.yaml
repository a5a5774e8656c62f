op: count_nonzero
summary: The number of non-zero elements over some axes, as int64. NaN is non-zero.
inputs: [x]
attrs: {axis: null, keepdims: false}
reference: (x != 0).sum(None if axis is None else tuple(np.ravel(axis)), np.int64, keepdims=keepdims)
dtypes: [float16, bfloat16, float32, float64, int32, int64, bool]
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
    inputs: {x: {shape: [2, 3, 4], integers: [0, 1], put: [{at: [1, 0, 2], value: 1}]}}
    sweep: {axis: [null, 1, [2, 0], [-1, 1]], keepdims: [false, true]}
  long_rows:
    inputs: {x: {shape: [3, 4099], integers: [0, 1], put: [{at: [0, 4098], value: 1}, {at: [2, 0], value: 1}]}}
    attrs: {axis: -1}
    generate: false
  worked_example:
    inputs: {x: [[nan, -0.5], [0, inf], [0, -0.0]]}
    attrs: {axis: 1}
    dtypes: [float16, bfloat16, float32, float64]
    expect: [2, 1, 0]
  empty_slice:
    inputs: {x: {shape: [2, 0]}}
    attrs: {axis: 1}
    expect: [0, 0]
  bad_axis:
    inputs: {x: {shape: [2, 3]}}
    sweep: {axis: [2, -3, [1, -1]]}
    raises: ValueError
