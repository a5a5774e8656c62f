op: interpolate
summary: >-
  Resize images to size. Output pixel i is input pixel floor(i * in / out) for nearest. For bilinear it lies at
  (i + 1/2) * in / out - 1/2, or with align_corners at i * (in - 1) / (out - 1). There is no antialiasing.
inputs:
  x: {shape: [n, c, h, w]}
attrs: {size: required, mode: nearest, align_corners: false}
reference: interpolate.py:interpolate
floor:
  scale: |
    single = {"float16": 2.0**-13, "bfloat16": 2.0**-16}.get(dtype, 1)  # Half types find positions in float32.
    largest = np.abs(x).max((2, 3), keepdims=True, where=np.isfinite(x), initial=0)
    # They may round the fraction before they take it from 1, which shows only in a weight near 0.
    new = [np.arange(count) for count in size]
    places = [
        i * (old - 1) / max(len(i) - 1, 1) if align_corners else (i + 0.5) * old / len(i) - 0.5
        for i, old in zip(new, x.shape[2:])
    ]
    near_one = ((places[0] % 1 > 0.9)[:, None] | (places[1] % 1 > 0.9)) & (single < 1)
    return (mode == "bilinear") * (single * sum(x.shape[2:]) + near_one / 2) * largest
  reason: A weight is the fraction of a rounded position, so its error grows with the image.
undefined:
  where: interpolate.py:undefined
  reason: Kernels blend infinities by different formulas, and differ in which pixels they multiply by a weight of 0.
conventions:
  The pixel before, on its very edge, as a float32 in / out can give: interpolate.py:by_a_rounded_scale
grad: [x]
grad_floor:
  scale: |
    single = {"float16": 2.0**-13, "bfloat16": 2.0**-16}.get(dtype, 1)
    return (mode == "bilinear") * single * sum(x.shape[2:])
  reason: The derivatives are the same weights.
exact_nans: true
cases:
  bilinear:
    sizes: {n: 2, c: 2, h: 3, w: 5}
    attrs: {size: [7, 4], mode: bilinear}
    sweep: {align_corners: [false, true]}
  nearest:
    sizes: {n: 2, c: 2, h: 3, w: 5}
    sweep: {size: [[7, 4], [6, 10], [2, 13]]}
  bilinear_sizes:
    sizes: {n: 1, c: 2, h: 4, w: 6}
    attrs: {mode: bilinear}
    sweep: {size: [[8, 12], [1, 3], [4, 6]], align_corners: [false, true]}
  many_copies:
    sizes: {n: 1, c: 2, h: 1, w: 2}
    attrs: {size: [35, 131]}
    sweep: {mode: [nearest, bilinear]}
    generate: false
  outputs_on_the_edges_of_pixels:
    sizes: {n: 1, c: 1, h: 14, w: 26}
    sweep: {size: [[46, 22], [82, 94]]}
    checks: [output]  # The convention moves the gradient too, and only outputs can have conventions.
    generate: false
  worked_example:
    inputs: {x: [[[[0, 8]]]]}
    attrs: {size: [1, 4], mode: bilinear}
    expect: [[[[0, 2, 6, 8]]]]
  unknown_mode:
    sizes: {n: 1, c: 1, h: 2, w: 2}
    attrs: {size: [3, 3], mode: smooth}
    raises: ValueError
  empty_size:
    sizes: {n: 1, c: 1, h: 2, w: 2}
    attrs: {size: [0, 3]}
    raises: ValueError
