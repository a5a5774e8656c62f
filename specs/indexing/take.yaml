op: take
summary: The slices of x at `indices` along an axis, which the indices' axes replace. Indices may repeat and be negative.
inputs:
  x: {shape: [...]}
  indices: {dtype: int64, domain: ["-x.shape[axis]", "x.shape[axis] - 1"]}
attrs: {axis: 0}
reference: x.take(indices, np.lib.array_utils.normalize_axis_index(axis, x.ndim))
dtypes: [float16, bfloat16, float32, float64, int32, int64, bool]
tolerance: exact
grad: [x]
cases:
  rows:
    inputs: {x: {shape: [5, 3]}, indices: {shape: [7]}}
  columns:
    inputs: {x: {shape: [3, 5]}, indices: {shape: [4]}}
    attrs: {axis: -1}
  vector:
    inputs: {x: {shape: [6]}, indices: {shape: [9]}}
  matrix_of_indices:
    inputs: {x: {shape: [3, 4, 5]}, indices: {shape: [2, 6]}}
    sweep: {axis: [0, 1, -1]}
  one_index:
    inputs: {x: {shape: [2, 3, 4]}, indices: {shape: []}}
    attrs: {axis: -2}
  every_row_out_of_order:
    inputs: {x: {shape: [4, 3]}, indices: [[0, 2], [1, 3]]}
    generate: false
  every_element_out_of_order:
    inputs: {x: {shape: [4]}, indices: [0, 2, 1, 3]}
    generate: false
  worked_example:
    inputs: {x: [10, 20, 30], indices: [2, -3, -1, 2]}
    dtypes: [float16, bfloat16, float32, float64, int32, int64]
    expect: [30, 10, 30, 30]
  # An index out of range is no error case: the array API leaves it open, and NumPy raises IndexError.
  axis_out_of_range:
    inputs: {x: {shape: [2, 3]}, indices: [0]}
    sweep: {axis: [2, -3]}
    raises: ValueError
