op: cross_entropy
summary: >-
  -log_softmax(x) at each row's target, mixed by label_smoothing with its mean over the classes. A row whose target is
  ignore_index gives 0 and does not count towards the mean.
inputs:
  x: {shape: [n, classes]}
  target: {shape: [n], dtype: int64, domain: [0, "x.shape[1] - 1"]}
attrs: {reduction: mean, ignore_index: -100, label_smoothing: 0.0}
reference: losses.py:cross_entropy
floor:
  scale: losses.py:cross_entropy_floor
  reason: A loss near 0 is the log of a sum near 1, or the difference of a logit and the row's logsumexp.
undefined:
  where: losses.py:cross_entropy_undefined
  reason: A row that holds +inf has no softmax. An ignored row that is not finite may be skipped or multiplied by 0.
grad: [x]
exact_nans: true
cases:
  plain:
    sizes: {n: 4, classes: 7}
    sweep: {reduction: [none, mean]}
  smoothed_with_a_class_ignored:
    inputs: {target: {shape: [6], put: [{at: [0], value: 0}, {at: [1], value: 1}]}}
    sizes: {n: 6, classes: 3}
    attrs: {ignore_index: 1, label_smoothing: 0.25}
    sweep: {reduction: [sum, mean, none]}
  padded_targets:
    inputs: {x: {shape: [5, 4]}, target: [3, -100, 0, 3, -100]}
    sweep: {reduction: [mean, sum, none]}
    generate: false
  a_class_ignored:
    inputs: {x: {shape: [6, 3]}, target: [0, 1, 2, 1, 0, 2]}
    attrs: {ignore_index: 1}
    generate: false
  worked_example:
    inputs: {x: [[0, -1000, -inf], [5, 6, 7], [0, -inf, -inf]], target: [1, -100, 0]}
    expect: 500
    checks: [output]
  target_out_of_range:
    inputs: {x: {shape: [2, 3]}, target: [0, 3]}
    raises: ValueError
  negative_target:
    inputs: {x: {shape: [2, 3]}, target: [0, -1]}
    raises: ValueError
  unknown_reduction:
    sizes: {n: 2, classes: 3}
    attrs: {reduction: average}
    raises: ValueError
