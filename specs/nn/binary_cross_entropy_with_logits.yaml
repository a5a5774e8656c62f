op: binary_cross_entropy_with_logits
summary: -target * log(sigmoid(x)) - (1 - target) * log(1 - sigmoid(x)), for each element or reduced over all.
inputs:
  x: {shape: [..., d]}
  target: {shape: [..., d], domain: [0, 1]}
attrs: {reduction: mean}
reference: losses.py:binary
floor:
  scale: losses.py:binary_floor
  reason: The usual forms, such as (1 - target) * x - log_sigmoid(x), cancel where the logit is sure and right.
undefined:
  where: losses.py:binary_undefined
  reason: An infinite logit with a target of 0 or 1 meets 0 * inf, in other places in each of the usual forms.
conventions:
  NaN for an infinite loss, where the usual forms meet inf - inf: np.where(np.isinf(x).any() & np.isinf(expected), np.nan, expected)
grad: [x, target]
exact_nans: true
cases:
  soft_targets:
    sizes: {...: [3], d: 5}
    sweep: {reduction: [none, mean, sum]}
  hard_targets:
    inputs: {x: [-30, -30, -1, 0, 0, 2, 30, 30], target: [0, 1, 1, 0, 1, 0, 0, 1]}
    sweep: {reduction: [none, mean]}
  sure_and_right:
    inputs: {x: [9.5, -10], target: [1, 0]}
    attrs: {reduction: none}
  worked_example:
    inputs: {x: [1000, 1000, -1000], target: [1, 0.5, 1]}
    attrs: {reduction: none}
    expect: [0, 500, 1000]
  shapes_differ:
    inputs: {x: {shape: [2, 3]}, target: {shape: [2, 4]}}
    raises: ValueError
  unknown_reduction:
    sizes: {...: [2], d: 3}
    attrs: {reduction: average}
    raises: ValueError
