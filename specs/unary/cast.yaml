op: cast
summary: Convert to out_dtype. Floats round to the nearest float and truncate to integers, and integers wrap.
inputs: [x]
attrs: {out_dtype: required}
reference: x
outputs: {out: {dtype: out_dtype}}
dtypes: [float16, bfloat16, float32, float64, int32, int64, bool]
tolerance: exact
grad: [x]
undefined:
  where: |
    if x.dtype.kind != "f" or "int" not in out_dtype:
        return False
    limits = np.iinfo(out_dtype)
    return ~((np.trunc(x) >= limits.min) & (x < limits.max + 1))
  reason: NaN, or a float outside the integer's range, gives the lowest integer on some devices and saturates on others.
cases:
  to:
    inputs: {x: {shape: [5, 7]}}
    sweep: {out_dtype: [float16, int32, bfloat16, float32, float64, int64, bool]}
  float32_to_float64:
    inputs: {x: {shape: [10, 10], uniform: [0, 1]}}
    attrs: {out_dtype: float64}
    dtypes: [float32]
    generate: false
  float16_to_float32:
    inputs: {x: {shape: [10, 10], uniform: [0, 1]}}
    attrs: {out_dtype: float32}
    dtypes: [float16]
    generate: false
  float32_to_float16:
    inputs: {x: {shape: [10, 10], uniform: [0, 1]}}
    attrs: {out_dtype: float16}
    dtypes: [float32]
    generate: false
  integers_truncate:
    inputs: {x: [1.75, -1.75, 0.5, -0.5, 2.5]}
    attrs: {out_dtype: int32}
    dtypes: [float16, bfloat16, float32, float64]
    expect: [1, -1, 0, 0, 2]
  all_but_zero_is_true:
    inputs: {x: [0, -0.0, 0.25, -2, 256, nan]}
    attrs: {out_dtype: bool}
    dtypes: [float16, bfloat16, float32, float64]
    expect: [false, false, true, true, true, true]
  float16_ties_go_to_even:
    inputs: {x: [2049, 2051, 2049.5, 65519, 65520]}
    attrs: {out_dtype: float16}
    dtypes: [float32, float64]
    expect: [2048, 2052, 2050, 65504, inf]
  bfloat16_ties_go_to_even:
    inputs: {x: [257, 259, 257.5, -257]}
    attrs: {out_dtype: bfloat16}
    dtypes: [float16, float32, float64]
    expect: [256, 260, 258, -256]
  integers_wrap:
    inputs: {x: [2147483648, 4294967297, -2147483649]}
    attrs: {out_dtype: int32}
    dtypes: [int64]
    expect: [-2147483648, 1, 2147483647]
