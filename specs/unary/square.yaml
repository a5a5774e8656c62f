op: square
summary: x * x. Integers wrap.
inputs: [x]
reference: np.square(x)
dtypes: [float16, bfloat16, float32, float64, int32, int64]
tolerance: exact
grad: [x]
