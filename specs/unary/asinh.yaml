op: asinh
summary: The inverse hyperbolic sine.
inputs: [x]
reference: np.arcsinh(x)
grad: [x]
exact_nans: true
