op: any
summary: Whether some element is non-zero, over some axes. NaN is non-zero.
inputs: [x]
attrs: {axis: null, keepdims: false}
reference: (x != 0).any(None if axis is None else tuple(np.ravel(axis)), keepdims=keepdims)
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
    inputs: {x: {shape: [2, 3, 4], integers: [0, 0], put: [{at: [1, 0, 2], value: 1}]}}
    sweep: {axis: [null, 1, [2, 0], [-1, 1]], keepdims: [false, true]}
  long_rows:
    inputs: {x: {shape: [3, 4099], integers: [0, 0], put: [{at: [0, 4098], value: 1}, {at: [2, 0], value: 1}]}}
    attrs: {axis: -1}
    generate: false
  worked_example:
    inputs: {x: [[nan, -0.5], [0, inf], [0, -0.0]]}
    attrs: {axis: 1}
    dtypes: [float16, bfloat16, float32, float64]
    expect: [true, true, false]
  empty_slice:
    inputs: {x: {shape: [2, 0]}}
    attrs: {axis: 1}
    expect: [false, false]
  bad_axis:
    inputs: {x: {shape: [2, 3]}}
    sweep: {axis: [2, -3, [1, -1]]}
    raises: ValueError
