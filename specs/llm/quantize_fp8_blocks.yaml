op: quantize_fp8_blocks
summary: >-
  x / scale in float8_e4m3fn, and each block's float32 scale, max(the largest |x|, eps) / 448. The last blocks may be
  smaller than block_rows by block_columns.
inputs:
  x: {shape: [rows, columns]}
attrs: {block_rows: 128, block_columns: 128, eps: 1e-10}
attr_ranges:
  block_rows: {values: [1, 2, 32, 128]}
  block_columns: {values: [4, 32, 128]}
reference: blocks.py:quantize
outputs: {quantized: {dtype: float8_e4m3fn}, scale: {dtype: float32}}
dtypes: [float16, bfloat16, float32]
cases:
  small_blocks:
    sizes: {rows: 5, columns: 9}
    attrs: {block_rows: 2, block_columns: 4}
  activations:
    sizes: {rows: 2, columns: 130}
    attrs: {block_rows: 1}
  weights:
    sizes: {rows: 130, columns: 3}
  worked_example:
    inputs: {x: [[896, -3, 0], [0.5, 35, 0], [7, 14, -28]]}
    attrs: {block_rows: 2, block_columns: 2, eps: 7.0}
    expect: {quantized: [[448, -1.5, 0], [0.25, 18, 0], [224, 448, -448]], scale: [[2, 0.015625], [0.03125, 0.0625]]}
  empty_block:
    sizes: {rows: 2, columns: 2}
    attrs: {block_rows: 0}
    raises: ValueError
