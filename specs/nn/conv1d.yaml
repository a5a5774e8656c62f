op: conv1d
summary: Cross-correlate zero-padded signals with filters, in groups of channels, and add a bias.
inputs:
  x: {shape: [n, groups * c, length]}
  weight: {shape: [groups * filters, c, k]}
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
    sizes: {n: 2, c: 3, length: 7, filters: 4, k: 2}
  everything:
    sizes: {n: 2, c: 2, length: 10, filters: 3, k: 3}
    attrs: {stride: 2, padding: 3, dilation: 2, groups: 2}
  padded_without_bias:
    inputs: {bias: null}
    sizes: {n: 1, c: 2, length: 6, filters: 3, k: 5}
    attrs: {padding: 2}
  stride_leaves_a_tail:
    sizes: {n: 2, c: 2, length: 10, filters: 3, k: 2}
    attrs: {stride: [3]}
  dilated:
    sizes: {n: 1, c: 2, length: 9, filters: 3, k: 3}
    attrs: {dilation: 3}
  depthwise:
    sizes: {n: 2, c: 1, length: 8, filters: 1, k: 4}
    attrs: {groups: 3, padding: [3]}
  padding_past_the_filter:
    sizes: {n: 2, c: 3, length: 4, filters: 2, k: 1}
    attrs: {padding: 2}
  long_filter:
    sizes: {n: 1, c: 1, length: 40, filters: 2, k: 33}
  worked_example:
    inputs: {x: [[[1, 2, 3]]], weight: [[[10, 1]]], bias: [0.5]}
    attrs: {padding: 1}
    expect: [[[1.5, 12.5, 23.5, 30.5]]]
  filter_longer_than_x:
    sizes: {n: 1, c: 2, length: 3, filters: 2, k: 5}
    raises: ValueError
  channels_differ:
    inputs: {x: {shape: [1, 3, 5]}, weight: {shape: [2, 2, 3]}, bias: null}
    raises: ValueError
