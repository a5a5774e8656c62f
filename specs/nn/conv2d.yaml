op: conv2d
summary: Cross-correlate zero-padded images with filters, in groups of channels, and add a bias.
inputs:
  x: {shape: [n, groups * c, h, w]}
  weight: {shape: [groups * filters, c, kh, kw]}
  bias: {shape: [groups * filters], optional: true}
attrs: {stride: 1, padding: 0, dilation: 1, groups: 1}
reference: windows.py:conv
undefined:
  where: windows.py:conv_undefined
  reason: A weight that is not finite gives NaN on padding that is multiplied, and nothing on padding that is skipped.
grad: [x, weight, bias]
exact_nans: true
cases:
  plain:
    sizes: {n: 2, c: 2, h: 4, w: 5, filters: 3, kh: 2, kw: 3}
  everything:
    sizes: {n: 1, c: 2, h: 6, w: 4, filters: 3, kh: 3, kw: 2}
    attrs: {stride: [2, 1], padding: [1, 2], dilation: [1, 2], groups: 2}
  padded_without_bias:
    inputs: {bias: null}
    sizes: {n: 1, c: 2, h: 4, w: 5, filters: 3, kh: 3, kw: 3}
    attrs: {padding: 1}
  stride_leaves_a_tail:
    sizes: {n: 1, c: 2, h: 5, w: 7, filters: 2, kh: 2, kw: 2}
    sweep: {stride: [2, [1, 3]]}
  dilated:
    sizes: {n: 1, c: 1, h: 6, w: 7, filters: 2, kh: 2, kw: 3}
    sweep: {dilation: [2, [3, 1]]}
  depthwise:
    sizes: {n: 2, c: 1, h: 4, w: 5, filters: 1, kh: 3, kw: 3}
    attrs: {groups: 3, padding: 1, stride: 2}
  pointwise:
    sizes: {n: 2, c: 3, h: 2, w: 4, filters: 5, kh: 1, kw: 1}
    sweep: {padding: [0, [2, 0]]}
  worked_example:
    inputs: {x: [[[[1, 2, 3], [4, 5, 6]]]], weight: [[[[1, 0], [0, 10]]]], bias: [0.5]}
    expect: [[[[51.5, 62.5]]]]
  filter_larger_than_x:
    sizes: {n: 1, c: 2, h: 2, w: 5, filters: 2, kh: 4, kw: 3}
    raises: ValueError
  channels_differ:
    inputs: {x: {shape: [1, 3, 4, 4]}, weight: {shape: [2, 2, 3, 3]}, bias: null}
    raises: ValueError
