# An entry is intermittent where it depends on the CPU, or names kinds of case that fail only with some drawn values.
format: 1
failures:
  # Lost precision
  - cases: "paddle*/{batch_norm,hardsigmoid,layer_norm,selu}/float64/output/*"
    kind: bug
    fails_with: value
    max_error: 20000000
    intermittent: true
    versions: &tested {paddlepaddle: "<3.4"}
    reason: A scalar attribute is held in float32, so a float64 result has only its precision.
  - cases: "paddle*/{batch_norm,hardsigmoid,layer_norm,selu}/float64/grad/*"
    kind: bug
    fails_with: value
    max_error: 400
    intermittent: true
    versions: *tested
    reason: A scalar attribute is held in float32, so a float64 result has only its precision.
  - cases:
      - "paddle*/selu/float64/grad/{landmarks,*scale-*,*large*,*long-*,*mixed-scales*,*size*,*-131,*-1031,block-*}"
      - "paddle*/selu/float64/grad/{*rank-*,late-peak*}"
    kind: bug
    fails_with: value
    max_error: 50000000
    intermittent: true
    versions: *tested
    reason: The backward adds a float32 constant to the result, which leaves 3.5e-8 where the gradient is 0.
  - cases: "paddle*/elu/float64/output/scales,alpha=0.3*"
    kind: bug
    fails_with: value
    max_error: 20000000
    intermittent: true
    versions: *tested
    reason: A scalar attribute is held in float32, so a float64 result has only its precision.
  - cases: "paddle*/elu/float64/grad/scales,alpha=0.3*"
    kind: bug
    fails_with: value
    max_error: 80
    intermittent: true
    versions: *tested
    reason: A scalar attribute is held in float32, so a float64 result has only its precision.
  - cases: "paddle_static/attention/float64/output/*"
    kind: bug
    fails_with: value
    max_error: 6000000
    intermittent: true
    versions: *tested
    reason: A static graph holds the scale in float32.
  - cases: "paddle_static/attention/float64/grad/*"
    kind: bug
    fails_with: value
    max_error: 70
    intermittent: true
    versions: *tested
    reason: A static graph holds the scale in float32.
  - cases: "paddle_static/quantile/float64/output/*"
    kind: bug
    fails_with: value
    max_error: 8000000
    intermittent: true
    versions: *tested
    reason: A static graph rounds q to float32.
  - cases: "paddle_static/quantile/float64/grad/*"
    kind: bug
    fails_with: value
    max_error: 20000
    intermittent: true
    versions: *tested
    reason: A static graph rounds q to float32.
  - cases: "paddle_static/clip/float64/output/{fractional_bounds*,square*,three_axes*}"
    kind: bug
    fails_with: value
    intermittent: true
    versions: *tested
    reason: A static graph holds the bounds in float32.
  - cases: "paddle*/avg_pool2d/float64/grad/*"
    kind: bug
    fails_with: value
    max_error: 100
    intermittent: true
    versions: *tested
    reason: The backward takes the reciprocal of the window's size in float32.
  - cases:
      - "paddle*/embedding/{float16,bfloat16}/grad/{long-*,batch+long-*,columns+long-*,vector+long-*}"
      - "paddle*/take/bfloat16/grad/{long-*,batch+long-*,columns+long-*,vector+long-*}"
    kind: bug
    fails_with: value
    intermittent: true
    versions: *tested
    reason: The gradients of repeated indices are summed in half precision.
  - cases: "paddle*/pow/float64/output/edge-values"
    kind: bug
    fails_with: inf
    intermittent: true
    versions: *tested
    reason: The vectorised pow overflows at the largest float64, where the result is just finite.
  - cases: "paddle*/vecdot/int32/output/*"
    kind: convention
    fails_with: dtype
    versions: *tested
    reason: vecdot ends in sum, which widens int32 to int64.
  - cases: "paddle*/interpolate/float64/output/*"
    kind: bug
    fails_with: value
    max_error: 100000000000
    intermittent: true
    versions: *tested
    reason: The interpolation weights are held in float32.
  - cases: "paddle*/interpolate/float64/grad/*"
    kind: bug
    fails_with: value
    max_error: 1000000
    intermittent: true
    versions: *tested
    reason: The interpolation weights are held in float32.
  - cases: "paddle*/vector_norm/float64/output/*ord=3*"
    kind: bug
    fails_with: value
    max_error: 200000000
    intermittent: true
    versions: *tested
    reason: 1 / ord is held in float32.
  - cases: "paddle*/vector_norm/float64/grad/*ord=3*"
    kind: bug
    fails_with: value
    max_error: 400
    intermittent: true
    versions: *tested
    reason: 1 / ord is held in float32.
  - cases: "paddle*/{cumprod,prod}/int32/output/*"
    kind: convention
    fails_with: dtype
    versions: *tested
    reason: An int32 product stays int32.
  - cases: "paddle/median/{float16,bfloat16}/output/*"
    kind: convention
    fails_with: dtype
    versions: *tested
    reason: The median of a half type is float32.
  - cases: "paddle_static/median/float16/output/*"
    kind: convention
    fails_with: dtype
    versions: *tested
    reason: The median of a half type is float32.
  - cases: "paddle_static/median/float16/grad/*"
    kind: bug
    fails_with: exception
    versions: *tested
    reason: A static graph takes the float16 cotangent for the float32 of the result.
  # Unstable formulas and clamps
  - cases: "paddle*/{attention,cross_entropy,softmax}/float32/output/{*nan*-16,*one-nan-a-row-*-4099}"
    kind: bug
    fails_with: nan
    intermittent: true
    versions: *tested
    reason: The vectorised softmax drops a NaN, and the row comes out finite.
  - cases: "paddle*/attention/{float32,float64}/{output,grad}/scales,scale=0.0*"
    kind: bug
    fails_with: value
    versions: *tested
    reason: scale=0 is taken for no scale, so the default is used.
  - cases: "paddle*/attention/{float32,float64}/{output,grad}/{mask_shared_by_the_batch*,worked_example*,masked+*}"
    kind: convention
    fails_with: nan
    intermittent: true
    versions: *tested
    reason: A row with nothing to attend to gives NaN, where the spec has zeros.
  - cases: "paddle*/cross_entropy/{float32,float64}/{output,grad}/smoothed_with_a_class_ignored*"
    kind: bug
    fails_with: [value, shape, exception, inf]
    versions: *tested
    reason: With label smoothing, ignore_index is not applied, and reduction="none" keeps an axis of size 1.
  - cases: "paddle*/cross_entropy/{float32,float64}/{output,grad}/padded_targets,reduction=mean"
    kind: bug
    fails_with: value
    versions: *tested
    reason: With a negative ignore_index, the default, the mean is divided by all targets, the ignored ones too.
  - cases:
      - "paddle*/attention/{float32,float64}/output/{*large-*,*offset*}"
      - "paddle*/cross_entropy/{float32,float64}/output/{*large,*large-*,*masked*,*mixed-scales*,*scale-300*}"
      - "paddle*/cross_entropy/{float32,float64}/output/worked_example"
      - "paddle*/log_softmax/{float32,float64}/output/{*inf*,*large,*large-*,*late-peak*,*masked*,*mixed-scales*}"
      - "paddle*/log_softmax/{float32,float64}/output/{*scale-10*,*scale-300*,worked_example}"
      - "paddle*/softmax/{float32,float64}/output/{*large,*large-*,*late-peak*,*masked*,*mixed-scales*,*scale-10*}"
      - "paddle*/softmax/{float32,float64}/output/{*scale-300*,worked_example}"
    kind: bug
    fails_with: [value, inf]
    intermittent: true
    versions: *tested
    reason: The softmax kernels clamp x - max(x) at -64, so no probability is below 1.6e-28 and no logarithm below -64.
  - cases:
      - "paddle*/elu/{float32,float64}/output/{*block-*,*broadcast*,*long-*,*offset-axis*,*padded-rows*,*rank-*}"
      - "paddle*/elu/{float32,float64}/output/{*reversed*,*size*,*strided*,*transposed*}"
      - "paddle*/selu/float32/output/{*block-*,*broadcast*,*long-*,*offset-axis*,*padded-rows*,*reversed*,*size*}"
      - "paddle*/selu/float32/output/{*strided*,*transposed*}"
    kind: bug
    fails_with: value
    max_error: 10000
    intermittent: true
    versions: *tested
    reason: exp(x) - 1 in place of expm1(x) loses small negative x. Ordinary data meets it mildly.
  - cases: "paddle*/{elu,selu}/{float32,float64}/output/{*all-scales*,*edge-values*,*every-value*,*mixed-scales*}"
    kind: bug
    fails_with: value
    intermittent: true
    versions: *tested
    reason: exp(x) - 1 in place of expm1(x) loses small negative x.
  - cases:
      - "paddle*/{log_sigmoid,mish,softplus}/{float32,float64}/output/{*long-*,*size*,*strided*}"
      - "paddle*/mish/{float32,float64}/grad/{*long-*,*strided*}"
    kind: bug
    fails_with: value
    max_error: 20000000000000
    intermittent: true
    versions: *tested
    reason: >-
      log(1 + exp(x)) in place of log1p loses the tail, so that softplus(-17) is 0. Ordinary data meets it mildly.
  - cases:
      - "paddle*/log_sigmoid/{float32,float64}/output/{*all-scales*,*every-value*,*mixed-scales*,*scale-10*}"
      - "paddle*/log_sigmoid/{float32,float64}/output/*scale-300*"
      - "paddle*/mish/{float32,float64}/grad/{*mixed-scales*,*scale-10*,*scale-300*,landmarks}"
      - "paddle*/{mish,softplus}/{float32,float64}/output/{*all-scales*,*edge-values*,*every-value*,*mixed-scales*}"
      - "paddle*/{mish,softplus}/{float32,float64}/output/{*scale-10*,*scale-300*}"
    kind: bug
    fails_with: value
    intermittent: true
    versions: *tested
    reason: log(1 + exp(x)) in place of log1p loses the tail, so that softplus(-17) is 0.
  - cases: "paddle*/log_sigmoid/{float32,float64}/output/{*edge-values*,*masked*,*special-values*}"
    kind: bug
    fails_with: nan
    intermittent: true
    versions: *tested
    reason: log_sigmoid(-inf) is NaN.
  - cases: "paddle*/silu/{float32,float64}/grad/{*large,*mixed-scales*,*scale-300*,landmarks}"
    kind: bug
    fails_with: nan
    intermittent: true
    versions: *tested
    reason: The backward multiplies by exp(-x), which overflows for x far below zero.
  - cases: "paddle*/swiglu/float32/grad/{*large,*large-*}"
    kind: bug
    fails_with: value
    intermittent: true
    versions: *tested
    reason: The derivative of silu cancels to 0 for large x, where it is 1.
  - cases: "paddle*/swiglu/{float32,float64}/output/{*all-scales*,*edge-values*,*lowest*,*special-values*}"
    kind: bug
    fails_with: nan
    intermittent: true
    versions: *tested
    reason: x * y is formed first, and overflows where silu(x) * y does not.
  - cases: "paddle*/gelu/{float32,float64}/output/{*every-value*,*largest*}"
    kind: bug
    fails_with: inf
    intermittent: true
    versions: *tested
    reason: gelu is inf past half the largest float.
  - cases: "paddle*/hardswish/{float32,float64}/output/{*all-scales*,*edge-values*,*every-value*,*largest*}"
    kind: bug
    fails_with: inf
    intermittent: true
    versions: *tested
    reason: x is multiplied by 6 before it is divided by 6, which overflows.
  - cases: "paddle*/hypot/{float32,float64}/{output,grad}/squares_leave_*"
    kind: bug
    fails_with: inf
    intermittent: true
    versions: *tested
    reason: hypot is sqrt(x**2 + y**2), whose squares overflow and underflow.
  - cases:
      - "paddle*/hypot/{float32,float64}/output/{*all-scales*,*edge-values*,*largest*,*lowest*,*special-values*}"
      - "paddle*/hypot/{float32,float64}/output/{?-scalar-*,worked_example}"
    kind: bug
    fails_with: [nan, inf]
    intermittent: true
    versions: *tested
    reason: >-
      hypot is sqrt(x**2 + y**2), so large values overflow, hypot(inf, NaN) is NaN, and it meets the fault of
      sqrt(inf).
  - cases:
      - "paddle*/hypot/{float32,float64}/grad/{*ties*,*zero*,landmarks,worked_example}"
      - "paddle*/std/{float32,float64}/grad/*zero*"
    kind: bug
    fails_with: nan
    intermittent: true
    versions: *tested
    reason: The op is composed with sqrt, so its gradient where it is 0 is NaN and no subgradient.
  - cases: "paddle*/group_norm/{float32,float64}/output/{*large-*,*offset*,*zero*}"
    kind: bug
    fails_with: value
    intermittent: true
    versions: *tested
    reason: The variance is E[x**2] - E[x]**2, which cancels where the mean is large beside the spread.
  - cases: "paddle*/group_norm/float32/grad/{*long-*,*ordinary*,*size*,*strided*}"
    kind: bug
    fails_with: value
    max_error: 10
    intermittent: true
    versions: *tested
    reason: >-
      The backward recovers x from (y - bias) / weight, which fails for a small or zero weight, and it uses the one-
      pass variance. Ordinary data meets it mildly.
  - cases: "paddle*/group_norm/{float32,float64}/grad/{*large-*,*mostly-ones*,*offset*,*ties*,*zero*}"
    kind: bug
    fails_with: value
    intermittent: true
    versions: *tested
    reason: >-
      The backward recovers x from (y - bias) / weight, which fails for a small or zero weight, and it uses the one-
      pass variance.
  - cases: "paddle*/logcumsumexp/{float32,float64}/grad/{*large-*,*scale-300*,long-axis1-*}"
    kind: bug
    fails_with: value
    intermittent: true
    versions: *tested
    reason: The backward adds log(dout) to values as large as x, which rounds dout away.
  - cases: "paddle*/prod/{float32,float64}/grad/{*ties*,*zero*}"
    kind: bug
    fails_with: nan
    intermittent: true
    versions: *tested
    reason: The backward is prod / x, which is NaN where x is 0.
  # Special values
  - cases:
      - "paddle*/exp/{float32,float64}/output/{*all-scales*,*lowest*,*mixed-scales*,*scale-300*,*special-values*}"
      - "paddle*/logaddexp/{float32,float64}/output/{*all-scales*,*special-values*,?-scalar-*}"
    kind: bug
    fails_with: value
    intermittent: true
    versions: *tested
    reason: The vectorised exp clamps its argument, so float32 exp(-inf) is 2.9e-39 and not 0.
  - cases: "paddle*/sqrt/float32/output/{*edge-values*,*every-value*,*special-values*}"
    kind: bug
    fails_with: nan
    intermittent: true
    versions: *tested
    reason: The vectorised sqrt(inf) is NaN. The scalar loop is right.
  - cases: "paddle*/relu/{float32,float64}/output/{*edge-values*,*every-value*,*nan*,*special-values*,worked_example}"
    kind: bug
    fails_with: nan
    intermittent: true
    versions: *tested
    reason: relu(NaN) is 0.
  - cases: "paddle*/leaky_relu/{float32,float64}/output/slopes,negative_slope=0.0+*"
    kind: bug
    fails_with: inf
    intermittent: true
    versions: *tested
    reason: With a slope of 0, -inf stays -inf.
  - cases: "paddle*/{argmax,argmin}/{float32,float64}/output/*nan*"
    kind: convention
    fails_with: value
    intermittent: true
    versions: *tested
    reason: A NaN is passed over, where the spec gives the first NaN.
  - cases: "paddle*/clip/{float32,float64,int32,int64}/output/{min_is_zero+*,max_is_zero+*,no_bounds+*}"
    kind: bug
    fails_with: [inf, value]
    intermittent: true
    versions: *tested
    reason: An absent bound is replaced by a finite one, which clips infinities and the largest integers.
  - cases:
      - "paddle*/{equal,not_equal}/{bfloat16,float32,float64}/output/{*all-scales*,*edge-values*,*special-values*}"
      - "paddle*/{equal,not_equal}/{bfloat16,float32,float64}/output/{?-scalar-*,nearly-equal}"
    kind: bug
    fails_with: value
    intermittent: true
    versions: *tested
    reason: Floats that differ by less than 1e-15 count as equal.
  - cases: "paddle*/cast/{bfloat16,float32,float64}/output/{*all-scales*,*every-value*}"
    kind: bug
    fails_with: value
    intermittent: true
    versions: *tested
    reason: >-
      The conversion to float16 turns some tiny values into subnormals: -3.7e-25 becomes -6.85e-6.
  - cases: "paddle*/exp/float16/output/{*all-scales*,*every-value*,*mixed-scales*,*scale-300*}"
    kind: bug
    fails_with: value
    intermittent: true
    versions: *tested
    reason: Some results that underflow float16 come out near 1e-4, as in a cast.
  - cases: "paddle*/max_pool2d/float64/output/lowest"
    kind: bug
    fails_with: value
    versions: *tested
    reason: The maximum starts from the lowest float32, in float64 too.
  - cases:
      - "paddle*/logaddexp/{float32,float64}/output/{*edge-values*,*inf*,*masked*,*special-values*,?-scalar-*}"
      - "paddle*/logaddexp/{float32,float64}/output/worked_example"
      - "paddle*/logsumexp/{float32,float64}/output/{*inf*,*masked*}"
    kind: bug
    fails_with: nan
    intermittent: true
    versions: *tested
    reason: The maximum is subtracted even where it is infinite, which gives NaN.
  - cases: "paddle*/logcumsumexp/{float32,float64}/output/{*inf*,*masked*,*nan*,wide_range}"
    kind: bug
    fails_with: [nan, inf]
    intermittent: true
    versions: *tested
    reason: The scan starts from the lowest finite value and not -inf, drops NaN, and gives NaN for inf and inf.
  - cases: "paddle*/{avg_pool2d,max_pool2d}/{float16,float32,float64}/{output,grad}/no_window_starts_in_the_padding*"
    kind: convention
    fails_with: [shape, exception]
    versions: *tested
    reason: With ceil_mode, Paddle keeps a last window that starts in the padding.
  - cases: "paddle*/max_pool2d/{float16,float32,float64}/output/{*inf*,*masked*,*nan*,*special-values*,worked_example}"
    kind: bug
    fails_with: [nan, inf]
    intermittent: true
    versions: *tested
    reason: The maximum starts from the lowest float32 and not -inf, and drops a NaN that is not last in its window.
  - cases: "paddle*/vector_norm/{float32,float64}/output/*ord=inf*"
    kind: bug
    fails_with: nan
    intermittent: true
    versions: *tested
    reason: The infinity norm over all axes drops a NaN.
  - cases: "paddle*/quantile/{float32,float64}/{output,grad}/axes,q=0.6_*"
    kind: convention
    fails_with: [shape, exception]
    versions: *tested
    reason: A list of one q adds no leading axis.
  - cases: "paddle*/quantile/{float32,float64}/output/{*inf*,*masked*}"
    kind: bug
    fails_with: nan
    intermittent: true
    versions: *tested
    reason: Interpolation with an infinite neighbour gives NaN, even at weight 0.
  - cases: "paddle*/searchsorted/{float32,float64}/output/{worked_example_left,worked_example_right}"
    kind: bug
    fails_with: value
    intermittent: true
    versions: *tested
    reason: inf and NaN are placed at the end of x, even where x holds inf or NaN.
  # Integers
  - cases:
      - "paddle*/matmul/{int32,int64}/output/{*largest*,*lowest*,*past-2e*,*special-values*}"
      - "paddle*/pow/{int32,int64}/output/{*all-scales*,*largest*,*lowest*,*past-2e*,*scale-300*,*special-values*}"
      - "paddle*/pow/{int32,int64}/output/{?-scalar-*,long-axis0-*,long-axis1-*,size-axis0-33,size-axis1-1024}"
      - "paddle*/pow/{int32,int64}/output/{size-axis1-1025,size-axis1-127,size-axis1-128,size-axis1-129,size-axis1-15}"
      - "paddle*/pow/{int32,int64}/output/{size-axis1-16,size-axis1-17,size-axis1-255,size-axis1-256,size-axis1-257}"
      - "paddle*/pow/{int32,int64}/output/{size-axis1-31,size-axis1-32,size-axis1-33,size-axis1-4,size-axis1-513}"
      - "paddle*/pow/{int32,int64}/output/{size-axis1-63,size-axis1-64,size-axis1-65,size-axis1-8,size-axis1-9}"
      - "paddle*/trunc/int64/output/{*all-scales*,*largest*,*lowest*,*past-2e*,*special-values*}"
    kind: bug
    fails_with: value
    intermittent: true
    versions: *tested
    reason: Integers are computed in float64, so large ones are rounded, and results do not wrap.
  - cases: "paddle_static/clip/int64/output/bounds_that_no_float_holds"
    kind: bug
    fails_with: value
    versions: *tested
    reason: A static graph holds the bounds as floats.
  - cases: "paddle*/one_hot/{int32,int64}/output/*"
    kind: convention
    fails_with: dtype
    versions: *tested
    reason: one_hot gives float32.
  # Indexing, shapes and ties
  - cases:
      - "paddle*/interpolate/{float16,bfloat16,float32,float64}/{output,grad}/bilinear_sizes,size=1_3,align_corners=false*"
      - "paddle*/interpolate/{float16,bfloat16,float32,float64}/{output,grad}/worked_example+size-h-*"
    kind: bug
    fails_with: [value, nan]
    intermittent: true
    versions: *tested
    reason: Bilinear resizing to a size of 1 takes the first row or column, and not the centre.
  - cases: "paddle*/matmul/{float32,float64}/grad/broadcast_batches*"
    kind: bug
    fails_with: exception
    versions: *tested
    reason: The backward raises where batches of different ranks are broadcast.
  - cases: "paddle*/take/{bfloat16,float32,float64}/grad/one_index*"
    kind: bug
    fails_with: value
    versions: *tested
    reason: With a 0-d index on a middle axis, gather's backward fills only the first batch.
  - cases: "paddle*/scatter_add/{float32,float64}/grad/*"
    kind: bug
    fails_with: [value, nan, inf]
    intermittent: true
    versions: *tested
    reason: The gradient of updates is read from outside dout where an index is negative. Nearly every case has one.
  - cases:
      - "paddle*/topk/{float16,float32,float64}/output/{*inf*,*large-*,*lowest*,*masked*,*nan*,*offset*}"
      - "paddle*/topk/{float16,float32,float64}/output/{*special-values*,*ties*,*zero*,all-equal,all-sizes-70}"
      - "paddle*/topk/{float16,float32,float64}/output/{columns+all-sizes-35,columns+all-sizes-70,columns+block-131x67}"
      - "paddle*/topk/{float16,float32,float64}/output/{columns+broadcast,columns+negative,columns+positive-axis0-4099}"
      - "paddle*/topk/{float16,float32,float64}/output/{long-axis0-*,long-positive-axis1,long-positive-axis1-*}"
      - "paddle*/topk/{float16,float32,float64}/output/{nearly-equal,negative-axis1-4099}"
      - "paddle*/topk/{float16,float32,float64}/output/none_or_all,k=5,largest=false+long-positive-axis1"
      - "paddle*/topk/{float16,float32,float64}/output/none_or_all,k=5,largest=true+long-positive-axis1"
      - "paddle*/topk/{float16,float32,float64}/output/{none_or_all[,]k=5[,]largest=true+size-axis2-33,rows-apart}"
      - "paddle*/topk/{float16,float32,float64}/output/{size-axis0-16,size-axis0-257,size-axis0-33,sparse}"
      - "paddle*/topk/{float16,float32,float64}/output/{vector+broadcast,worked_example+long-positive-axis0}"
    kind: convention
    fails_with: value
    intermittent: true
    versions: *tested
    reason: Ties come in no fixed order, so the indices differ.
  - cases:
      - "paddle*/topk/{int32,int64}/output/{*largest*,*lowest*,*mostly-ones*,*offset*,*past-2e*,*special-values*}"
      - "paddle*/topk/{int32,int64}/output/{*ties*,*zero*,all-equal,all-sizes-35,all-sizes-70,ascending-axis1-4099}"
      - "paddle*/topk/{int32,int64}/output/{block-131x67,block-35x261,broadcast-axis1-1031,channels-last}"
      - "paddle*/topk/{int32,int64}/output/{columns+all-sizes-35,columns+all-sizes-70,columns+block-131x67}"
      - "paddle*/topk/{int32,int64}/output/{columns+broadcast,columns+long-axis0-*,columns+negative-axis0-35}"
      - "paddle*/topk/{int32,int64}/output/{columns+padded-rows,columns+positive-axis0-4099,columns+size-axis0-16}"
      - "paddle*/topk/{int32,int64}/output/{columns+size-axis0-257,columns+size-axis0-33,columns+transposed,descending}"
      - "paddle*/topk/{int32,int64}/output/{long-axis0-*,long-axis1-*,long-positive-axis1,long-positive-axis1-*}"
      - "paddle*/topk/{int32,int64}/output/{negative,negative-axis1-35,negative-axis1-4099,ordinary}"
      - "paddle*/topk/{int32,int64}/output/{padded-rows-axis1-1031,rank-3,rank-5,reversed,reversed-axis1-1031}"
      - "paddle*/topk/{int32,int64}/output/{size-axis0-1,size-axis0-16,size-axis0-257,size-axis0-33,size-axis1-1024}"
      - "paddle*/topk/{int32,int64}/output/{size-axis1-1025,size-axis1-127,size-axis1-128,size-axis1-129,size-axis1-15}"
      - "paddle*/topk/{int32,int64}/output/{size-axis1-16,size-axis1-255,size-axis1-256,size-axis1-257,size-axis1-31}"
      - "paddle*/topk/{int32,int64}/output/{size-axis1-32,size-axis1-33,size-axis1-513,size-axis1-64,size-axis1-65}"
      - "paddle*/topk/{int32,int64}/output/{size-axis1-8,size-axis1-9,sparse,sparse-axis1-4099,strided-axis1-131}"
      - "paddle*/topk/{int32,int64}/output/{transposed-axis1-1031,transposed-axis1-131,vector+broadcast}"
      - "paddle*/topk/{int32,int64}/output/{worked_example+long-positive-axis0,worked_example+negative}"
      - "paddle*/topk/{int32,int64}/output/worked_example+size-axis0-33"
    kind: convention
    fails_with: value
    intermittent: true
    versions: *tested
    reason: Ties come in no fixed order, so the indices differ. Most integer cases have ties.
  - cases: "paddle*/vector_norm/{float32,float64}/grad/*ord=inf*"
    kind: bug
    fails_with: subgradient
    intermittent: true
    versions: *tested
    reason: The infinity norm gives each of several ties the whole gradient.
  # Bad arguments that are accepted
  - cases: "paddle*/{argmax,argmin,max,min}/{float32,float64,int32,int64}/error/empty_slice"
    kind: bug
    fails_with: no_error
    versions: *tested
    reason: An empty slice gives uninitialised memory.
  - cases: "paddle*/median/{float16,bfloat16,float32,float64}/error/empty_slice"
    kind: convention
    fails_with: no_error
    versions: *tested
    reason: The median of an empty slice is NaN.
  - cases: "paddle*/embedding/{float16,bfloat16,float32,float64}/error/index_negative"
    kind: bug
    fails_with: no_error
    versions: *tested
    reason: An index of -1 reads from before the table.
  - cases: "paddle*/take/{float32,float64,int32,int64,bool}/error/axis_out_of_range,axis=-3"
    kind: bug
    fails_with: no_error
    intermittent: true
    versions: *tested
    reason: gather does not check a negative axis against the rank.
  - cases: "paddle/permute_dims/{float16,bfloat16,float32,float64,int32,int64,bool}/error/not_a_permutation,axes=0_"
    kind: bug
    fails_with: no_error
    versions: *tested
    reason: transpose takes a permutation that is too short.
  - cases:
      - "paddle*/slice/{float16,bfloat16,float32,float64,int32,int64,bool}/error/bad_axes,axes=0_2"
      - "paddle*/slice/{float16,bfloat16,float32,float64,int32,int64,bool}/error/bad_axes,axes=1_-1"
    kind: bug
    fails_with: no_error
    versions: *tested
    reason: slice takes an axis that is out of range, or named twice.
  - cases: "paddle*/searchsorted/{float32,float64,int32,int64}/error/unknown_side"
    kind: bug
    fails_with: no_error
    versions: *tested
    reason: An unknown side is not refused.
  - cases:
      - "paddle*/{avg_pool2d,max_pool2d}/{float16,float32,float64}/error/window_larger_than_x"
      - "paddle*/{avg_pool2d,max_pool2d}/{float16,float32,float64}/error/padding_over_half_the_window"
    kind: convention
    fails_with: no_error
    versions: *tested
    reason: Paddle allows a window larger than x, and padding over half the window.
  - cases: "paddle*/flip/{float32,float64,int32,int64,bool}/error/bad_axis,axis=1_-1"
    kind: convention
    fails_with: no_error
    versions: *tested
    reason: Paddle allows an axis to be named twice.
  - cases: "paddle*/outer/{bfloat16,float32,float64,int32,int64}/error/matrix"
    kind: convention
    fails_with: no_error
    versions: *tested
    reason: outer flattens its inputs.
  - cases: "paddle*/pad/{float32,float64,int32,int64}/error/too_wide,mode=wrap"
    kind: convention
    fails_with: no_error
    versions: *tested
    reason: Circular padding may be wider than the axis.
  - cases: "paddle*/quantile/{float32,float64}/error/axes_empty"
    kind: convention
    fails_with: no_error
    versions: *tested
    reason: An empty list of axes means all of them.
  # Not run
  - cases: "paddle*/matmul/{int32,int64}/output"
    where: min(np.prod(x.shape[:-2]), np.prod(y.shape[:-2])) > 1 and x.shape[:-2] != y.shape[:-2]
    run: false
    kind: bug
    fails_with: crash
    versions: *tested
    reason: An integer matmul that broadcasts one batch over another corrupts the heap, and the process dies later.
  - cases: "paddle*/cumprod/*/grad"
    where: x.ndim > 0 and x.shape[axis] > 600
    run: false
    kind: bug
    fails_with: timeout
    versions: *tested
    reason: The time of the backward grows as the cube of the length.
  - cases: "paddle*/{max,min}/*/grad"
    where: max(x.shape, default=0) > 5000
    run: false
    kind: bug
    fails_with: timeout
    versions: *tested
    reason: The time of the backward of amax and amin grows as the square of the length.
