format: 1
op: scaled_sum
summary: The sum of each row, times a weight and a scale.
inputs:
  x: {shape: [rows, d]}
  weight: {shape: [rows], domain: [0.5, 2]}
attrs: {scale: 2.0}
reference: x.sum(-1) * weight * scale
dtypes: [float32]
grad: [x, weight]
cases:
  drawn:
    inputs: {x: {shape: [3, 5], uniform: [0, 1]}}
    sweep: {scale: [2.0, 0.5]}
  worked_example:
    inputs: {x: [[1, 2], [3, 4]], weight: [1, 2]}
    expect: [6, 28]
  weight_of_another_length:
    inputs: {x: {shape: [2, 3]}, weight: {shape: [3]}}
    raises: ValueError
