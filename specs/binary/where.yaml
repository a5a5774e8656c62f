op: where
summary: x where condition is true, and y elsewhere. The value that is not chosen has no effect.
inputs:
  condition: {dtype: bool}
  x: {}
  y: {}
reference: np.where(condition, x, y)
dtypes: [float16, bfloat16, float32, float64, int32, int64, bool]
tolerance: exact
grad: [x, y]
cases:
  worked_example:
    inputs: {condition: [true, false, true], x: [1, nan, 3], y: [inf, 5, 6]}
    dtypes: [float16, bfloat16, float32, float64]
    expect: [1, 5, 3]
  shapes_do_not_broadcast:
    inputs: {condition: {shape: [2]}, x: {shape: [2, 3]}, y: {shape: [2, 3]}}
    raises: ValueError
