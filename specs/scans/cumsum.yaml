op: cumsum
summary: Running sums along an axis. Integers give int64, and wrap.
inputs: [x]
attrs: {axis: -1}
reference: np.add.accumulate(x, axis)
dtypes: [float16, bfloat16, float32, float64, int32, int64]
grad: [x]
exact_nans: true
cases:
  rows:
    inputs: {x: {shape: [3, 7]}}
  columns:
    inputs: {x: {shape: [5, 3]}}
    attrs: {axis: 0}
  vector:
    inputs: {x: {shape: [9]}}
  axes:
    inputs: {x: {shape: [2, 3, 4]}}
    sweep: {axis: [0, 1, 2, -2]}
  worked_example:
    inputs: {x: [1, 2, -4, 8]}
    expect: [1, 3, -1, 7]
  axis_out_of_range:
    inputs: {x: {shape: [2, 3]}}
    sweep: {axis: [2, -3]}
    raises: ValueError
