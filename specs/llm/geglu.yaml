op: geglu
summary: gelu_tanh(x) * y, the gate of Gemma's and T5's feed-forward layers.
inputs:
  x: {shape: [..., d]}
  y: {shape: [..., d]}
reference: 0.5 * x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) * y
grad: [x, y]
cases:
  rows:
    sizes: {...: [3], d: 7}
  worked_example:
    inputs: {x: [0, 1, 16], y: [5, 2, -0.5]}
    expect: [0, 1.6823839812165536, -8]
  shapes_differ:
    inputs: {x: {shape: [2, 3]}, y: {shape: [2, 4]}}
    raises: ValueError
