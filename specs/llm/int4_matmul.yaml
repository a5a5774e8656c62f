op: int4_matmul
summary: >-
  x @ weight.T, where weight is (level - zero_point) * scale. Each byte of packed holds two levels from 0 to 15, the
  first in its low bits. Each row of weight is cut into equal groups, each with its own scale and zero point.
inputs:
  x: {shape: [m, 2 * groups * group_bytes]}
  packed: {shape: [n, groups * group_bytes], dtype: uint8}
  scale: {shape: [n, groups], domain: [0.0001, 100]}
  zero_point: {shape: [n, groups], dtype: uint8, domain: [0, 15]}
reference: |
  if not packed.shape[1] or packed.shape[1] % scale.shape[1]:
      raise ValueError("each group needs the same number of bytes, and at least one")
  levels = np.stack([packed & 15, packed >> 4], -1).reshape(*scale.shape, 2 * packed.shape[1] // scale.shape[1])
  weight = (levels.astype(np.int64) - zero_point[..., None]) * scale[..., None]
  return x @ weight.reshape(len(packed), 2 * packed.shape[1]).T
grad: [x]
cases:
  groups:
    inputs: {packed: {shape: [5, 6], integers: [0, 255]}, scale: {shape: [5, 3], uniform: [0.01, 0.2]}}
    sizes: {m: 3, n: 5, groups: 3, group_bytes: 2}
  one_row_and_groups_of_128:
    inputs: {packed: {shape: [3, 128], integers: [0, 255]}, scale: {shape: [3, 2], uniform: [0.01, 0.2]}}
    sizes: {m: 1, n: 3, groups: 2, group_bytes: 64}
  worked_example:
    inputs: {x: [[1, 2, 4, 8]], packed: [[241, 32]], scale: [[1, 0.5]], zero_point: [[8, 1]]}
    expect: [[9]]
  x_of_another_width:
    inputs: {x: {shape: [2, 6]}, packed: {shape: [3, 2]}, scale: {shape: [3, 1]}, zero_point: {shape: [3, 1]}}
    raises: ValueError
