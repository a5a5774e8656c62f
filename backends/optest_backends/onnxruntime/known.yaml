format: 1
failures:
  # NaN and infinity
  - cases: "onnxruntime/{max,min}/{float16,float32,float64}/output"
    where: np.isnan(expected) & np.isin(got, x)
    kind: convention
    fails_with: nan
    device: cpu
    reason: ONNX does not say what becomes of NaN. ReduceMax and ReduceMin keep or drop one according to its position.
    link: https://onnx.ai/onnx/operators/onnx__ReduceMax.html
  - cases: "onnxruntime/{argmax,argmin}/{float16,float32,float64}/output"
    where: |
      largest, smallest = (np.argmax(np.fmax(each, -np.inf), axis, keepdims=keepdims) for each in (x, -x))
      return np.isnan(x).any(axis, keepdims=keepdims) & ((got == largest) | (got == smallest))
    kind: convention
    fails_with: value
    device: cpu
    reason: ONNX does not say what becomes of NaN. ArgMax and ArgMin give its index only if it comes first.
    link: https://onnx.ai/onnx/operators/onnx__ArgMax.html
  - cases: "onnxruntime/max_pool2d/{float16,float32,float64}/output"
    where: np.isnan(expected)
    kind: convention
    fails_with: nan
    device: cpu
    reason: ONNX does not say what becomes of NaN. MaxPool drops it from most places in a window.
    link: https://onnx.ai/onnx/operators/onnx__MaxPool.html
  - cases: "onnxruntime/max_pool2d/float32/output"
    where: (expected == -np.inf) & (got == -finfo.max)
    kind: bug
    fails_with: inf
    device: cpu
    reason: MaxPool starts from the lowest finite number, which is then its result for a window of -inf.
  - cases: "onnxruntime/{log_softmax,cross_entropy}/float64/output"
    where: np.isnan(expected)
    kind: bug
    fails_with: nan
    device: cpu
    reason: In float64, LogSoftmax takes 1e-20 for a sum that is NaN, so the rest of that row comes out finite.
  - cases: "onnxruntime/logsumexp/{float16,bfloat16,float32,float64}/output"
    where: (abs(expected) > 700) & np.isfinite(expected) & (np.isinf(got) | (expected < 0))
    kind: bug
    fails_with: [inf, value]
    reason: At opset 28 the runtime computes log(sum(exp(x))) in float64, unshifted, which overflows and underflows.
  - cases: "onnxruntime/sign/{float16,bfloat16}/output"
    where: np.isnan(x) & (got == 0)
    kind: convention
    fails_with: nan
    device: cpu
    reason: ONNX does not define the sign of NaN. It is 0 in the half types, and NaN in float32 and float64.
    link: https://onnx.ai/onnx/operators/onnx__Sign.html
  - cases: "onnxruntime/clip/{float16,float32,float64}/output"
    where: np.isinf(expected) & (got == np.sign(x) * finfo.max)
    kind: convention
    fails_with: inf
    reason: In ONNX a bound that is left out is the largest finite number, so an infinity is clipped to it.
    link: https://onnx.ai/onnx/operators/onnx__Clip.html

  # Integers
  - cases: "onnxruntime/sum/int64/output"
    where: |
      rounded = x.astype(float).sum(None if axis is None else tuple(np.ravel(axis)), keepdims=keepdims)
      size = abs(x.astype(float)).sum()
      return size >= 2**53 and abs(got - np.clip(rounded, -(2.0**63), 2.0**63)) < 1e-12 * size
    kind: bug
    fails_with: value
    device: cpu
    reason: ReduceSum adds in float64, so it rounds past 2^53. It also saturates, where the spec wraps.
  - cases: "onnxruntime/prod/int64/output"
    where: |
      rounded = x.astype(float).prod(None if axis is None else tuple(np.ravel(axis)), keepdims=keepdims)
      return ~(abs(rounded) < 2**53) & ~(abs(got / np.clip(rounded, -(2.0**63), 2.0**63) - 1) > 1e-12)
    kind: bug
    fails_with: value
    device: cpu
    reason: ReduceProd multiplies in float64, so it rounds past 2^53. It also saturates, where the spec wraps.
  - cases: "onnxruntime/pow/int64/output"
    where: |
      rounded = x.astype(float) ** y
      return np.where(abs(rounded) < 2.0**63, abs(got - rounded) <= 1e-15 * abs(rounded), got == -(2**63))
    kind: bug
    fails_with: value
    device: cpu
    reason: Pow works in float64, so it rounds past 2^53, and gives the lowest integer where the spec wraps.
  - cases: "onnxruntime/pow/int32/output"
    where: (abs(x.astype(float)) ** y >= 2**31) & (got == -(2**31))
    kind: convention
    fails_with: value
    device: cpu
    reason: A power past 2^31 gives the lowest integer, where the spec wraps.

  # Formulas that lose precision
  - cases: "onnxruntime/{sigmoid,silu}/{float16,float32,float64}/output"
    where: (x < -3) & (abs(got - expected) < abs(x) * (5e-16 if dtype == "float64" else 2e-7))
    kind: bug
    fails_with: value
    intermittent: true
    device: cpu
    reason: Sigmoid is right only to about one ulp of 1, so its lower tail loses its digits and then is 0.
  - cases: "onnxruntime/{elu,selu}/float32/output"
    where: (-0.1 < x) & (x < 0) & (abs(got - expected) < 4 * finfo.eps)
    kind: convention
    fails_with: value
    device: cpu
    reason: ONNX defines Elu and Selu by exp(x) - 1, which cancels just below 0.
    link: https://onnx.ai/onnx/operators/onnx__Elu.html
  - cases: "onnxruntime/{sin,cos}/float64/output"
    where: abs(got - expected) < 2 * finfo.eps * abs(x)
    kind: bug
    fails_with: value
    intermittent: true
    device: cpu
    reason: >-
      The vector code reduces its argument with an error of about an ulp of it, which is many ulps of a small
      result.
  - cases: "onnxruntime/group_norm/{float32,float64}/output"
    where: |
      groups = x.reshape(len(x), num_groups, -1)
      lost = finfo.eps * np.nanmax(groups.mean(-1) ** 2 / (groups.var(-1) + eps))
      return lost > 0.01 or lost > 100 * finfo.eps and abs(got - expected) < 10 * lost * np.maximum(1, abs(expected))
    kind: convention
    fails_with: [value, nan]
    reason: >-
      ONNX's function body takes the variance as E[x^2] - E[x]^2, which cancels where the mean is large, and can come
      out negative.
    link: https://onnx.ai/onnx/operators/onnx__GroupNormalization.html
  - cases: "onnxruntime/interpolate/*/output"
    where: |
      for axis, new in enumerate(size, 2):
          positions = np.arange(new, dtype=np.float32) / (np.float32(new) / np.float32(x.shape[axis]))
          x = x.take(positions.astype(np.int64), axis, mode="clip")
      return mode == "nearest" and (got == x) | np.isnan(got) & np.isnan(x)
    kind: convention
    fails_with: [value, nan, inf]
    intermittent: true
    device: cpu
    reason: Resize divides by a float32 out / in, so an output on the very edge of a pixel can take the pixel before.

  # float32 constants in float64. They touch most elements, so each entry covers only errors of float32's size.
  - cases: "onnxruntime/{batch_norm,group_norm,layer_norm,rms_norm}/float64/output"
    where: float(np.float32(eps)) != eps
    kind: convention
    fails_with: value
    max_error: 3e6
    reason: An ONNX attribute is a float32, so eps is rounded to one.
  - cases: "onnxruntime/gelu_tanh/float64/output"
    where: abs(got - expected) < 1e-8 * abs(x)
    kind: convention
    fails_with: value
    reason: ONNX's function body holds its constants, 2 / pi and 0.044715, in float32.
    link: https://onnx.ai/onnx/operators/onnx__Gelu.html
  - cases: "onnxruntime/attention/float64/output"
    where: |
      root = (query.shape[-1] ** -0.5 if scale is None else scale) ** 0.5
      return float(np.float32(root)) != root
    kind: convention
    fails_with: value
    max_error: 2e7
    reason: ONNX's function body multiplies query and key by the square root of the scale, which it takes in float32.
    link: https://onnx.ai/onnx/operators/onnx__Attention.html
  - cases: "onnxruntime/attention/float16/output"
    where: |
      scores = query @ np.repeat(key, query.shape[1] // key.shape[1], axis=1).mT
      scores = scores * (query.shape[-1] ** -0.5 if scale is None else scale)
      outweighs_mask = (causal or mask is not None) & (np.ptp(scores, -1, keepdims=True) > finfo.max)
      return (abs(scores) > finfo.max).any(-1, keepdims=True) | outweighs_mask
    kind: bug
    fails_with: [nan, value]
    device: cpu
    reason: The scores are held in float16, where one past 65,504 overflows, and a mask only takes 65,504 off.
  - cases: "onnxruntime/attention/{float16,float32}/output"
    where: mask is not None and mask.shape[-2] != query.shape[2]
    kind: bug
    fails_with: exception
    message: ComputeOutputShapeForAttention
    device: cpu
    reason: The kernel refuses a mask that is broadcast over the queries, though ONNX allows one.
  - cases: "onnxruntime/scatter_add/{float16,bfloat16}/output"
    kind: bug
    fails_with: exception
    raises: RuntimeException
    message: data type is not supported with ScatterElements
    device: cpu
    reason: The kernel loads for half types, and refuses them once there is something to add.
  - cases: "onnxruntime/attention/{float16,float32}/output"
    where: scale == 0 or query.size == 0
    kind: convention
    fails_with: exception
    message: must be greater than 0
    device: cpu
    reason: The kernel refuses a scale of 0, an empty batch and a sequence of no queries.

  # Empty inputs
  - cases: "onnxruntime/{all,any}/bool/output/*empty*"
    kind: bug
    fails_with: exception
    message: not defined for empty set with bool type
    device: cpu
    reason: ReduceMin and ReduceMax raise on an empty set of bools, though ONNX defines the result.
  - cases: "onnxruntime/{cross_entropy,group_norm}/{float16,float32,float64}/output/*empty-n"
    kind: bug
    fails_with: exception
    message: cannot be reshaped to the requested shape
    device: cpu
    reason: The operator is expanded into a Reshape with -1, which an empty batch breaks.
  - cases: "onnxruntime/mean/{float16,float32,float64}/output/*empty*"
    where: got == 0
    kind: convention
    fails_with: nan
    device: cpu
    reason: ONNX leaves the mean of nothing undefined, and the runtime gives 0.
    link: https://onnx.ai/onnx/operators/onnx__ReduceMean.html

  # Arguments that the specs refuse
  - cases: "onnxruntime/{avg_pool2d,max_pool2d}/*/error/window_larger_than_x"
    kind: bug
    fails_with: no_error
    device: cpu
    reason: A window of 3 on 2 rows gives one row, where ONNX's formula for the size gives none.
  - cases: "onnxruntime/cross_entropy/*/error/unknown_reduction"
    kind: bug
    fails_with: no_error
    device: cpu
    reason: An unknown reduction is taken for a sum.
  - cases: "onnxruntime/{all,any,logsumexp,max,mean,min,prod,sum,vector_norm}/*/error/bad_axis,axis=1_-1"
    kind: convention
    fails_with: no_error
    device: cpu
    reason: A reduction may name an axis twice.
  - cases: "onnxruntime/{max,min}/*/error/empty_slice"
    kind: convention
    fails_with: no_error
    reason: ONNX defines the largest of nothing as the type's lowest value, and the smallest as its highest.
    link: https://onnx.ai/onnx/operators/onnx__ReduceMax.html
  - cases: ["onnxruntime/embedding/*/error/index_negative", "onnxruntime/cross_entropy/*/error/negative_target"]
    kind: convention
    fails_with: no_error
    reason: A negative index counts from the end.
  - cases: "onnxruntime/one_hot/int64/error/{index_negative,index_too_large}"
    kind: convention
    fails_with: no_error
    reason: In OneHot a negative index counts from the end, and one that is too large gives a row of zeros.
    link: https://onnx.ai/onnx/operators/onnx__OneHot.html
  - cases: "onnxruntime/broadcast_to/*/error/does_not_broadcast,shape=3_"
    kind: convention
    fails_with: no_error
    reason: Expand broadcasts both ways, so the shape may have fewer axes than x.
  - cases: "onnxruntime/pad/*/error/{negative_width,too_wide[,]mode=wrap}"
    kind: convention
    fails_with: no_error
    reason: In Pad a negative width crops, and wrapping may go round more than once.
  - cases: "onnxruntime/split/*/error/does_not_divide,sections=2"
    kind: convention
    fails_with: no_error
    reason: Split makes the last part shorter where the parts cannot be equal.
