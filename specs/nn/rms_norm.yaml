op: rms_norm
summary: Divide the last axis by its root mean square, then scale it.
inputs:
  x: {shape: [..., d]}
  weight: {shape: [d]}
attrs: {eps: 1e-6}
reference: x / np.sqrt(np.mean(x * x, axis=-1, keepdims=True) + eps) * weight
grad: [x, weight]
exact_nans: true
cases:
  rows:
    sizes: {...: [3], d: 7}
  batches:
    sizes: {...: [2, 3], d: 5}
    attrs: {eps: 0.5}
  vector:
    sizes: {...: [], d: 6}
  mean_square_near_eps:
    inputs: {x: {shape: [3, 8], normal: [0, 0.001]}}
    sweep: {eps: [1e-6, 1e-12]}
    generate: false
  worked_example:
    inputs: {x: [[1, -1], [0, 0]], weight: [2, 4]}
    attrs: {eps: 3.0}
    expect: [[1, -2], [0, 0]]
  weight_of_another_length:
    inputs: {x: {shape: [2, 4]}, weight: {shape: [3]}}
    raises: ValueError
