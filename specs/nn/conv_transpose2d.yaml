op: conv_transpose2d
summary: The transpose of conv2d. Each element of x adds a scaled copy of the filters to the output.
inputs:
  x: {shape: [n, groups * c, h, w]}
  weight: {shape: [groups * c, filters, kh, kw]}
  bias: {shape: [groups * filters], optional: true}
attrs: {stride: 1, padding: 0, output_padding: 0, dilation: 1, groups: 1}
reference: windows.py:conv_transpose2d
undefined:
  where: windows.py:conv_transpose2d_undefined
  reason: A weight that is not finite gives NaN in kernels that spread x out with zeros, and nothing in the others.
grad: [x, weight, bias]
exact_nans: true
cases:
  upsample:
    sizes: {n: 2, c: 2, h: 3, w: 4, filters: 3, kh: 3, kw: 2}
    attrs: {stride: 2}
  everything:
    sizes: {n: 1, c: 2, h: 3, w: 4, filters: 3, kh: 3, kw: 2}
    attrs: {stride: [2, 3], padding: [1, 0], output_padding: [1, 2], dilation: [1, 2], groups: 2}
  plain_without_bias:
    inputs: {bias: null}
    sizes: {n: 1, c: 3, h: 2, w: 4, filters: 2, kh: 2, kw: 3}
  padded:
    sizes: {n: 1, c: 2, h: 3, w: 4, filters: 2, kh: 3, kw: 3}
    attrs: {stride: 2, padding: 1}
    sweep: {output_padding: [0, 1]}
  dilated:
    sizes: {n: 1, c: 2, h: 3, w: 4, filters: 1, kh: 2, kw: 3}
    attrs: {dilation: [3, 2], padding: [0, 2]}
  depthwise:
    sizes: {n: 2, c: 1, h: 2, w: 3, filters: 1, kh: 4, kw: 4}
    attrs: {groups: 3, stride: 2, padding: 1}
  worked_example:
    inputs: {x: [[[[1, 2]]]], weight: [[[[1, 10, 100]]]], bias: null}
    attrs: {stride: 2, output_padding: [0, 1]}
    expect: [[[[1, 10, 102, 20, 200, 0]]]]
  output_padding_reaches_stride:
    sizes: {n: 1, c: 1, h: 2, w: 2, filters: 1, kh: 2, kw: 2}
    attrs: {stride: 2, output_padding: 2}
    raises: ValueError
  channels_differ:
    inputs: {x: {shape: [1, 3, 4, 4]}, weight: {shape: [2, 2, 3, 3]}, bias: null}
    raises: ValueError
