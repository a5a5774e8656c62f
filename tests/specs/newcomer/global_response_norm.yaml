op: global_response_norm
summary: ConvNeXt V2's normalisation, with channels last.
inputs:
  x: {shape: [batch, tokens, channels]}
  gamma: {shape: [channels]}
  beta: {shape: [channels]}
attrs: {eps: 1e-6}
reference: |
  response = np.sqrt(np.sum(x * x, axis=1, keepdims=True))
  relative = response / (response.mean(axis=-1, keepdims=True) + eps)
  return gamma * (x * relative) + beta + x
grad: [x, gamma, beta]
