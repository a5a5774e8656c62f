op: one_hot
summary: A new last axis of `num_classes` int64 elements, with 1 at each index and 0 elsewhere.
inputs:
  indices: {domain: [0, num_classes - 1]}
attrs: {num_classes: required}
reference: |
  if ((indices < 0) | (indices >= num_classes)).any():
      raise ValueError("an index is no class")
  return (indices[..., None] == np.arange(num_classes)).astype(np.int64)
dtypes: [int32, int64]
cases:
  vector:
    inputs: {indices: {shape: [7]}}
    attrs: {num_classes: 5}
  batch:
    inputs: {indices: {shape: [2, 4]}}
    sweep: {num_classes: [3, 1]}
  many_classes:
    inputs: {indices: [4098, 0, 256, 2049]}
    attrs: {num_classes: 4099}
    generate: false
  worked_example:
    inputs: {indices: [2, 0]}
    attrs: {num_classes: 4}
    expect: [[0, 0, 1, 0], [1, 0, 0, 0]]
  index_too_large:
    inputs: {indices: [3]}
    attrs: {num_classes: 3}
    raises: ValueError
  index_negative:
    inputs: {indices: [-1]}
    attrs: {num_classes: 3}
    raises: ValueError
