op: sequence_pad
summary: Fill each sequence with `value` up to `length`, or to the longest. Gives a dense batch and the lengths.
inputs:
  x: {ragged: true, shape: [sequences, ...]}
attrs: {length: null, value: 0}
outputs: [padded, lengths]
reference: |
  [lengths] = np.array(x.lod, dtype=np.int64)
  longest = lengths.max(initial=0)
  if length is not None and length < longest:
      raise ValueError("a sequence is longer than length")
  filled = np.arange(longest if length is None else length) < lengths[:, None]
  padded = np.full_like(x.data, value, shape=filled.shape + x.data.shape[1:])
  padded[filled] = x.data
  return padded, lengths
dtypes: [float16, bfloat16, float32, float64, int32, int64]
tolerance: exact
grad: [x]
grad_tolerance: exact
cases:
  vectors:
    inputs: {x: {shape: [9, 3], lod: [2, 0, 4, 3]}}
  scalars:
    inputs: {x: {shape: [8], lod: [5, 1, 2]}}
    attrs: {value: -1}
  to_a_length:
    inputs: {x: {shape: [7, 3, 2], lod: [0, 4, 3, 0]}}
    attrs: {value: 7}
    sweep: {length: [9, 4]}
  fractional_value:
    inputs: {x: {shape: [4, 2], lod: [1, 3]}}
    attrs: {value: 0.5}
    dtypes: [float16, bfloat16, float32, float64]
  value_that_no_float_holds:
    inputs: {x: {shape: [3], lod: [1, 2]}}
    attrs: {value: -9007199254740995}
    dtypes: [int64]
    generate: false
  worked_example:
    inputs: {x: {values: [1, 2, 3], lod: [2, 0, 1]}}
    attrs: {value: 9}
    expect: {padded: [[1, 2], [9, 9], [3, 9]], lengths: [2, 0, 1]}
  length_below_the_longest:
    inputs: {x: {shape: [5, 2], lod: [2, 3]}}
    sweep: {length: [2, 0]}
    raises: ValueError
