# What ONNX Runtime's CPU provider gets wrong, or defines otherwise. docs/bugs/onnxruntime.md has the smallest inputs.
failures:
  # NaN and infinity
  - cases: "onnxruntime/{max,min}/{float16,float32,float64}/output/{*nan*,*special-values}"
    kind: bug
    fails_with: nan
    versions: &recorded {onnxruntime: ">=1.32"}
    reason: ReduceMax and ReduceMin keep or drop a NaN according to its position.
  - cases: "onnxruntime/{max,min}/{float16,float32}/output/worked_example"
    kind: bug
    fails_with: nan
    intermittent: true
    versions: *recorded
    reason: The NaN in the middle of a row of three is dropped, or not, according to the vector width.
  - cases: "onnxruntime/{argmax,argmin}/{float16,float32,float64}/output/{*nan*,*special-values}"
    kind: bug
    fails_with: value
    versions: *recorded
    reason: ArgMax and ArgMin give the index of a NaN only if it comes first.
  - cases: "onnxruntime/max_pool2d/{float16,float32,float64}/output/{*nan*,*special-values,worked_example}"
    kind: bug
    fails_with: nan
    versions: *recorded
    reason: MaxPool drops NaN from most places in a window.
  - cases: "onnxruntime/max_pool2d/float32/output/{*masked*,*-inf*,*special-values}"
    kind: bug
    fails_with: inf
    versions: *recorded
    reason: MaxPool starts from the lowest finite number, which is then its result for a window of -inf.
  - cases: "onnxruntime/{log_softmax,cross_entropy}/float64/output/{*nan*,*special-values}"
    kind: bug
    fails_with: nan
    versions: *recorded
    reason: In float64, LogSoftmax takes 1e-20 for a sum that is NaN, so the rest of that row comes out finite.
  - cases: "onnxruntime/sign/{float16,bfloat16}/output/{*nan*,*special-values*,edge-values,every-value,worked_example}"
    kind: bug
    fails_with: nan
    versions: *recorded
    reason: The sign of NaN is 0 in the half types, though it is NaN in float32 and float64.
  - cases: "onnxruntime/clip/{float16,float32,float64}/output/{min_is_zero,max_is_zero,no_bounds}+{special,edge}-values"
    kind: convention
    fails_with: inf
    versions: *recorded
    reason: In ONNX a bound that is left out is the largest finite number, so an infinity is clipped to it.

  # Integers
  - cases: "onnxruntime/sum/int64/output/{*past-2e53*,*largest*,*lowest*,*special-values}"
    kind: bug
    fails_with: value
    versions: *recorded
    reason: ReduceSum adds in float64, so it rounds past 2^53. It also saturates, where the spec wraps.
  - cases:
      - "onnxruntime/prod/int64/output/{*past-2e*,*largest*,*lowest*,*special-values,*scale-300}"
      - "onnxruntime/prod/int64/output/*{-16,-31,-32,-33,-35,-63,-64,-65,-70,-12?,-131,-25?,-513,-102?,-1031,-409?,-65539}"
      - "onnxruntime/prod/int64/output/{*long-positive-*,*block-*,mixed_sign_axes*}"
    kind: bug
    fails_with: value
    versions: *recorded
    reason: ReduceProd multiplies in float64, so large or many factors round past 2^53. It also saturates, where the spec wraps.
  - cases: "onnxruntime/pow/{int32,int64}/output/{*special-values*,*scale-300,past-2e*,*largest,*lowest,all-scales}"
    kind: bug
    fails_with: value
    versions: *recorded
    reason: Pow works in float64, so it rounds past 2^53, and gives the lowest integer where the spec wraps.
  - cases: "onnxruntime/pow/int32/output/{x-scalar-2,x-scalar--2,x-scalar-3,long-axis*,size-axis*}"
    kind: convention
    fails_with: value
    versions: *recorded
    reason: These cases hold powers past 2^31, such as 10^10. Pow gives the lowest integer, where the spec wraps.

  # Formulas that lose precision
  - cases: "onnxruntime/{sigmoid,silu}/float32/output/{edge-values,every-value,scale-10,*scale-300,*-scales}"
    kind: bug
    fails_with: value
    max_error: 3e5
    versions: *recorded
    reason: &sigmoid Sigmoid is right only to about one ulp of 1, so its lower tail loses its digits and then is 0.
  - cases: "onnxruntime/{sigmoid,silu}/float64/output/{edge-values,every-value,scale-10,*scale-300,*-scales}"
    kind: bug
    fails_with: value
    max_error: 3e13
    versions: *recorded
    reason: *sigmoid
  - cases:
      - "onnxruntime/silu/float16/output/{every-value,scale-10,*-scales}"
      - "onnxruntime/{sigmoid,silu}/{float32,float64}/output/{size,long}-axis*"
    kind: bug
    fails_with: value
    max_error: 10
    intermittent: true
    versions: *recorded
    reason: *sigmoid
  - cases: "onnxruntime/{elu,selu}/float32/output/{*edge-values,*all-scales,every-value}"
    kind: bug
    fails_with: value
    max_error: 1e6
    versions: *recorded
    reason: &elu Elu and Selu take exp(x) - 1, which cancels just below 0.
  - cases: "onnxruntime/{elu,selu}/float32/output/{long-axis*,block-*,*-1031}"
    kind: bug
    fails_with: value
    max_error: 5e4
    versions: *recorded
    reason: *elu
  # Any draw may come near 0, so here it is the ceiling, a relative error of 0.1%, that keeps other bugs out.
  - cases: "onnxruntime/{elu,selu}/float32/output"
    kind: bug
    fails_with: value
    max_error: 500
    versions: *recorded
    reason: *elu
  # Likewise: the ceiling is a relative error of 1e-8.
  - cases: "onnxruntime/{sin,cos}/float64/output"
    kind: bug
    fails_with: value
    max_error: 1e7
    intermittent: true
    versions: *recorded
    reason: The vector code reduces its argument with an error of about 1e-16, which is many ulps near a zero of the function.
  - cases: "onnxruntime/group_norm/{float32,float64}/output/{*offset,offset-*,*large-positive*,*nearly-equal}"
    kind: bug
    fails_with: [value, nan]
    versions: *recorded
    reason: The variance is taken as E[x^2] - E[x]^2, which cancels where the mean is large, and can come out negative.

  # float32 constants in float64. They touch every case, so the ceilings, about float32's own precision, keep other bugs out.
  - cases: "onnxruntime/{batch_norm,group_norm,layer_norm,rms_norm}/float64/output"
    kind: convention
    fails_with: value
    max_error: 3e6
    versions: *recorded
    reason: An ONNX attribute is a float32, so eps is rounded to one.
  - cases: "onnxruntime/gelu_tanh/float64/output"
    kind: bug
    fails_with: value
    max_error: 1e7
    versions: *recorded
    reason: The formula's constants, 2 / pi and 0.044715, are rounded to float32.
  - cases: "onnxruntime/attention/float64/output"
    kind: bug
    fails_with: value
    max_error: 2e7
    versions: *recorded
    reason: Query and key are each multiplied by the square root of the scale, which is taken in float32.

  # Empty inputs
  - cases: "onnxruntime/{all,any}/bool/output/*empty*"
    kind: bug
    fails_with: exception
    versions: *recorded
    reason: ReduceMin and ReduceMax raise on an empty set of bools, though ONNX defines the result.
  - cases: "onnxruntime/{cross_entropy,group_norm}/{float16,float32,float64}/output/*empty-n"
    kind: bug
    fails_with: exception
    versions: *recorded
    reason: The operator is expanded into a Reshape with -1, which an empty batch breaks.
  - cases: "onnxruntime/mean/{float16,float32,float64}/output/*empty*"
    kind: convention
    fails_with: nan
    versions: *recorded
    reason: ONNX leaves the mean of nothing undefined, and the runtime gives 0.

  # Arguments that the specs refuse
  - cases: "onnxruntime/{avg_pool2d,max_pool2d}/*/error/window_larger_than_x"
    kind: bug
    fails_with: no_error
    versions: *recorded
    reason: A window of 3 on 2 rows gives one row, where ONNX's formula for the size gives none.
  - cases: "onnxruntime/cross_entropy/*/error/unknown_reduction"
    kind: bug
    fails_with: no_error
    versions: *recorded
    reason: An unknown reduction is taken for a sum.
  - cases: "onnxruntime/{all,any,logsumexp,max,mean,min,prod,sum,vector_norm}/*/error/bad_axis,axis=1_-1"
    kind: convention
    fails_with: no_error
    versions: *recorded
    reason: A reduction may name an axis twice.
  - cases: "onnxruntime/{max,min}/*/error/empty_slice"
    kind: convention
    fails_with: no_error
    versions: *recorded
    reason: ONNX defines the largest of nothing as the type's lowest value, and the smallest as its highest.
  - cases: ["onnxruntime/embedding/*/error/index_negative", "onnxruntime/cross_entropy/*/error/negative_target"]
    kind: convention
    fails_with: no_error
    versions: *recorded
    reason: A negative index counts from the end.
  - cases: "onnxruntime/one_hot/int64/error/{index_negative,index_too_large}"
    kind: convention
    fails_with: no_error
    versions: *recorded
    reason: In OneHot a negative index counts from the end, and one that is too large gives a row of zeros.
  - cases: "onnxruntime/broadcast_to/*/error/does_not_broadcast,shape=3_"
    kind: convention
    fails_with: no_error
    versions: *recorded
    reason: Expand broadcasts both ways, so the shape may have fewer axes than x.
  - cases: "onnxruntime/pad/*/error/{negative_width,too_wide[,]mode=wrap}"
    kind: convention
    fails_with: no_error
    versions: *recorded
    reason: In Pad a negative width crops, and wrapping may go round more than once.
  - cases: "onnxruntime/split/*/error/does_not_divide,sections=2"
    kind: convention
    fails_with: no_error
    versions: *recorded
    reason: Split makes the last part shorter where the parts cannot be equal.
