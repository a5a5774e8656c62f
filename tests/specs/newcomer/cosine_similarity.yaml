op: cosine_similarity
summary: The cosine of the angle between matching rows.
inputs:
  a: {shape: [n, d]}
  b: {shape: [n, d]}
attrs: {eps: 1e-8}
reference: |
  norm_a = np.maximum(np.linalg.norm(a, axis=-1), eps)
  norm_b = np.maximum(np.linalg.norm(b, axis=-1), eps)
  return np.sum(a * b, axis=-1) / (norm_a * norm_b)
grad: [a, b]
