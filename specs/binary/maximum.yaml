op: maximum
summary: The larger of x and y. NaN if either is.
inputs: [x, y]
reference: np.maximum(x, y)
dtypes: [float16, bfloat16, float32, float64, int32, int64]
tolerance: exact
grad: [x, y]
cases:
  same_shape:
    inputs: {x: {shape: [10, 15], uniform: [0, 1]}, y: {shape: [10, 15], uniform: [0, 1]}}
    dtypes: [float16, bfloat16, float32, float64]
    generate: false
  row_against_matrix:
    inputs: {x: {shape: [10, 15], uniform: [0, 1]}, y: {shape: [15], uniform: [0, 1]}}
    dtypes: [float16, bfloat16, float32, float64]
    generate: false
  zero_and_lowest_integers:
    inputs: {x: [0, -9223372036854775808, -9223372036854775808], y: [4, 1, 3]}
    dtypes: [int64]
    expect: [4, 1, 3]
  two_and_lowest_integers:
    inputs: {x: [2, -9223372036854775808, -9223372036854775808], y: [4, 1, 3]}
    dtypes: [int64]
    expect: [4, 1, 3]
  nan_propagates:
    inputs: {x: [0, nan, nan], y: [4, 1, 3]}
    dtypes: [float16, bfloat16, float32, float64]
    expect: [4, nan, nan]
  infinities:
    inputs: {x: [2, inf, -inf], y: [4, 1, 3]}
    dtypes: [float16, bfloat16, float32, float64]
    expect: [4, inf, 3]
  shapes_do_not_broadcast:
    inputs: {x: {shape: [2, 3]}, y: {shape: [2]}}
    raises: ValueError
