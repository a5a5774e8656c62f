op: reshape
summary: The elements of x, in row-major order, in a new shape. One size may be -1, for whatever is left.
inputs: [x]
attrs: {shape: required}
reference: x.reshape(shape)
dtypes: [float16, bfloat16, float32, float64, int32, int64, bool]
tolerance: exact
grad: [x]
cases:
  flatten:
    inputs: {x: {shape: [3, 5]}}
    attrs: {shape: [-1]}
  shapes:
    inputs: {x: {shape: [2, 3, 4]}}
    sweep: {shape: [[-1, 2], [3, 1, -1], [4, 3, 2], [2, -1, 2, 3]]}
  to_scalar:
    inputs: {x: {shape: [1, 1]}}
    attrs: {shape: []}
  zero_is_a_size:
    inputs: {x: {shape: [0, 3]}}
    attrs: {shape: [5, 0]}
  worked_example:
    inputs: {x: [[1, 2, 3], [4, 5, 6]]}
    attrs: {shape: [-1, 2]}
    dtypes: [float16, bfloat16, float32, float64, int32, int64]
    expect: [[1, 2], [3, 4], [5, 6]]
  does_not_fit:
    inputs: {x: {shape: [2, 3]}}
    sweep: {shape: [[5], [4, -1], [-1, -1]]}
    raises: ValueError
