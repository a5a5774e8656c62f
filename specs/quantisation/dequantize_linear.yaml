op: dequantize_linear
summary: (x - zero_point) * scale, with one scale in all or one for each index along axis.
inputs:
  x: {shape: [..., channels], dtype: int8}
  scale: {shape: [channels], domain: [0.0001, 10000]}
  zero_point: {shape: [channels], dtype: int8}
attrs: {axis: -1}
reference: |
  if len(scale) not in (1, x.shape[axis]) or len(zero_point) != len(scale):
      raise ValueError("scale and zero_point need one element, or one for each index along axis")
  return np.moveaxis((np.moveaxis(x, axis, -1).astype(np.int16) - zero_point) * scale, -1, axis)
grad: [scale]
exact_nans: true
cases:
  last_axis:
    inputs:
      x: {shape: [5, 7], integers: [-128, 127]}
      scale: {shape: [7], uniform: [0.01, 0.1]}
      zero_point: {shape: [7], integers: [-128, 127]}
  channels:
    inputs:
      x: {shape: [2, 5, 7], integers: [-128, 127]}
      scale: {shape: [5], uniform: [0.01, 0.1]}
      zero_point: {shape: [5], integers: [-128, 127]}
    attrs: {axis: 1}
  per_tensor:
    inputs:
      x: {shape: [33], integers: [-128, 127]}
      scale: {shape: [1], uniform: [0.01, 0.1]}
      zero_point: {shape: [1], integers: [-128, 127]}
  first_axis_of_a_square:
    inputs:
      x: {shape: [6, 6], integers: [-128, 127]}
      scale: {shape: [6], uniform: [0.01, 0.1]}
      zero_point: {shape: [6], integers: [-128, 127]}
    attrs: {axis: 0}
  negative_axis:
    inputs:
      x: {shape: [3, 4, 5], integers: [-128, 127]}
      scale: {shape: [3], uniform: [0.01, 0.1]}
      zero_point: {shape: [3], integers: [-128, 127]}
    attrs: {axis: -3}
  per_tensor_with_an_axis:
    inputs:
      x: {shape: [4, 5], integers: [-128, 127]}
      scale: {shape: [1], uniform: [0.01, 0.1]}
      zero_point: {shape: [1], integers: [-128, 127]}
    attrs: {axis: 0}
  difference_leaves_int8:
    inputs: {x: [-128, 0, 127], scale: [0.5], zero_point: [-128]}
    expect: [0, 64, 127.5]
  scale_of_the_wrong_length:
    inputs: {x: {shape: [2, 3]}, scale: {shape: [2]}, zero_point: {shape: [2]}}
    raises: ValueError
  axis_out_of_range:
    inputs: {x: {shape: [2, 3]}, scale: {shape: [3]}, zero_point: {shape: [3]}}
    attrs: {axis: 2}
    raises: ValueError
