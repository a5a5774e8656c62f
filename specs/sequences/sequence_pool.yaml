op: sequence_pool
summary: >-
  Reduce each sequence to one row, by sum, mean, sqrt (the sum over the root of the length), max, first or last.
  An empty sequence gives `value`.
inputs:
  x: {ragged: true, shape: [sequences, ...]}
attrs: {mode: sum, value: 0.0}
reference: |
  [lengths] = np.array(x.lod, dtype=np.int64)
  filled = lengths > 0
  sizes, ends = lengths[filled], np.cumsum(lengths)[filled]
  out = np.full_like(x.data, value, float, shape=(len(lengths), *x.data.shape[1:]))
  if mode in ("first", "last"):
      out[filled] = x.data[ends - sizes if mode == "first" else ends - 1]
  elif mode == "max":
      out[filled] = np.maximum.reduceat(x.data, ends - sizes)
  else:
      power = {"sum": 0, "mean": 1, "sqrt": 0.5}[mode]
      out[filled] = (np.add.reduceat(x.data, ends - sizes).T / sizes**power).T
  return out
grad: [x]
exact_nans: true
cases:
  vectors:
    inputs: {x: {shape: [10, 3], lod: [2, 0, 5, 3]}}
    sweep: {mode: [sum, max, mean, sqrt, first, last]}
  scalars_with_a_value:
    inputs: {x: {shape: [8], lod: [0, 5, 1, 2, 0]}}
    attrs: {value: -1.5}
    sweep: {mode: [sum, max, mean, sqrt, first, last]}
  matrices:
    inputs: {x: {shape: [7, 3, 2], lod: [4, 3]}}
    attrs: {mode: mean}
  worked_example:
    inputs: {x: {values: [1, 2, 3, 4, 7], lod: [4, 0, 1]}}
    attrs: {mode: sqrt, value: -1.0}
    expect: [5, -1, 7]
  unknown_mode:
    inputs: {x: {shape: [5, 2], lod: [2, 3]}}
    attrs: {mode: median}
    raises: ValueError
