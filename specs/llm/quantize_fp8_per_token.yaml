op: quantize_fp8_per_token
summary: x / scale in float8_e4m3fn, and each row's float32 scale, max(the largest |x|, eps) / 448.
inputs:
  x: {shape: [..., d]}
attrs: {eps: 1e-10}
reference: |
  scale = np.maximum(np.abs(x).max(-1, keepdims=True), eps) / 448
  return np.clip(x / scale, -448, 448), scale
outputs: {quantized: {dtype: float8_e4m3fn}, scale: {dtype: float32}}
dtypes: [float16, bfloat16, float32]
cases:
  rows:
    sizes: {...: [5], d: 9}
  batches_below_eps:
    inputs: {x: {shape: [2, 3, 4], normal: [0, 0.25]}}
    attrs: {eps: 0.5}
  worked_example:
    inputs: {x: [[896, -3, 0.5, 35], [0, 0, 0, 0]]}
    attrs: {eps: 7.0}
    expect: {quantized: [[448, -1.5, 0.25, 18], [0, 0, 0, 0]], scale: [[2], [0.015625]]}
  no_columns:
    inputs: {x: {shape: [2, 0]}}
    raises: ValueError
