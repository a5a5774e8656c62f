op: outer
summary: The product of each element of the vector x with each element of the vector y.
inputs:
  x: {shape: [m]}
  y: {shape: [n]}
reference: x[:, None] * y
dtypes: [float16, bfloat16, float32, float64, int32, int64]
grad: [x, y]
exact_nans: true
cases:
  oblong:
    sizes: {m: 3, n: 5}
  square:
    sizes: {m: 4, n: 4}
  worked_example:
    inputs: {x: [1, 2], y: [3, 4, 5]}
    expect: [[3, 4, 5], [6, 8, 10]]
  matrix:
    inputs: {x: {shape: [2, 3]}, y: {shape: [3]}}
    raises: ValueError
