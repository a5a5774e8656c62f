op: log
summary: The natural logarithm. NaN below 0.
inputs: [x]
reference: np.log(x)
# Near 1 the derived budget is absolute, and would pass a result that has lost its digits.
tolerance: {ulp: 4, statistics: true}
grad: [x]
exact_nans: true
cases:
  where_it_is_real:
    inputs: {x: {shape: [8, 33], uniform: [0, 10]}}
    generate: false
  worked_example:
    inputs: {x: [1, 0, -1, inf]}
    expect: [0, -inf, nan, inf]
