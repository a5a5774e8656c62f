op: scaled_matmul_fp8
summary: >-
  (x @ weight.T) * x_scale * weight_scale + bias, for float8_e4m3fn matrices with a float32 scale for each of their
  rows. The result has the dtype of bias.
inputs:
  x: {shape: [m, k], dtype: float8_e4m3fn}
  weight: {shape: [n, k], dtype: float8_e4m3fn}
  x_scale: {shape: [m], dtype: float32, domain: [1e-6, 100]}
  weight_scale: {shape: [n], dtype: float32, domain: [1e-6, 100]}
  bias: {shape: [n]}
reference: (x @ weight.T) * x_scale[:, None] * weight_scale + bias
dtypes: [float16, bfloat16, float32]
cases:
  plain:
    inputs: {x_scale: {shape: [3], uniform: [0.5, 2]}, weight_scale: {shape: [5], uniform: [0.5, 2]}}
    sizes: {m: 3, n: 5, k: 7}
  whole_range:
    inputs:
      x: {shape: [4, 33], uniform: [-448, 448]}
      weight: {shape: [4, 33], uniform: [-448, 448]}
      x_scale: {shape: [4], uniform: [0.001, 0.01]}
      weight_scale: {shape: [4], uniform: [0.001, 0.01]}
    generate: false
  worked_example:
    inputs: {x: [[448, 2], [0.001953125, 0]], weight: [[448, -64]], x_scale: [0.00390625, 8], weight_scale: [2], bias: [1]}
    expect: [[1568], [15]]
  inner_sizes_differ:
    inputs: {x: {shape: [2, 3]}, weight: {shape: [2, 4]}, x_scale: [1, 1], weight_scale: [1, 1], bias: [0, 0]}
    raises: ValueError
