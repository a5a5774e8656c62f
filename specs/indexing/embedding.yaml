op: embedding
summary: The row of `weight` for each index. Indices may repeat, but may not be negative.
inputs:
  weight: {shape: [rows, d]}
  indices: {shape: [...], dtype: int64, domain: [0, "len(weight) - 1"]}
reference: |
  if weight.ndim != 2 or (indices < 0).any():
      raise ValueError("weight must be a matrix, and no index negative")
  return weight.take(indices, 0)
tolerance: exact
grad: [weight]
cases:
  tokens:
    inputs: {weight: {shape: [5, 3]}, indices: {shape: [7]}}
  batch:
    inputs: {weight: {shape: [6, 4]}, indices: {shape: [2, 5]}}
  one_index:
    inputs: {weight: {shape: [4, 3]}, indices: {shape: []}}
  worked_example:
    inputs: {weight: [[1, 2], [3, 4], [5, 6]], indices: [2, 0, 2]}
    expect: [[5, 6], [1, 2], [5, 6]]
  index_too_large:
    inputs: {weight: {shape: [3, 2]}, indices: [3]}
    raises: ValueError
  index_negative:
    inputs: {weight: {shape: [3, 2]}, indices: [-1]}
    raises: ValueError
