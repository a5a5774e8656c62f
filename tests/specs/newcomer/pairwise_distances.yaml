op: pairwise_distances
summary: The Euclidean distance from each row of x to each row of y.
inputs:
  x: {shape: [n, d]}
  y: {shape: [m, d]}
reference: np.sqrt(np.sum((x[:, None, :] - y[None, :, :]) ** 2, axis=-1))
grad: [x, y]
