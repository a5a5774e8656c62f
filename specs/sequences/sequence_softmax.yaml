op: sequence_softmax
summary: The softmax over each sequence's rows, for each position in a row.
inputs:
  x: {ragged: true, shape: [sequences, ...]}
reference: |
  [lengths] = np.array(x.lod, dtype=np.int64)
  sizes = lengths[lengths > 0]
  starts = np.cumsum(sizes) - sizes
  powers = np.exp(x.data - np.maximum.reduceat(x.data, starts).repeat(sizes, axis=0))
  return Ragged(powers / np.add.reduceat(powers, starts).repeat(sizes, axis=0), x.lod)
undefined:
  where: |
    [lengths] = np.array(x.lod, dtype=np.int64)
    sizes = lengths[lengths > 0]
    return np.maximum.reduceat(x.data, np.cumsum(sizes) - sizes).repeat(sizes, axis=0) == np.inf
  reason: A sequence that holds +inf is NaN where the maximum is subtracted, and partly 0 where it is not.
grad: [x]
exact_nans: true
cases:
  scalars:
    inputs: {x: {shape: [12], lod: [4, 0, 1, 7]}}
  vectors:
    inputs: {x: {shape: [10, 3], lod: [0, 2, 5, 3, 0]}}
  matrices:
    inputs: {x: {shape: [7, 3, 2], lod: [4, 3]}}
  worked_example:
    inputs: {x: {values: [1000, 1000, -1000, -inf, 3], lod: [2, 0, 1, 2]}}
    expect: {values: [0.5, 0.5, 1, 0, 1], lod: [2, 0, 1, 2]}
    checks: [output]
  dense_input:
    inputs: {x: {raw: [1, 2, 3]}}
    raises: TypeError
