op: fused_add_rms_norm
summary: The rms_norm of x + residual, and that sum, which is the next layer's residual.
inputs:
  x: {shape: [..., d]}
  residual: {shape: [..., d]}
  weight: {shape: [d]}
attrs: {eps: 1e-6}
reference: |
  total = x + residual
  return total / np.sqrt(np.mean(total * total, axis=-1, keepdims=True) + eps) * weight, total
outputs: [out, total]
grad: [x, residual, weight]
cases:
  rows:
    sizes: {...: [3], d: 7}
  batches:
    sizes: {...: [2, 3], d: 5}
    attrs: {eps: 0.5}
  mean_square_near_eps:
    inputs: {x: {shape: [3, 8], normal: [0, 0.001]}, residual: {shape: [3, 8], normal: [0, 0.001]}}
    generate: false
  worked_example:
    inputs: {x: [[3, 1], [2, 0]], residual: [[-2, -2], [-2, 0]], weight: [2, 4]}
    attrs: {eps: 3.0}
    expect: {out: [[1, -2], [0, 0]], total: [[1, -1], [0, 0]]}
  residual_of_another_shape:
    inputs: {x: {shape: [2, 4]}, residual: {shape: [3, 4]}, weight: {shape: [4]}}
    raises: ValueError
