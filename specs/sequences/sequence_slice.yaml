op: sequence_slice
summary: Keep `length` rows of each sequence, from its `offset`. Empty sequences stay in the batch.
inputs:
  x: {ragged: true, shape: [sequences, ...]}
  offset: {dtype: int64, shape: [sequences, 1], domain: [0, "np.reshape(x.lod[0], (-1, 1))"]}
  length: {dtype: int64, shape: [sequences, 1], domain: [0, "np.reshape(x.lod[0], (-1, 1)) - offset"]}
reference: |
  [sizes] = np.array(x.lod, dtype=np.int64)
  begin, end = offset[:, 0], (offset + length)[:, 0]
  if np.any((begin < 0) | (end < begin) | (end > sizes)):
      raise ValueError("a slice reaches outside its sequence")
  position = np.arange(len(x.data)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
  kept = (position >= np.repeat(begin, sizes)) & (position < np.repeat(end, sizes))
  return Ragged(x.data[kept], [length[:, 0].tolist()])
dtypes: [float16, bfloat16, float32, float64, int32, int64]
tolerance: exact
grad: [x]
grad_tolerance: exact
cases:
  vectors:
    inputs: {x: {shape: [18, 3], lod: [6, 0, 8, 4]}}
  scalars:
    inputs: {x: {shape: [16], lod: [5, 9, 2]}}
  matrices:
    inputs: {x: {shape: [12, 3, 2], lod: [7, 5]}}
  equal_sequences:
    inputs:
      x: {shape: [100, 3, 2], uniform: [0, 1], lod: [20, 20, 20, 20, 20]}
      offset: [[1], [2], [3], [4], [5]]
      length: [[10], [8], [6], [4], [2]]
    dtypes: [float32]
    generate: false
  one_empty_sequence:
    inputs:
      x: {shape: [100, 3, 2], uniform: [0, 1], lod: [20, 30, 0, 30, 20]}
      offset: [[1], [2], [0], [4], [5]]
      length: [[10], [8], [0], [4], [2]]
    dtypes: [float32]
    generate: false
  empty_sequences_at_both_ends:
    inputs:
      x: {shape: [100, 3, 2], uniform: [0, 1], lod: [0, 70, 0, 30, 0]}
      offset: [[0], [2], [0], [4], [0]]
      length: [[0], [8], [0], [4], [0]]
    dtypes: [float32]
    generate: false
  all_but_one_empty:
    inputs:
      x: {shape: [100, 3, 2], uniform: [0, 1], lod: [0, 100, 0, 0, 0]}
      offset: [[0], [2], [0], [0], [0]]
      length: [[0], [8], [0], [0], [0]]
    dtypes: [float32]
    generate: false
  worked_example:
    inputs: {x: {values: [1, 2, 3, 4, 5, 6], lod: [3, 0, 1, 2]}, offset: [[1], [0], [1], [0]], length: [[2], [0], [0], [2]]}
    expect: {values: [2, 3, 5, 6], lod: [2, 0, 0, 2]}
  past_the_end:
    inputs: {x: {shape: [5, 2], lod: [2, 3]}, offset: [[1], [0]], length: [[2], [1]]}
    raises: ValueError
  negative_offset:
    inputs: {x: {shape: [5, 2], lod: [2, 3]}, offset: [[0], [-1]], length: [[1], [1]]}
    raises: ValueError
