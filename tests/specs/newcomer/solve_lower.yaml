op: solve_lower
summary: Solve L x = b, where L has ones on its diagonal and the entries of a below it.
inputs:
  a: {shape: [n, n], domain: [-1, 1]}
  b: {shape: [n, k]}
reference: np.linalg.solve(np.tril(a, -1) + np.eye(len(a)), b)
grad: [a, b]
