op: tile
summary: The whole of x, `reps[i]` times along axis i. The shorter of x's shape and `reps` gains leading ones.
inputs: [x]
attrs: {reps: required}
reference: np.tile(x, reps)
dtypes: [float16, bfloat16, float32, float64, int32, int64, bool]
tolerance: exact
grad: [x]
cases:
  vector:
    inputs: {x: {shape: [5]}}
    attrs: {reps: [3]}
  matrix:
    inputs: {x: {shape: [3, 4]}}
    sweep: {reps: [[2, 1], [2], [2, 3], [2, 1, 3], [1, 1], [0, 2]]}
  many_copies:
    inputs: {x: {shape: [3]}}
    attrs: {reps: [4099]}
    generate: false
  worked_example:
    inputs: {x: [1, 2]}
    attrs: {reps: [2, 2]}
    dtypes: [float16, bfloat16, float32, float64, int32, int64]
    expect: [[1, 2, 1, 2], [1, 2, 1, 2]]
  negative_count:
    inputs: {x: {shape: [3]}}
    attrs: {reps: [-1]}
    raises: ValueError
