op: rope
summary: >-
  Rotary position embedding. Each pair (a, b) of the last axis becomes (a cos - b sin, a sin + b cos). Pair i is
  elements (i, i + half), or (2i, 2i + 1) if interleaved.
inputs:
  x: {shape: [..., length, 2 * half]}
  cos: {shape: [length, half], domain: [-1, 1]}
  sin: {shape: [length, half], domain: [-1, 1]}
attrs: {interleaved: false}
reference: |
  half = cos.shape[1]
  if half == 0:
      raise ValueError("x has no pair")
  a, b = (x[..., 0::2], x[..., 1::2]) if interleaved else (x[..., :half], x[..., half:])
  return np.stack([a * cos - b * sin, a * sin + b * cos], axis=-1 if interleaved else -2).reshape(x.shape)
grad: [x]
exact_nans: true
cases:
  heads:
    sizes: {...: [2, 2], length: 5, half: 3}
    sweep: {interleaved: [false, true]}
  one_sequence:
    sizes: {...: [], length: 3, half: 4}
    sweep: {interleaved: [false, true]}
  quarter_turn:
    inputs: {x: [[1, 2, 3, 4]], cos: [[0, 1]], sin: [[1, 0]]}
    expect: [[-3, 2, 1, 4]]
  quarter_turn_interleaved:
    inputs: {x: [[1, 2, 3, 4]], cos: [[0, 1]], sin: [[1, 0]]}
    attrs: {interleaved: true}
    expect: [[-2, 1, 3, 4]]
  odd_width:
    inputs: {x: {shape: [3, 5]}, cos: {shape: [3, 2]}, sin: {shape: [3, 2]}}
    raises: ValueError
