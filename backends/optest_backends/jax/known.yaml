format: 1
failures:
  # Special values
  - cases:
      - "jax/{max,min}/{float16,bfloat16,float32,float64}/output/*nan*-{4096,4099,65539}"
      - "jax/max_pool2d/{float16,bfloat16,float32,float64}/output/*nan*-{4096,4099,65539}"
    kind: bug
    fails_with: nan
    intermittent: true
    versions: &versions {jax: "<0.11"}
    reason: On the CPU, a maximum or minimum over 4,096 elements or more drops NaN. Which dtypes do depends on the CPU.
  - cases: "jax/topk/{float16,bfloat16,float32,float64}/output/{*some-nan,*special-values}"
    kind: bug
    fails_with: nan
    intermittent: true
    versions: *versions
    reason: lax.top_k ranks a NaN whose sign bit is set below every number, and any other NaN above.
  - cases: "jax/topk/{float16,bfloat16,float32,float64}/output/*ties-of-both-zeros*"
    kind: convention
    fails_with: value
    intermittent: true
    versions: *versions
    reason: lax.top_k ranks +0 above -0, so the two do not tie.
  - cases: "jax/quantile/{float16,bfloat16,float32,float64}/output/{*masked*,*-inf,*-infs,*-inf-a-row*,infinities}"
    kind: bug
    fails_with: nan
    versions: *versions
    reason: Where the quantile falls on an infinite element, that element is also multiplied by a weight of 0.
  - cases: "jax/pow/{float16,bfloat16,float32,float64}/grad/{worked_example,small_integers,zero_base,landmarks,*ties,*zeros,y-scalar-0}"
    kind: bug
    fails_with: nan
    versions: *versions
    reason: The derivative of x ** 0 is taken as 0 * x ** -1, which is NaN at x = 0.
  - cases: "jax/{std,vector_norm}/{float16,bfloat16,float32,float64}/grad/{zeros,*+zeros}"
    kind: bug
    fails_with: nan
    versions: *versions
    reason: At 0 the square root's infinite slope meets a zero, which gives NaN and no subgradient.

  # Subnormals
  - cases: "jax/atan2/{bfloat16,float32,float64}/output/edge-values"
    kind: bug
    fails_with: nan
    intermittent: true
    versions: *versions
    reason: Two subnormal inputs give NaN, which is neither their angle nor that of two zeros.
  - cases: "jax/pow/{bfloat16,float32,float64}/output/{edge-values,all-scales}"
    kind: bug
    fails_with: value
    intermittent: true
    versions: *versions
    reason: A subnormal base gives neither its own power nor that of zero.
  - cases: "jax/{floor_divide,remainder}/{bfloat16,float32,float64}/output/{all-scales,edge-values}"
    kind: convention
    fails_with: value
    intermittent: true
    versions: *versions
    reason: A subnormal intermediate remainder is flushed to zero, so its sign is not corrected.

  # Formulas that lose digits
  - cases: "jax/logaddexp/{float16,bfloat16,float32,float64}/grad/{large_and_equal,large-ties,scale-300}"
    kind: bug
    fails_with: value
    intermittent: true
    versions: *versions
    reason: The gradient is exp(x - result), which is 1 and not 1/2 once the result has rounded to x.
  - cases: "jax/exp2/{float16,bfloat16}/output/{edge-values,*scale-*,*-scales,every-value}"
    kind: bug
    fails_with: [value, inf]
    max_error: 60
    versions: *versions
    reason: exp2 is exp(log(2) * x), with the constant and the product rounded to the half type.
  - cases:
      - "jax/log1p/float64/output/{ordinary,*scale*,every-value,long-*}"
      - "jax/atanh/float64/output/{where_it_is_real,ordinary,*scale*,every-value,long-*}"
    kind: bug
    fails_with: value
    max_error: 5
    intermittent: true
    versions: *versions
    reason: log1p is out by about 100 ulps just above 1 - sqrt(2), and atanh inherits that near 0.41.

  # Intermediates that leave the dtype's range
  - cases: "jax/median/float16/output/{*large*,*lowest*}"
    kind: bug
    fails_with: inf
    versions: *versions
    reason: The two middle elements are added in float16 before they are halved.
  - cases: "jax/std/float16/output/{*large*,*lowest*,*scale-300,*special-values,*mixed-scales}"
    kind: bug
    fails_with: inf
    versions: *versions
    reason: The variance is rounded to float16 before its root is taken, and overflows.
  - cases: "jax/{std,vector_norm}/float16/output/{*tiny,*scale-0.001}"
    kind: bug
    fails_with: value
    max_error: 6
    intermittent: true
    versions: *versions
    reason: The sum of squares is a float16 subnormal when its root is taken.
  - cases: "jax/vector_norm/float16/output/{*large*,*scale-300,*mixed-scales,*rows-apart,*offset*,scale-10-*,late-peak-*,*long-positive-*-65539}"
    kind: bug
    fails_with: inf
    versions: *versions
    reason: The sum of squares overflows float16 before its root is taken.
  - cases:
      - "jax/std/float16/grad/{*scale-300,*large-positive}"
      - "jax/vector_norm/float16/grad/{*scale-300,*rows-apart,*offset*}"
    kind: bug
    fails_with: value
    versions: *versions
    reason: The sum of squares overflows float16, and the gradient is 0.
  - cases: "jax/cumsum/float16/output/{large,*+large}"
    kind: bug
    fails_with: inf
    intermittent: true
    versions: *versions
    reason: Partial sums are held in float16, so one that overflows spoils later sums that fit.
  - cases:
      - "jax/{acosh,asinh,reciprocal}/float16/grad/{*scale-300,mixed-scales}"
      - "jax/{atan2,divide}/float16/grad/{*scale-300,mixed-scales,tiny,long-*}"
    kind: bug
    fails_with: [value, inf]
    versions: *versions
    reason: The derivative squares an input in float16, which overflows from 256 and loses small inputs.
  - cases: "jax/hypot/float16/grad/{*scale-300,mixed-scales,large,large-ties,tiny}"
    kind: bug
    fails_with: [value, nan]
    versions: *versions
    reason: The derivative of hypot's inner quotient takes the larger input to the power -2 in float16.
  - cases: "jax/hypot/{bfloat16,float32}/grad/squares_leave_float32"
    kind: bug
    fails_with: [value, nan]
    versions: *versions
    reason: The derivative of hypot's inner quotient takes the larger input to the power -2, which overflows.
  - cases: "jax/gelu_tanh/float16/grad/{landmarks,scale-300,large,large-ties,mixed-scales}"
    kind: bug
    fails_with: nan
    versions: *versions
    reason: The derivative's 3 * x ** 2 overflows float16, and meets the zero slope of tanh.
  - cases: "jax/{mish,silu}/float16/grad/large"
    kind: bug
    fails_with: nan
    intermittent: true
    versions: *versions
    reason: The cotangent times x overflows float16, and meets a zero slope.
  - cases: "jax/mish/float16/{output,grad}/{*-scales,scale-10,every-value}"
    kind: bug
    fails_with: value
    max_error: 4
    intermittent: true
    versions: *versions
    reason: softplus(x) underflows float16 near x = -17, where x times it does not.
  - cases: "jax/{sigmoid,silu}/float16/{output,grad}/{edge-values,scale-*,*-scales,every-value}"
    kind: bug
    fails_with: value
    max_error: 25
    versions: *versions
    reason: The sigmoid is 0 from x = -11.09 down, where exp(-x) overflows float16.
  - cases: "jax/softsign/float16/grad/{scale-300,mixed-scales}"
    kind: bug
    fails_with: value
    versions: *versions
    reason: The derivative squares 1 + |x| in float16, and loses one of its two terms when that overflows.
  - cases: "jax/rsqrt/float16/grad/{tiny,mixed-scales}"
    kind: bug
    fails_with: inf
    versions: *versions
    reason: The derivative forms rsqrt(x) / x in float16, which overflows before it is halved.
  - cases:
      - "jax/{fmod,remainder}/float16/grad/mixed-scales"
      - "jax/pow/float16/grad/{scale-10,mixed-scales}"
    kind: bug
    fails_with: [value, inf]
    intermittent: true
    versions: *versions
    reason: The derivative is rounded to float16, beyond its range, before the cotangent scales it.

  # Ops that JAX defines otherwise
  - cases: "jax/pow/{int32,int64}/output/{*scale-300,*-scales}"
    kind: convention
    fails_with: value
    intermittent: true
    versions: *versions
    reason: Only the low six bits of an integer exponent are used, so x ** 64 is 1 and does not wrap.
  - cases: "jax/attention/{float16,bfloat16,float32,float64}/{output,grad}/{causal_and_masked*,mask_shared_by_the_batch*}"
    kind: convention
    fails_with: value
    intermittent: true
    versions: *versions
    reason: A row with nothing to attend to gives the mean of the values, not zeros.

  # Bad arguments
  - cases:
      - "jax/embedding/*/error/{index_too_large,index_negative}"
      - "jax/{scatter_add,take_along_axis}/*/error/index_out_of_range"
      - "jax/one_hot/*/error/{index_too_large,index_negative}"
    kind: convention
    fails_with: no_error
    versions: *versions
    reason: Compiled code does not check indices. One that is out of range reads a fill value or is dropped.
  - cases:
      - "jax/conv1d/*/error/filter_longer_than_x"
      - "jax/conv2d/*/error/filter_larger_than_x"
      - "jax/max_pool2d/*/error/window_larger_than_x"
    kind: convention
    fails_with: no_error
    versions: *versions
    reason: A window that does not fit gives an empty result.
  - cases:
      - "jax/conv_transpose2d/*/error/output_padding_reaches_stride"
      - "jax/max_pool2d/*/error/padding_over_half_the_window"
      - "jax/pad/*/error/too_wide*"
    kind: convention
    fails_with: no_error
    versions: *versions
    reason: JAX sets no limit on padding.
  - cases: "jax/quantile/*/error/{q_above_one,q_below_zero,q_empty,axes_empty}"
    kind: convention
    fails_with: no_error
    versions: *versions
    reason: jnp.quantile does not check the range of q, and takes an empty q or an empty list of axes.
  - cases: "jax/pad/*/error/unknown_mode"
    kind: convention
    fails_with: wrong_error
    versions: *versions
    reason: An unknown mode raises NotImplementedError.
  - cases: "jax/split/*/error/does_not_divide,sections=0"
    kind: convention
    fails_with: wrong_error
    versions: *versions
    reason: Zero sections raise ZeroDivisionError, as in NumPy.
  - cases: "jax/tile/*/error/negative_count"
    kind: bug
    fails_with: wrong_error
    versions: *versions
    reason: A negative count is not checked, and raises MLIRError in the compiler.
