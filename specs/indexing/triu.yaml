op: triu
summary: Each matrix of x with zeros below its diagonal k. A positive k lies above the main diagonal.
inputs:
  x: {shape: [..., rows, columns]}
attrs: {k: 0}
reference: |
  if x.ndim < 2:
      raise ValueError("x holds no matrix")
  return np.triu(x, k)
dtypes: [float16, bfloat16, float32, float64, int32, int64, bool]
tolerance: exact
grad: [x]
cases:
  wide:
    inputs: {x: {shape: [4, 6]}}
  tall:
    inputs: {x: {shape: [5, 3]}}
    attrs: {k: -1}
  diagonals:
    inputs: {x: {shape: [2, 4, 5]}}
    sweep: {k: [1, 0, -2, 7, -7]}
  worked_example:
    inputs: {x: [[1, 2, nan], [4, 5, 6]]}
    attrs: {k: 1}
    dtypes: [float16, bfloat16, float32, float64]
    expect: [[0, 2, nan], [0, 0, 6]]
  vector:
    inputs: {x: {shape: [3]}}
    raises: ValueError
