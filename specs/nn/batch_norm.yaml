op: batch_norm
summary: >-
  Normalise each channel by the running statistics, or in training by the batch's mean and biased variance,
  then scale and shift it. Nothing is updated.
inputs:
  x: {shape: [n, c, ...]}
  weight: {shape: [c]}
  bias: {shape: [c]}
  running_mean: {shape: [c]}
  running_var: {shape: [c], domain: [0, 1e4]}
attrs: {training: false, eps: 1e-5}
reference: |
  if 0 in x.shape[1:] or (training and x.size < 2 * len(weight)):
      raise ValueError("a channel has too few values")
  channels, others = (-1, *[1] * (x.ndim - 2)), (0, *range(2, x.ndim))
  if training:
      centred = x - x.mean(others, keepdims=True)
      variance = (centred * centred).mean(others, keepdims=True)
  else:
      centred, variance = x - running_mean.reshape(channels), running_var.reshape(channels)
  return centred / np.sqrt(variance + eps) * weight.reshape(channels) + bias.reshape(channels)
undefined:
  where: np.isinf(weight).reshape(-1, *[1] * (x.ndim - 2))
  reason: Kernels fold the mean into the bias, which with an infinite weight gives inf - inf.
grad: [x, weight, bias]
exact_nans: true
cases:
  images:
    sizes: {n: 2, c: 3, ...: [2, 5]}
    sweep: {training: [true, false]}
  features:
    sizes: {n: 5, c: 3, ...: []}
    sweep: {training: [true, false]}
  large_eps:
    sizes: {n: 3, c: 2, ...: [4]}
    attrs: {eps: 0.5}
    sweep: {training: [true, false]}
  variance_near_eps:
    inputs: {x: {shape: [4, 3], normal: [0, 0.003]}, running_var: [0, 1e-4, 1]}
    sweep: {training: [true, false]}
    generate: false
  worked_example:
    inputs: {x: [[1], [3]], weight: [4], bias: [1], running_mean: [9], running_var: [9]}
    attrs: {training: true, eps: 3.0}
    expect: [[-1], [3]]
  weight_of_another_length:
    inputs:
      x: {shape: [4, 3]}
      weight: {shape: [2]}
      bias: {shape: [3]}
      running_mean: {shape: [3]}
      running_var: {shape: [3]}
    raises: ValueError
