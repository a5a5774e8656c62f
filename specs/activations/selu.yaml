op: selu
summary: elu with alpha = 1.6732632423543772, times 1.0507009873554805.
inputs: [x]
reference: 1.0507009873554805 * np.where(x > 0, x, 1.6732632423543772 * np.expm1(x))
grad: [x]
exact_nans: true
cases:
  worked_example:
    inputs: {x: [1, 0, -inf]}
    expect: [1.0507009873554805, 0, -1.7580993408473766]
