op: avg_pool2d
summary: >-
  The mean of each window. The stride defaults to the window's size. Padding counts as zeros if count_include_pad;
  the part of a window that hangs over the padding, in ceil mode, never counts.
inputs:
  x: {shape: [n, c, h, w]}
attrs: {kernel_size: required, stride: null, padding: 0, ceil_mode: false, count_include_pad: true}
reference: windows.py:avg_pool2d
grad: [x]
exact_nans: true
cases:
  tiles:
    sizes: {n: 2, c: 3, h: 4, w: 5}
    attrs: {kernel_size: 2}
  padded:
    sizes: {n: 1, c: 2, h: 6, w: 5}
    attrs: {kernel_size: 3, stride: 2, padding: 1}
    sweep: {ceil_mode: [true, false], count_include_pad: [true, false]}
  oblong:
    sizes: {n: 2, c: 1, h: 5, w: 7}
    attrs: {kernel_size: [2, 3], stride: [1, 3], padding: [1, 0]}
    sweep: {ceil_mode: [false, true]}
  no_window_starts_in_the_padding:
    sizes: {n: 1, c: 2, h: 3, w: 5}
    attrs: {kernel_size: 2, padding: 1, ceil_mode: true}
  whole_image:
    sizes: {n: 1, c: 1, h: 9, w: 13}
    attrs: {kernel_size: [9, 13]}
  worked_example:
    inputs: {x: [[[[2, 4, 6, 8, 10]]]]}
    attrs: {kernel_size: [1, 2], ceil_mode: true}
    expect: [[[[3, 7, 10]]]]
  window_larger_than_x:
    sizes: {n: 1, c: 1, h: 2, w: 5}
    attrs: {kernel_size: 3}
    raises: ValueError
  padding_over_half_the_window:
    sizes: {n: 1, c: 1, h: 4, w: 4}
    attrs: {kernel_size: 2, padding: 2}
    raises: ValueError
