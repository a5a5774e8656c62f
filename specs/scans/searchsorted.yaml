op: searchsorted
summary: For each value, the int64 index at which inserting it keeps x sorted, left or right of its equals. NaN is the largest.
inputs:
  x: {shape: [n], constrain: np.sort(x)}
  values: {shape: [...]}
attrs: {side: left}
reference: |
  if not np.array_equal(x, np.sort(x), equal_nan=True):
      raise ValueError("x is not sorted")
  return np.searchsorted(x, values, side).astype(np.int64)
dtypes: [float16, bfloat16, float32, float64, int32, int64]
tolerance: exact
cases:
  vector:
    inputs: {x: {shape: [9]}, values: {shape: [7]}}
    sweep: {side: [left, right]}
  ties:
    inputs: {x: {shape: [12], integers: [-2, 2]}, values: {shape: [3, 5], integers: [-3, 3]}}
    sweep: {side: [right, left]}
  worked_example_left:
    inputs: {x: [1, 2, 2, inf, nan], values: [0, 2, inf, nan]}
    dtypes: [float16, bfloat16, float32, float64]
    expect: [0, 1, 3, 4]
  worked_example_right:
    inputs: {x: [1, 2, 2, inf, nan], values: [0, 2, inf, nan]}
    attrs: {side: right}
    dtypes: [float16, bfloat16, float32, float64]
    expect: [0, 3, 4, 5]
  unknown_side:
    inputs: {x: [1, 2], values: [1]}
    attrs: {side: middle}
    raises: ValueError
  not_a_vector:
    inputs: {x: [[1, 2], [3, 4]], values: [1]}
    raises: ValueError
