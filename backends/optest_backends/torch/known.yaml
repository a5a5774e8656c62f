format: 1
failures:
  # Special values and the ends of the range
  - cases:
      - "torch/{remainder,fmod}/{bfloat16,float32,float64}/output/{*special-values*,*edge-values,all-scales,?-scalar-*}"
      - "torch_compile/fmod/float32/output/special-values"
    kind: bug
    fails_with: nan
    intermittent: true
    versions: &tested {torch: "<2.14"}
    reason: The vectorised fmod gives NaN where x / y overflows. The scalar loop is right.
  - cases:
      - "torch/{sinh,cosh}/{bfloat16,float32,float64}/output/{*edge-values,all-scales,every-value,mixed-scales,scale-*}"
      - "torch_compile/{sinh,cosh}/float32/{output,grad}/{*edge-values,finite_though_exp_overflows}"
    kind: bug
    fails_with: inf
    intermittent: true
    versions: *tested
    reason: The vectorised sinh and cosh overflow where exp(|x|) does, though half of it is finite.
  - cases: "torch/gelu/float32/output/{*special-values*,*edge-values,all-scales,every-value,largest}"
    kind: bug
    fails_with: [nan, inf]
    intermittent: true
    versions: *tested
    reason: On a CPU with AVX-512, gelu(inf) is NaN and gelu(3e38) is inf.
  - cases: "torch{,_compile}/hardswish/{bfloat16,float32,float64}/output/{*edge-values,all-scales,every-value,largest}"
    kind: bug
    fails_with: inf
    versions: *tested
    reason: x is multiplied by 6 before it is divided by 6, which overflows past a sixth of the largest float.
  - cases: "torch/lgamma/float32/output/{every-value,all-scales}"
    kind: bug
    fails_with: inf
    intermittent: true
    versions: *tested
    reason: lgamma is inf near 4.05e36, where the result is within 2% of the largest float32.
  - cases: "torch/erf/{float16,bfloat16}/output/{every-value,*edge-values,all-scales}"
    kind: bug
    fails_with: value
    max_error: 30
    intermittent: true
    versions: *tested
    reason: In half types erf has an absolute error of about 3e-7 near 0, so erf(1e-10) is 0.
  - cases:
      - "torch{,_compile}/attention/*/output/*nan*"
      - "torch{,_compile}/attention/*/output/*special-values*"
    kind: bug
    fails_with: nan
    intermittent: true
    versions: *tested
    reason: A row whose scores are all NaN gives zeros, if it has fewer keys than a vector holds.
  - cases: "torch{,_compile}/searchsorted/*float*/output/{*nan*,*special-values*,worked_example_*}"
    kind: bug
    fails_with: value
    versions: *tested
    reason: The search takes a NaN in the sorted array for smaller than every value, though sort puts NaN last.
  - cases:
      - "torch{,_compile}/quantile/*/output/{*masked*,*-inf,*-inf-*,*infs,infinities*}"
      - "torch{,_compile}/median/*/output/{*masked*,*-inf,*-inf-*,*infs,worked_example}"
    kind: bug
    fails_with: nan
    versions: *tested
    reason: quantile interpolates through the difference of two neighbours, so an infinite one can give NaN.

  # Gradients
  - cases: "torch{,_compile}/hypot/*/grad/{worked_example,landmarks,ties,zeros}"
    kind: bug
    fails_with: nan
    versions: *tested
    reason: The gradient at (0, 0) is 0 / 0, though vector_norm's is 0 there.
  - cases: "torch/hardsigmoid/float64/grad/*"
    kind: bug
    fails_with: value
    max_error: 70
    versions: *tested
    reason: The slope is float32's 1 / 6 in float64 too, so every gradient is off by 3e-8 of itself.
  - cases: "torch/layer_norm/float32/grad/large-offset*-d-1"
    kind: bug
    fails_with: value
    intermittent: true
    versions: *tested
    reason: The weight's gradient scales x and the mean before it subtracts them, which cancels where the mean is large.
  - cases: "torch{,_compile}/logcumsumexp/*/grad/{*scale-300,large-positive,large-offset*,cotangent-tiny}"
    kind: bug
    fails_with: value
    intermittent: true
    versions: *tested
    reason: The backward adds log|dout| to -result, and the larger of the two absorbs the other.
  - cases: "torch/layer_norm/{float16,bfloat16}/grad/long-positive-batch*"
    kind: bug
    fails_with: value
    intermittent: true
    versions: *tested
    reason: The bias's gradient is summed over rows in half precision, so in float16 it stops at 4,096.
  - cases: "torch/sequence_pool/*/grad/*mode=max*"
    kind: bug
    fails_with: subgradient
    intermittent: true
    versions: *tested
    reason: segment_reduce shares only a positive cotangent among tied maxima. Each gets the whole of a negative one.
  - cases: "torch/pow/bfloat16/grad/*scale-300"
    kind: bug
    fails_with: value
    intermittent: true
    versions: *tested
    reason: The backward rounds y - 1 to bfloat16, which past 256 makes it even and flips the sign for a negative x.

  # Sums that are kept in half precision
  - cases:
      - "torch/{log_softmax,logsumexp}/float16/output/zeros-*-65539"
      - "torch/cross_entropy/float16/output/zeros-*-65539"
    kind: bug
    fails_with: inf
    versions: *tested
    reason: The sum of exponentials is rounded to float16 before its logarithm, and overflows from 65,520 terms.
  - cases: "torch/cross_entropy/float16/output/smoothed*+{large*,long-*,*-4099,*-65539}"
    kind: bug
    fails_with: inf
    versions: *tested
    reason: Label smoothing sums the log-probabilities into float16 before it divides by the number of classes.
  - cases: "torch/{embedding,take}/{float16,bfloat16}/grad/*long-*"
    kind: bug
    fails_with: value
    max_error: 100
    intermittent: true
    versions: *tested
    reason: The gradients of a repeated index are added up in the half type.
  - cases: "torch/attention/{float16,bfloat16}/grad/long-*sharing*"
    kind: bug
    fails_with: value
    max_error: 100
    intermittent: true
    versions: *tested
    reason: The gradients of the heads that share a key head are added up in the half type.
  - cases: "torch/conv_transpose2d/{float16,bfloat16}/grad/long-*n-4099"
    kind: bug
    fails_with: value
    max_error: 10
    intermittent: true
    versions: *tested
    reason: The weight's gradient is added up over the batch in the half type.
  - cases: "torch/sequence_pool/{float16,bfloat16}/output/*sequence_length{,-1031,-409?,-65539}"
    kind: bug
    fails_with: [value, inf]
    versions: *tested
    reason: segment_reduce adds up in the half type, so 1,000 bfloat16 ones come to 256.

  # Intermediates that leave float16's range, where the result does not
  - cases: "torch/{conv_transpose2d,vecdot}/float16/output/{*large*,*lowest*,*special-values*,*scale-300}"
    kind: bug
    fails_with: [nan, inf]
    intermittent: true
    versions: *tested
    reason: Products are rounded to float16 before they are summed, so terms that would cancel overflow.
  - cases: "torch/mse_loss/float16/output/{*mixed-scales,*scale-300,*late-peak*}"
    kind: bug
    fails_with: inf
    intermittent: true
    versions: *tested
    reason: Each square is rounded to float16 before the mean, so one difference of 256 gives inf.
  - cases: "torch/{asinh,acosh}/float16/grad/{*scale-300,mixed-scales}"
    kind: bug
    fails_with: value
    max_error: 100
    versions: *tested
    reason: The backward squares x in float16, so the gradient is 0 from 256 on.
  - cases: "torch/atan2/float16/grad/{*scale-300,mixed-scales,tiny,large}"
    kind: bug
    fails_with: [value, nan, inf]
    versions: *tested
    reason: The backward keeps x * x + y * y, its reciprocal and dout * x in float16.
  - cases:
      - "torch/{divide,fmod,remainder,reciprocal,rsqrt,tan}/float16/grad/{mixed-scales,tiny,long-*,size-*-1025,*-1031,block-*,*-over-4099}"
      - "torch/pow/float16/grad/{large-positive,mixed-scales,scale-10,*landmarks}"
    kind: bug
    fails_with: inf
    intermittent: true
    versions: *tested
    reason: The derivative is rounded to float16, and overflows, before a small cotangent scales it down.
  - cases:
      - "torch/exp2/float16/grad/{scale-10,mixed-scales}"
      - "torch/hypot/float16/grad/large"
    kind: bug
    fails_with: inf
    intermittent: true
    versions: *tested
    reason: The cotangent times a large value overflows float16 before a factor below 1 scales it down.
  - cases: "torch/prod/float16/grad/{*all-sizes-*,*rank-[35],*size-*-33}"
    kind: bug
    fails_with: value
    max_error: 300
    intermittent: true
    versions: *tested
    reason: The backward divides the float16 product by x, so the gradient is lost where that product underflows.
  - cases: "torch/vector_norm/float16/grad/*ord=3*scale-0.001"
    kind: bug
    fails_with: [nan, inf]
    intermittent: true
    versions: *tested
    reason: The backward divides dout by the square of the norm in float16, which overflows for a small norm.
  - cases: "torch/pow/float16/grad/mixed-scales"
    kind: bug
    fails_with: value
    max_error: 10
    intermittent: true
    versions: *tested
    reason: The backward rounds x ** (y - 1) to a float16 subnormal before y scales it up.

  # Inductor's own formulas
  - cases: "torch_compile/expm1/float32/output/*edge-values"
    kind: bug
    fails_with: value
    intermittent: true
    versions: *tested
    reason: The vectorised code computes exp(x) - 1, so expm1(1e-10) is 0.
  - cases: "torch_compile/floor_divide/float32/output/special-values"
    kind: bug
    fails_with: value
    versions: *tested
    reason: It floors the rounded quotient, so a negative one that underflows gives -0 and not -1.
  - cases: "torch_compile/remainder/float32/output/{special-values,ordinary,negative,scale-*,mixed-scales}"
    kind: bug
    fails_with: [value, nan]
    intermittent: true
    versions: *tested
    reason: The vectorised code computes x - floor(x / y) * y, which cancels, and is NaN for an infinite y.

  # Arguments that torch refuses or accepts
  - cases: "torch{,_compile}/take_along_axis/*/error/index_out_of_range"
    kind: bug
    fails_with: no_error
    versions: *tested
    reason: take_along_dim wraps every index round the axis, so one that is out of range reads another element.
  - cases: "torch/sequence_pool/*/{output,grad}/*empty-sequences"
    kind: bug
    fails_with: exception
    versions: *tested
    reason: segment_reduce takes the minimum of the lengths, which raises for a batch of no sequences.
  - cases: "torch/quantize_linear/float32/output/*channels-last"
    kind: bug
    fails_with: exception
    versions: *tested
    reason: quantize_per_channel refuses a channels-last tensor unless the axis is 0 or 1.
  - cases: "torch/{quantile,median}/*/{output,grad}/*empty-axis*"
    kind: convention
    fails_with: exception
    versions: *tested
    reason: quantile refuses an empty tensor, even where the reduced axis is not the empty one.
  - cases: "torch/vector_norm/*/{output,grad}/*ord=inf*empty-axis*"
    kind: convention
    fails_with: exception
    versions: *tested
    reason: vector_norm refuses the inf norm of nothing, where the spec gives 0.
  - cases: "torch/sequence_pad/*/{output,grad}/*empty-sequences"
    kind: convention
    fails_with: exception
    versions: *tested
    reason: pad_sequence refuses a batch of no sequences.
  - cases: "torch/group_norm/*/output/*all-sizes-1"
    kind: convention
    fails_with: exception
    versions: *tested
    reason: group_norm refuses a batch of one sample whose groups hold one value each.
  - cases: "torch{,_compile}/quantile/*/error/q_empty"
    kind: convention
    fails_with: no_error
    versions: *tested
    reason: An empty q gives an empty result.
  - cases: "torch{,_compile}/quantile/*/error/axis_not_an_integer"
    kind: convention
    fails_with: wrong_error
    versions: *tested
    reason: An axis that is no integer is a TypeError.
  - cases: "torch{,_compile}/pad/*/error/negative_width"
    kind: convention
    fails_with: no_error
    versions: *tested
    reason: A negative width crops.
  - cases: "torch{,_compile}/split/*/error/does_not_divide[,]sections=2"
    kind: convention
    fails_with: no_error
    versions: *tested
    reason: tensor_split makes unequal parts where the axis does not divide.

  # Other definitions
  - cases: "torch{,_compile}/sign/*float*/output/{*nan*,*special-values*,*edge-values,every-value,worked_example}"
    kind: convention
    fails_with: nan
    versions: *tested
    reason: sign(NaN) is 0.
  - cases: "torch/softplus/float64/output/{scale-*,mixed-scales,every-value,all-scales}"
    kind: convention
    fails_with: value
    max_error: 40000
    versions: *tested
    reason: softplus(x) is x past its default threshold of 20, which is up to 2e-9 too small.
  - cases: "torch/quantize_linear/float32/output/{*special-values*,*edge-values,halves,*ties*,*long-*}"
    kind: convention
    fails_with: value
    versions: *tested
    reason: The zero point is added before the rounding, which moves ties and near ties by a step.
  - cases:
      - "torch{,_compile}/topk/*/output/{*ties*,*special-values,*all-*,*some-*,*masked*,*nan*,*zero*,*equal,*sparse*,*broadcast,*size-axis[02]-*,*long-axis0-*}"
      - "torch{,_compile}/topk/{float16,bfloat16,int*}/output/{*-35,*-1031,*-4099,*-65539,*long-*,*block-*,*size-*,*negative,*offset,*largest,*lowest,rows-apart}"
      - "torch{,_compile}/topk/int*/output/{none_or_all*,ordinary,descending,past-*,rank-[35]}"
      - "torch{,_compile}/topk/int*/output/{*reversed,*transposed*,*strided*,*padded-rows,channels-last}"
    kind: convention
    fails_with: value
    versions: *tested
    reason: topk does not say which of equal elements it picks, or in what order. These cases hold ties.
