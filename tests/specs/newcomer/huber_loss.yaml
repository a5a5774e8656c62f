op: huber_loss
summary: The mean over all elements of a loss that is quadratic up to delta and linear beyond.
inputs:
  prediction: {shape: [n, d]}
  target: {shape: [n, d]}
attrs: {delta: 1.0}
attr_ranges:
  delta: [0.1, 10]
reference: |
  gap = np.abs(prediction - target)
  return np.mean(np.where(gap <= delta, 0.5 * gap**2, delta * (gap - 0.5 * delta)))
grad: [prediction, target]
