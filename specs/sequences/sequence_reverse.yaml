op: sequence_reverse
summary: Reverse the order of each sequence's rows.
inputs:
  x: {ragged: true, shape: [sequences, ...]}
reference: |
  [lengths] = np.array(x.lod, dtype=np.int64)
  ends = np.cumsum(lengths)
  first_plus_last = np.repeat((ends - lengths) + (ends - 1), lengths)
  return Ragged(x.data[first_plus_last - np.arange(len(x.data))], x.lod)
dtypes: [float16, bfloat16, float32, float64, int32, int64]
tolerance: exact
grad: [x]
grad_tolerance: exact
cases:
  vectors:
    inputs: {x: {shape: [10, 3], lod: [2, 0, 5, 3]}}
  scalars:
    inputs: {x: {shape: [8], lod: [0, 5, 1, 2, 0]}}
  matrices:
    inputs: {x: {shape: [7, 3, 2], lod: [4, 3]}}
  worked_example:
    inputs: {x: {values: [1, 2, 3, 4, 5], lod: [3, 0, 2]}}
    expect: {values: [3, 2, 1, 5, 4], lod: [3, 0, 2]}
  dense_input:
    inputs: {x: {raw: [1, 2, 3]}}
    raises: TypeError
