op: group_norm
summary: Bring each group of a sample's channels to mean 0 and variance 1, then scale and shift each channel.
inputs:
  x: {shape: [n, num_groups * c, ...]}
  weight: {shape: [num_groups * c]}
  bias: {shape: [num_groups * c]}
attrs: {num_groups: 1, eps: 1e-5}
reference: |
  if x.shape[1] % num_groups:
      raise ValueError("the groups do not divide the channels")
  groups = x.reshape(len(x), num_groups, np.prod(x.shape[1:]) // num_groups)
  centred = groups - groups.mean(-1, keepdims=True)
  normal = (centred / np.sqrt((centred * centred).mean(-1, keepdims=True) + eps)).reshape(x.shape)
  channels = (-1, *[1] * (x.ndim - 2))
  return normal * weight.reshape(channels) + bias.reshape(channels)
undefined:
  where: np.isinf(weight).reshape(-1, *[1] * (x.ndim - 2))
  reason: Kernels fold the mean into the bias, which with an infinite weight gives inf - inf.
grad: [x, weight, bias]
exact_nans: true
cases:
  images:
    sizes: {n: 2, c: 2, ...: [2, 5]}
    attrs: {num_groups: 3}
  one_group:
    sizes: {n: 2, c: 3, ...: [5]}
  large_eps:
    sizes: {n: 3, c: 3, ...: [4]}
    attrs: {num_groups: 2, eps: 0.5}
  a_group_for_each_channel:
    sizes: {n: 2, c: 1, ...: [3, 5]}
    attrs: {num_groups: 4}
  no_spatial_axes:
    sizes: {n: 3, c: 4, ...: []}
    attrs: {num_groups: 2}
  variance_near_eps:
    inputs: {x: {shape: [2, 3, 4], normal: [0, 0.003]}}
    sizes: {c: 3}
    generate: false
  worked_example:
    inputs: {x: [[1, 3, 7, 5]], weight: [2, 2, 4, 4], bias: [0, 0, 0, 1]}
    attrs: {num_groups: 2, eps: 3.0}
    expect: [[-1, 1, 2, -1]]
  groups_do_not_divide_channels:
    inputs: {x: {shape: [2, 3, 4]}, weight: {shape: [3]}, bias: {shape: [3]}}
    attrs: {num_groups: 2}
    raises: ValueError
