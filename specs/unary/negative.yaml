op: negative
summary: x with its sign flipped. The lowest integer stays as it is.
inputs: [x]
reference: np.negative(x)
dtypes: [float16, bfloat16, float32, float64, int32, int64]
tolerance: exact
grad: [x]
