op: layer_norm
summary: Bring the last axis to mean 0 and (biased) variance 1, then scale and shift it.
inputs:
  x: {shape: [..., d]}
  weight: {shape: [d]}
  bias: {shape: [d]}
attrs: {eps: 1e-5}
reference: |
  centred = x - x.mean(-1, keepdims=True)
  return centred / np.sqrt((centred * centred).mean(-1, keepdims=True) + eps) * weight + bias
grad: [x, weight, bias]
exact_nans: true
cases:
  rows:
    sizes: {...: [3], d: 7}
  batches:
    sizes: {...: [2, 3], d: 5}
    attrs: {eps: 0.5}
  vector:
    sizes: {...: [], d: 6}
  variance_near_eps:
    inputs: {x: {shape: [3, 8], normal: [0, 0.003]}}
    sweep: {eps: [1e-5, 1e-12, 0.0]}
    generate: false
  worked_example:
    inputs: {x: [[1, 3], [5, 5]], weight: [2, 4], bias: [0, 1]}
    attrs: {eps: 3.0}
    expect: [[-1, 3], [0, 1]]
  weight_of_another_length:
    inputs: {x: {shape: [2, 4]}, weight: {shape: [3]}, bias: {shape: [4]}}
    raises: ValueError
