op: quantize_linear
summary: round(x / scale) + zero_point, saturated to int8, with one scale in all or one for each index along axis.
inputs:
  x: {shape: [..., channels]}
  scale: {shape: [channels], domain: [0.0001, 10000]}
  zero_point: {shape: [channels], dtype: int8}
attrs: {axis: -1}
reference: |
  if len(scale) not in (1, x.shape[axis]) or len(zero_point) != len(scale):
      raise ValueError("scale and zero_point need one element, or one for each index along axis")
  steps = np.rint(np.moveaxis(x, axis, -1) / scale)
  return np.moveaxis(np.clip(np.nan_to_num(steps) + zero_point, -128, 127), -1, axis).astype(np.int8)
tolerance: exact
undefined:
  where: np.isnan(x)
  reason: No integer stands for NaN.
conventions:
  The other side of a near tie, as x * (1 / scale) can give: |
    exact = np.nan_to_num(np.moveaxis(x, axis, -1) / scale).clip(-256, 256)
    from_tie = np.abs(exact - np.floor(exact) - 0.5)
    slack = 2 * np.finfo("float64" if dtype == "float64" else "float32").eps * np.abs(exact)
    other = np.floor(exact) + np.ceil(exact) - np.rint(exact)
    rounds = (from_tie > 0) | (np.frexp(scale)[0] != 0.5)  # a true tie over a power of two stays one
    steps = np.where(rounds & (from_tie <= slack), other, np.rint(exact))
    return np.moveaxis(np.clip(steps + zero_point, -128, 127), -1, axis).astype(np.int8)
  The quotient rounded to the dtype first, as ONNX defines it: |
    exact = np.nan_to_num(np.moveaxis(x, axis, -1) / scale).clip(-256, 256)
    steps = np.rint(exact.astype(dtype).astype(np.float64))
    return np.moveaxis(np.clip(steps + zero_point, -128, 127), -1, axis).astype(np.int8)
cases:
  last_axis:
    inputs:
      x: {shape: [5, 7], normal: [0, 3]}
      scale: {shape: [7], uniform: [0.01, 0.1]}
      zero_point: {shape: [7], integers: [-128, 127]}
  channels:
    inputs:
      x: {shape: [2, 5, 7], normal: [0, 3]}
      scale: {shape: [5], uniform: [0.01, 0.1]}
      zero_point: {shape: [5], integers: [-128, 127]}
    attrs: {axis: 1}
  per_tensor:
    inputs:
      x: {shape: [33], normal: [0, 3]}
      scale: {shape: [1], uniform: [0.01, 0.1]}
      zero_point: {shape: [1], integers: [-128, 127]}
  first_axis_of_a_square:
    inputs:
      x: {shape: [6, 6], normal: [0, 3]}
      scale: {shape: [6], uniform: [0.01, 0.1]}
      zero_point: {shape: [6], integers: [-128, 127]}
    attrs: {axis: 0}
  negative_axis:
    inputs:
      x: {shape: [3, 4, 5], normal: [0, 3]}
      scale: {shape: [3], uniform: [0.01, 0.1]}
      zero_point: {shape: [3], integers: [-128, 127]}
    attrs: {axis: -3}
  per_tensor_with_an_axis:
    inputs:
      x: {shape: [4, 5], normal: [0, 3]}
      scale: {shape: [1], uniform: [0.01, 0.1]}
      zero_point: {shape: [1], integers: [-128, 127]}
    attrs: {axis: 0}
  ties_go_to_even_before_the_shift:
    inputs: {x: [1, 3, 5, -1, -3], scale: [2], zero_point: [1]}
    expect: [1, 3, 3, 1, -1]
  saturates_after_the_shift:
    inputs: {x: [100, 120, -100, 1024, inf, -inf], scale: [0.5], zero_point: [-100]}
    expect: [100, 127, -128, 127, 127, -128]
  scale_of_the_wrong_length:
    inputs: {x: {shape: [2, 3]}, scale: {shape: [2]}, zero_point: {shape: [2]}}
    raises: ValueError
  axis_out_of_range:
    inputs: {x: {shape: [2, 3]}, scale: {shape: [3]}, zero_point: {shape: [3]}}
    attrs: {axis: 2}
    raises: ValueError
