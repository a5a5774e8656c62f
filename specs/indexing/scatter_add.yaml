op: scatter_add
summary: x with each update added at its index along an axis. Indices may repeat and be negative.
inputs:
  x: {shape: [n, ...]}
  indices: {shape: [k, ...], dtype: int64, domain: ["-x.shape[axis]", "x.shape[axis] - 1"]}
  updates: {shape: [k, ...]}
attrs: {axis: 0}
reference: |
  if indices.shape != updates.shape or x.swapaxes(axis, 0).shape[1:] != indices.swapaxes(axis, 0).shape[1:]:
      raise ValueError("the shapes do not agree")
  targets = np.take_along_axis(np.arange(x.size).reshape(x.shape), indices, axis)
  result = x.flatten()
  np.add.at(result, targets.ravel(), updates.ravel())
  return result.reshape(x.shape)
dtypes: [float16, bfloat16, float32, float64, int32, int64]
grad: [x, updates]
exact_nans: true
cases:
  rows:
    inputs: {x: {shape: [5, 3]}, indices: {shape: [7, 3]}, updates: {shape: [7, 3]}}
  columns:
    inputs: {x: {shape: [3, 5]}, indices: {shape: [3, 4]}, updates: {shape: [3, 4]}}
    attrs: {axis: -1}
  vector:
    inputs: {x: {shape: [4]}, indices: {shape: [9]}, updates: {shape: [9]}}
  middle_axis:
    inputs: {x: {shape: [2, 3, 4]}, indices: {shape: [2, 5, 4]}, updates: {shape: [2, 5, 4]}}
    sweep: {axis: [1, -2]}
  worked_example:
    inputs: {x: [10, 20, 30], indices: [2, 0, -1], updates: [1, 2, 4]}
    expect: [12, 20, 35]
  index_out_of_range:
    inputs: {x: {shape: [3]}, indices: [3], updates: [1]}
    raises: ValueError
  too_few_updates:
    inputs: {x: {shape: [3]}, indices: [0, 1, 2], updates: [1, 2]}
    raises: ValueError
  axis_out_of_range:
    inputs: {x: {shape: [3]}, indices: [0], updates: [1]}
    attrs: {axis: 1}
    raises: ValueError
