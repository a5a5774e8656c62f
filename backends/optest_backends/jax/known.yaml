format: 1
failures:
  # Special values
  - cases: "jax/{max,min,max_pool2d}/*float*/output"
    where: np.isnan(expected) & (x.size >= 4096)
    kind: bug
    fails_with: nan
    intermittent: true
    device: cpu
    reason: On the CPU, a maximum or minimum over 4,096 elements or more drops NaN. Which dtypes do depends on the CPU.
  - cases: "jax/topk/*float*/output"
    where: (np.isnan(x) & np.signbit(x)).any(axis, keepdims=True)
    kind: convention
    fails_with: [value, nan, inf]
    reason: lax.top_k uses XLA's total order, where a NaN whose sign bit is set lies below every number.
    link: https://openxla.org/xla/operation_semantics#element-wise_comparison_operations
  - cases: "jax/quantile/*/output"
    where: np.isnan(got) & np.isinf(x).any()
    kind: bug
    fails_with: nan
    reason: Where the quantile falls on an infinite element, that element is also multiplied by a weight of 0.
  - cases: "jax/{conv1d,conv2d}/float64/output"
    where: groups > 1 and np.isnan(got) & ~np.isfinite(x).all()
    kind: bug
    fails_with: nan
    intermittent: true
    device: cpu
    reason: In float64 a NaN in one group of channels spreads to the other groups' results.
  - cases: "jax/pow/*/grad"
    where: (tensor == "x") & (x == 0) & (y == 0)
    kind: bug
    fails_with: nan
    reason: The derivative of x ** 0 is taken as 0 * x ** -1, which is NaN at x = 0.
  - cases: "jax/std/*/grad"
    where: x.std(None if axis is None else tuple(np.ravel(axis)), keepdims=True) == 0
    kind: bug
    fails_with: nan
    reason: &root At 0 the square root's infinite slope meets a zero, which gives NaN and no subgradient.
  - cases: "jax/vector_norm/*/grad"
    where: (x == 0).all(None if axis is None else tuple(np.ravel(axis)), keepdims=True)
    kind: bug
    fails_with: nan
    reason: *root
  - cases: "jax/attention/bfloat16/{output,grad}"
    where: query.shape[2:] == (1, 1)
    kind: bug
    fails_with: exception
    message: ALG_DOT_BF16_BF16_F32
    device: cpu
    reason: A bfloat16 product of one query of width 1 does not compile on the CPU.

  # Subnormals
  - cases: "jax/atan2/{bfloat16,float32,float64}/output"
    where: (abs(x) < finfo.tiny) & (x != 0)
    kind: bug
    fails_with: [nan, value]
    device: cpu
    reason: A subnormal input gives neither its own angle nor that of zero.
  - cases: "jax/pow/{bfloat16,float32,float64}/output"
    where: (abs(x) < finfo.tiny) & (x != 0)
    kind: bug
    fails_with: value
    device: cpu
    reason: A subnormal base gives neither its own power nor that of zero.
  - cases: "jax/{floor_divide,remainder}/{bfloat16,float32,float64}/output"
    where: abs(np.fmod(x, y)) < finfo.tiny
    kind: convention
    fails_with: value
    intermittent: true
    device: cpu
    reason: A subnormal intermediate remainder is flushed to zero, so its sign is not corrected.
    link: https://docs.jax.dev/en/latest/accuracy.html
  - cases: "jax/{divide,floor_divide}/{bfloat16,float32,float64}/output"
    where: y.size == 1 and (abs(y) > 1 / finfo.tiny) & np.isin(got, [0, -1])
    kind: bug
    fails_with: value
    intermittent: true
    device: cpu
    reason: Division by a scalar is compiled to x * (1 / y), and that reciprocal is flushed to zero for the largest y.
  - cases: "jax/divide/float16/output"
    where: y.size == 1 and ~np.isfinite(got) & (y != 0) & (abs(y) < 1 / finfo.max)
    kind: bug
    fails_with: [nan, inf]
    intermittent: true
    device: cpu
    reason: Division by a scalar is compiled to x * (1 / y), and that reciprocal overflows float16 for the smallest y.

  # Formulas that lose digits
  - cases: "jax/logaddexp/{float16,bfloat16,float32}/grad"
    where: (np.maximum(abs(x), abs(y)) > 32) & (abs(x - y) < 20) & (got / expected > 0.5) & (got / expected < 2.02)
    kind: bug
    fails_with: value
    reason: The gradient is exp(x - result), which is 1 and not 1/2 once the result has rounded to x.
  - cases: "jax/logcumsumexp/*/grad"
    where: np.isnan(got) & (x == -np.inf)
    kind: bug
    fails_with: nan
    intermittent: true
    reason: The scan pairs two masked elements, and the gradient of logaddexp(-inf, -inf) is NaN.
  - cases: "jax/exp2/{float16,bfloat16}/output"
    where: (abs(x) > 4) & (np.isinf(got) & (expected > finfo.max / 2) | (abs(got / expected - 1) < finfo.eps * abs(x)))
    kind: bug
    fails_with: [value, inf]
    device: cpu
    reason: exp2 is exp(log(2) * x), with the constant and the product rounded to the half type.
  - cases: "jax/{log1p,atanh}/float64/output"
    where: (0.35 < abs(x)) & (abs(x) < 0.42)
    kind: bug
    fails_with: value
    max_error: 8
    intermittent: true
    device: cpu
    reason: log1p is out by about 100 ulps just above 1 - sqrt(2), and atanh inherits that near 0.41.
  - cases: "jax/pow/{float16,bfloat16}/grad"
    where: (tensor == "x") & (x < 0) & (abs(y) >= 2 / finfo.eps) & (got * expected < 0)
    kind: bug
    fails_with: [value, inf]
    intermittent: true
    device: cpu
    reason: >-
      The backward rounds y - 1 to the half type, which makes a large one even and flips the sign for a negative
      x.
  - cases: "jax/attention/float64/{output,grad}"
    where: abs(got - expected) < 1e-6 * np.maximum(abs(expected), np.nanmax(abs(value)) * max(1, np.nanmax(abs(key))))
    kind: bug
    fails_with: value
    reason: dot_product_attention takes its softmax in float32, whatever the dtype.

  # Sums that are kept in half precision
  - cases: "jax/{embedding,take,take_along_axis}/{float16,bfloat16}/grad"
    where: np.unique(indices, return_counts=True)[1].max() > 100
    kind: bug
    fails_with: value
    max_error: 100
    device: cpu
    reason: &scatter The terms for a repeated index are added up in the half type, so 1,000 bfloat16 ones come to 256.
  - cases: "jax/scatter_add/{float16,bfloat16}/output"
    where: np.unique(indices, return_counts=True)[1].max() > 100
    kind: bug
    fails_with: [value, inf]
    max_error: 300
    device: cpu
    reason: *scatter
  - cases: "jax/sequence_pool/{float16,bfloat16}/output"
    where: mode == "sum" and (max(x.lod[0]) > 100 or np.isinf(got) & (np.nansum(abs(x.data)) > finfo.max))
    kind: bug
    fails_with: [value, inf]
    max_error: 300
    intermittent: true
    device: cpu
    reason: *scatter
  - cases: "jax/conv2d/bfloat16/grad"
    where: tensor == "bias" and x.size > 100 * x.shape[1]
    kind: bug
    fails_with: [value, precision]
    max_error: 10
    intermittent: true
    device: cpu
    reason: The gradient of a value that is broadcast over several axes is added up in bfloat16.
  - cases: "jax/{log_softmax,logsumexp}/float16/output"
    where: np.exp(x - x.max()).sum() > finfo.max
    kind: bug
    fails_with: inf
    device: cpu
    reason: &exponentials The sum of exponentials is rounded to float16, and overflows from 65,520 terms.
  - cases: "jax/softmax/float16/output"
    where: (got == 0) & (np.exp(x - x.max(axis, keepdims=True)).sum(axis, keepdims=True) > finfo.max)
    kind: bug
    fails_with: value
    device: cpu
    reason: *exponentials
  - cases: "jax/{log_softmax,logcumsumexp,max,min}/float16/grad/zeros-*-65539"
    kind: bug
    fails_with: [value, nan, inf, subgradient]
    device: cpu
    reason: A count of ties, or a sum of exponentials or cotangents, is rounded to float16 and overflows.

  # Intermediates that leave the dtype's range
  - cases: "jax/median/*/output"
    where: np.isinf(got) & (abs(expected) > finfo.max / 2)
    kind: bug
    fails_with: inf
    reason: The two middle elements are added before they are halved.
  - cases: "jax/std/float16/output"
    where: np.isinf(got) & (expected**2 > finfo.max)
    kind: bug
    fails_with: inf
    device: cpu
    reason: &squares >-
      The sum of squares is rounded to float16 before its root is taken, and overflows or loses its digits.
  - cases: "jax/vector_norm/float16/output"
    where: np.isinf(got) & (expected**ord > finfo.max)
    kind: bug
    fails_with: inf
    device: cpu
    reason: *squares
  - cases: "jax/{std,vector_norm}/float16/output"
    where: expected**2 < finfo.tiny
    kind: bug
    fails_with: value
    max_error: 10
    device: cpu
    reason: *squares
  - cases: "jax/{std,vector_norm}/float16/grad"
    where: (x * x).sum() > finfo.max and got == 0
    kind: bug
    fails_with: value
    device: cpu
    reason: *squares
  - cases: "jax/std/float16/grad"
    where: x.var(None if axis is None else tuple(np.ravel(axis)), keepdims=True) < finfo.tiny
    kind: bug
    fails_with: value
    max_error: 10
    intermittent: true
    device: cpu
    reason: *squares
  - cases: "jax/softmax/float16/grad"
    where: np.exp(x - x.max(axis, keepdims=True)).sum(axis, keepdims=True) > 128
    kind: bug
    fails_with: value
    max_error: 300
    device: cpu
    reason: The derivative takes the sum of exponentials to the power -2 in float16, and so loses its second term.
  - cases:
      - "jax/cumsum/float16/output"
      - "jax/cumprod/float16/grad"
    where: np.isinf(got) & (np.nanmax(abs(x)) > finfo.max / 4)
    kind: bug
    fails_with: inf
    intermittent: true
    device: cpu
    reason: Partial results of the scan are held in float16, so one that overflows spoils others that fit.
  - cases: "jax/{acosh,asinh,atan,reciprocal}/float16/grad"
    where: (abs(x) > 127) | (abs(x) < 1 / 127)
    kind: bug
    fails_with: [value, inf]
    max_error: 200
    device: cpu
    reason: &square The derivative squares an input in float16, which overflows from 256 and loses small inputs.
  - cases: "jax/softsign/float16/grad"
    where: abs(x) > 127
    kind: bug
    fails_with: value
    max_error: 1000
    device: cpu
    reason: The derivative squares 1 + |x| in float16, and so loses the second of its two terms, which nearly cancel.
  - cases: "jax/{acosh,asinh}/{bfloat16,float32,float64}/grad"
    where: (got == 0) & (x * x > finfo.max)
    kind: bug
    fails_with: value
    reason: The derivative squares x, which overflows, so the gradient is 0 from 1.8e19 on in float32.
  - cases: "jax/divide/float16/grad"
    where: (tensor == "y") & ((abs(y) > 127) & (got == 0) | (abs(y) < 1 / 127))
    kind: bug
    fails_with: [value, inf]
    device: cpu
    reason: *square
  - cases: "jax/atan2/float16/grad"
    where: (np.hypot(x, y) > 127) & (got == 0) | (np.hypot(x, y) < 1 / 127)
    kind: bug
    fails_with: [value, inf]
    device: cpu
    reason: *square
  - cases: "jax/hypot/*/grad"
    where: |
      larger = np.maximum(abs(x), abs(y))
      loses_a_term = (larger > 0.99 * finfo.tiny**-0.5) & (~np.isfinite(got) | (abs(got / expected - 1.5) < 0.52))
      return loses_a_term | (larger > 0) & (larger < 2 * finfo.tiny**0.5)
    kind: bug
    fails_with: [value, nan, inf]
    reason: The derivative of hypot's inner quotient takes the larger input to the power -2, which leaves the range.
  - cases: "jax/gelu_tanh/float16/grad"
    where: np.isnan(got) & (abs(x) > 100)
    kind: bug
    fails_with: nan
    device: cpu
    reason: The derivative's 3 * x ** 2 overflows float16, and meets the zero slope of tanh.
  - cases: "jax/{mish,silu}/float16/grad"
    where: np.isnan(got) & (abs(x) > finfo.max / 2)
    kind: bug
    fails_with: nan
    device: cpu
    reason: The cotangent times x overflows float16, and meets a zero slope.
  - cases: "jax/mish/float16/output"
    where: x < -12
    kind: bug
    fails_with: value
    max_error: 4
    device: cpu
    reason: softplus(x) underflows float16 near x = -17, where x times it does not.
  - cases: "jax/{sigmoid,silu}/float16/{output,grad}"
    where: (x < -11) & (got == 0)
    kind: bug
    fails_with: value
    device: cpu
    reason: The sigmoid is 0 from x = -11.09 down, where exp(-x) overflows float16.
  - cases: "jax/{fmod,remainder,pow,rsqrt}/float16/grad"
    where: np.isinf(got) & (abs(expected) > finfo.max / 4)
    kind: bug
    fails_with: inf
    intermittent: true
    device: cpu
    reason: One factor of the gradient is rounded to float16, and overflows, before another scales it down.
  - cases: "jax/pow/float16/grad"
    where: abs(x) ** (y - 1) < finfo.tiny
    kind: bug
    fails_with: value
    max_error: 10
    intermittent: true
    device: cpu
    reason: The backward rounds x ** (y - 1) to a float16 subnormal before y scales it up.

  # Ops that JAX defines otherwise
  - cases: "jax/{topk,searchsorted}/*/output"
    kind: convention
    fails_with: dtype
    reason: Indices are int32, with no option.
  - cases: "jax/cumprod/int32/output"
    kind: convention
    fails_with: dtype
    reason: &narrow An int32 product stays int32, and wraps there.
  - cases: "jax/cumprod/int32/output"
    where: got == expected.astype(np.int32)
    kind: convention
    fails_with: value
    reason: *narrow
  - cases: "jax/pow/{int32,int64}/output"
    where: got == (x ** (y % 64)).astype(dtype)
    kind: bug
    fails_with: value
    reason: Only the low six bits of an integer exponent are used, so x ** 64 is 1.
  - cases: "jax/attention/{bfloat16,float32,float64}/{output,grad}"
    where: |
      seen = np.tri(query.shape[2], key.shape[2], dtype=bool) if causal else True
      return mask is not None and not (mask & seen).any(-1).all()
    kind: convention
    fails_with: value
    reason: A row with nothing to attend to gives the mean of the values, not zeros.

  # Bad arguments
  - cases:
      - "jax/embedding/*/error/{index_too_large,index_negative}"
      - "jax/{scatter_add,take_along_axis}/*/error/index_out_of_range"
      - "jax/one_hot/*/error/{index_too_large,index_negative}"
    kind: convention
    fails_with: no_error
    reason: Compiled code does not check indices. One that is out of range reads a fill value or is dropped.
    link: https://docs.jax.dev/en/latest/_autosummary/jax.numpy.ndarray.at.html
  - cases:
      - "jax/conv1d/*/error/filter_longer_than_x"
      - "jax/conv2d/*/error/filter_larger_than_x"
      - "jax/max_pool2d/*/error/window_larger_than_x"
    kind: convention
    fails_with: no_error
    reason: A window that does not fit gives an empty result.
  - cases:
      - "jax/conv_transpose2d/*/error/output_padding_reaches_stride"
      - "jax/max_pool2d/*/error/padding_over_half_the_window"
      - "jax/pad/*/error/too_wide*"
    kind: convention
    fails_with: no_error
    reason: JAX sets no limit on padding.
  - cases: "jax/quantile/*/error/{q_above_one,q_below_zero,q_empty,axes_empty}"
    kind: convention
    fails_with: no_error
    reason: jnp.quantile does not check the range of q, and takes an empty q or an empty list of axes.
  - cases: "jax/pad/*/error/unknown_mode"
    kind: convention
    fails_with: wrong_error
    raises: NotImplementedError
    reason: An unknown mode raises NotImplementedError.
  - cases: "jax/split/*/error/does_not_divide,sections=0"
    kind: convention
    fails_with: wrong_error
    raises: ZeroDivisionError
    reason: Zero sections raise ZeroDivisionError, as in NumPy.
  - cases: "jax/tile/*/error/negative_count"
    kind: bug
    fails_with: wrong_error
    raises: MLIRError
    reason: A negative count is not checked, and raises MLIRError in the compiler.
