op: fused_linear_cross_entropy
summary: >-
  The cross_entropy of the logits x @ weight.T, which a kernel need never hold all at once. A row whose target is
  ignore_index gives 0 and does not count towards the mean.
inputs:
  x: {shape: [n, d]}
  weight: {shape: [classes, d]}
  target: {shape: [n], dtype: int64, domain: [0, "weight.shape[0] - 1"]}
attrs: {reduction: mean, ignore_index: -100, label_smoothing: 0.0}
reference: |
  logits, kept = x @ weight.T, target != ignore_index
  shifted = logits - logits.max(1, keepdims=True)
  surprise = np.log(np.exp(shifted).sum(1, keepdims=True)) - shifted
  losses = surprise[np.arange(len(x)), np.where(kept, target, 0)]
  if label_smoothing:
      losses = (1 - label_smoothing) * losses + label_smoothing * surprise.mean(1)
  return np.where(kept, losses, 0.0) if reduction == "none" else {"sum": np.sum, "mean": np.mean}[reduction](losses[kept])
grad: [x, weight]
cases:
  plain:
    sizes: {n: 4, d: 5, classes: 7}
    sweep: {reduction: [mean, none]}
  smoothed_with_a_class_ignored:
    inputs: {target: {shape: [6], put: [{at: [0], value: 0}, {at: [1], value: 1}]}}
    sizes: {n: 6, d: 4, classes: 3}
    attrs: {ignore_index: 1, label_smoothing: 0.25}
    sweep: {reduction: [sum, mean]}
  padded_targets:
    inputs: {x: {shape: [5, 3]}, weight: {shape: [4, 3]}, target: [3, -100, 0, 3, -100]}
    sweep: {reduction: [mean, sum, none]}
    generate: false
  worked_example:
    inputs: {x: [[2, 0], [1, 1], [0, 0]], weight: [[0, 1], [-32, 1]], target: [1, -100, 0]}
    attrs: {reduction: none}
    expect: [64, 0, 0.6931471805599453]
  target_out_of_range:
    inputs: {x: {shape: [2, 4]}, weight: {shape: [3, 4]}, target: [0, 3]}
    raises: ValueError
  widths_differ:
    inputs: {x: {shape: [2, 4]}, weight: {shape: [3, 5]}, target: [0, 1]}
    raises: ValueError
