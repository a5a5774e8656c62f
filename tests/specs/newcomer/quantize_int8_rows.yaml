op: quantize_int8_rows
summary: Symmetric int8 quantisation, with one scale for each row.
inputs:
  x: {shape: [rows, d]}
outputs:
  quantized: {dtype: int8}
  scale: {dtype: float32}
reference: |
  scale = np.maximum(np.abs(x).max(axis=-1, keepdims=True), 1e-5) / 127
  return np.clip(np.round(x / scale), -127, 127).astype(np.int8), scale
