op: mse_loss
summary: The squared difference of x and y, for each element or reduced over all.
inputs:
  x: {shape: [..., d]}
  y: {shape: [..., d]}
attrs: {reduction: mean}
reference: |
  reduce = {"none": np.positive, "sum": np.sum, "mean": np.mean}[reduction]
  return reduce((x - y) ** 2)
grad: [x, y]
exact_nans: true
cases:
  rows:
    sizes: {...: [3], d: 5}
    sweep: {reduction: [mean, none, sum]}
  batches:
    sizes: {...: [2, 3], d: 4}
  worked_example:
    inputs: {x: [1, 5], y: [2, 2]}
    expect: 5
  shapes_differ:
    inputs: {x: {shape: [2, 3]}, y: {shape: [2, 4]}}
    raises: ValueError
  unknown_reduction:
    sizes: {...: [2], d: 3}
    attrs: {reduction: average}
    raises: ValueError
