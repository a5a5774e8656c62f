format: 1
failures:
  # float32 constants in float64. They touch most elements, so each entry covers only errors of float32's size.
  - cases: "paddle*/{batch_norm,layer_norm}/float64/output"
    where: float(np.float32(eps)) != eps
    kind: bug
    fails_with: value
    max_error: 3e6
    reason: &attribute A scalar attribute is held in float32, so a float64 result has only its precision.
  - cases: "paddle*/{batch_norm,layer_norm}/float64/grad"
    where: float(np.float32(eps)) != eps
    kind: bug
    fails_with: value
    max_error: 100
    reason: *attribute
  - cases: "paddle*/hardsigmoid/float64/{output,grad}"
    where: (abs(x) <= 3) & (abs(got - expected) < 4e-8 * np.maximum(1, abs(expected)))
    kind: bug
    fails_with: value
    reason: *attribute
  - cases: "paddle*/elu/float64/{output,grad}"
    where: (x <= 0) & (float(np.float32(alpha)) != alpha) & (abs(got - expected) < 1e-7)
    kind: bug
    fails_with: value
    reason: *attribute
  - cases: "paddle*/selu/float64/output"
    where: abs(got - expected) < 1e-7 * abs(expected)
    kind: bug
    fails_with: value
    device: cpu
    reason: selu's two constants are held in float32.
  - cases: "paddle*/selu/float64/grad"
    where: abs(got - expected) < 1e-6 * np.maximum(1, abs(expected))
    kind: bug
    fails_with: value
    device: cpu
    reason: The backward adds a float32 constant to the result, which leaves 3.5e-8 where the gradient is 0.
  - cases: "paddle_static/attention/float64/output"
    where: float(np.float32(factor := scale or query.shape[-1] ** -0.5)) != factor
    kind: bug
    fails_with: value
    max_error: 2e7
    reason: &scale A static graph holds the scale in float32.
  - cases: "paddle_static/attention/float64/grad"
    where: float(np.float32(factor := scale or query.shape[-1] ** -0.5)) != factor
    kind: bug
    fails_with: value
    max_error: 500
    reason: *scale
  - cases: "paddle_static/quantile/float64/output"
    where: (np.float32(q) != np.float64(q)).any()
    kind: bug
    fails_with: value
    max_error: 2e7
    reason: &q A static graph rounds q to float32.
  - cases: "paddle_static/quantile/float64/grad"
    where: (np.float32(q) != np.float64(q)).any()
    kind: bug
    fails_with: value
    max_error: 4e4
    reason: *q
  - cases: "paddle_static/clip/{float64,int64}/output"
    where: (expected != x) & (got.astype(np.float32) == expected.astype(np.float32))
    kind: bug
    fails_with: value
    reason: A static graph holds the bounds in float32.
  - cases: "paddle*/avg_pool2d/float64/grad"
    where: abs(got - expected) < 3e-7 * np.maximum(1, abs(expected))
    kind: bug
    fails_with: value
    device: cpu
    reason: The backward takes the reciprocal of the window's size in float32.
  - cases: "paddle*/interpolate/float64/output"
    where: mode != "nearest" and abs(got - expected) < 3e-7 * max(*x.shape[2:], *size) * abs(x[np.isfinite(x)]).max()
    kind: bug
    fails_with: value
    device: cpu
    reason: &weights The interpolation weights are held in float32.
  - cases: "paddle*/interpolate/float64/grad"
    where: mode != "nearest" and abs(got - expected) < 1e-6 * max(*x.shape[2:], *size) * np.maximum(1, abs(expected))
    kind: bug
    fails_with: value
    device: cpu
    reason: *weights
  - cases: "paddle*/vector_norm/float64/{output,grad}"
    where: ord == 3 and abs(got - expected) < 1e-6 * abs(expected)
    kind: bug
    fails_with: value
    device: cpu
    reason: 1 / ord is held in float32.
  - cases: "paddle*/vector_norm/{float32,float64}/grad"
    where: |
      power = (abs(x) ** ord).sum(None if axis is None else tuple(np.ravel(axis)), keepdims=True) ** (1 - 1 / ord)
      return 1 < ord < np.inf and abs(got / expected - power / (power + 1e-12)) < (1e-6 if ord == 2 else 4e-6)
    kind: bug
    fails_with: value
    device: cpu
    reason: The backward divides by norm ** (ord - 1) + 1e-12, so the gradient of the 2-norm at [1e-12] is 0.5.
  - cases: "paddle*/cross_entropy/float64/{output,grad}"
    where: label_smoothing > 0 and abs(got - expected) < 1e-7 * np.maximum(1, abs(expected))
    kind: bug
    fails_with: value
    reason: The smoothed labels are made in float32.

  # Other dtypes. The values are judged all the same.
  - cases: "paddle*/vecdot/int32/output"
    kind: convention
    fails_with: dtype
    reason: vecdot ends in sum, which widens int32 to int64.
  - cases: "paddle*/{cumprod,prod}/int32/output"
    kind: convention
    fails_with: dtype
    reason: &narrow An int32 product stays int32, and wraps there.
  - cases: "paddle*/{cumprod,prod}/int32/output"
    where: got == expected.astype(np.int32)
    kind: convention
    fails_with: value
    reason: *narrow
  - cases: "paddle*/one_hot/{int32,int64}/output"
    kind: convention
    fails_with: dtype
    reason: one_hot gives float32.
  - cases:
      - "paddle/median/{float16,bfloat16}/output"
      - "paddle_static/median/float16/output"
    kind: convention
    fails_with: dtype
    reason: The median of a half type is float32.
  - cases: "paddle_static/median/float16/grad"
    kind: bug
    fails_with: exception
    message: trying to retrieve (float32)
    reason: A static graph takes the float16 cotangent for the float32 of the result.

  # Unstable formulas and clamps
  - cases: "paddle*/softmax/{float32,float64}/output"
    where: (expected < np.exp(-64)) & (got < 1.01 * np.exp(-64))
    kind: bug
    fails_with: value
    device: cpu
    reason: &clamp >-
      The softmax kernels clamp x - max(x) at -64, so no probability is below 1.6e-28 and no logarithm below
      -64.
  - cases: "paddle*/log_softmax/{float32,float64}/output"
    where: (expected < -64) & (got <= -64) & (got > -64.01 - np.log(x.shape[axis]))
    kind: bug
    fails_with: [value, inf]
    device: cpu
    reason: *clamp
  - cases: "paddle*/cross_entropy/{float32,float64}/output"
    where: (special.log_softmax(x, 1) < -64).any() & (got < expected)
    kind: bug
    fails_with: [value, inf]
    device: cpu
    reason: *clamp
  - cases: "paddle*/attention/{float32,float64}/{output,grad}"
    where: |
      largest = np.prod([np.abs(each).max(where=np.isfinite(each), initial=1) for each in (query, key, value)])
      return abs(got - expected) < np.exp(-64) * largest * query.shape[2] * key.shape[2] * value.shape[3]
    kind: bug
    fails_with: value
    intermittent: true
    device: cpu
    reason: The softmax clamps x - max(x) at -64, so a key that is masked or far behind keeps a weight of 1.6e-28.
  - cases: "paddle*/{elu,selu}/{float32,float64}/output"
    where: (-0.1 < x) & (x < 0) & (abs(got - expected) < 4 * finfo.eps + 1e-7 * abs(expected))
    kind: bug
    fails_with: value
    device: cpu
    reason: exp(x) - 1 in place of expm1(x) loses small negative x.
  - cases:
      - "paddle*/{log_sigmoid,mish,softplus}/{float32,float64}/output"
      - "paddle*/mish/{float32,float64}/grad"
    where: (abs(expected) < 0.1) & (abs(got - expected) < 4 * finfo.eps * abs(x))
    kind: bug
    fails_with: value
    device: cpu
    reason: log(1 + exp(x)) in place of log1p loses the tail, so that softplus(-17) is 0.
  - cases: "paddle*/softplus/float64/output"
    where: (x > 20) & (got == x)
    kind: convention
    fails_with: value
    reason: softplus(x) is x past its default threshold of 20, which is up to 2e-9 too small.
  - cases: "paddle*/silu/{float32,float64}/grad"
    where: ~np.isfinite(got) & (x < 8 - np.log(finfo.max))
    kind: bug
    fails_with: [nan, inf]
    device: cpu
    reason: The backward multiplies by exp(-x), which overflows for x far below zero.
  - cases: "paddle*/silu/float32/grad"
    where: (x > 1e30) & (abs(got / expected - 1 - x * np.exp(-88.723)) < 2e-6)
    kind: bug
    fails_with: value
    intermittent: true
    device: cpu
    reason: The vectorised exp clamps -x at -88.723, and the backward multiplies that by x.
  - cases: "paddle*/{acosh,asinh}/{float32,float64}/grad"
    where: ((got == 0) | np.isnan(got)) & (x * x > finfo.max)
    kind: bug
    fails_with: [value, nan]
    device: cpu
    reason: The backward squares x, which overflows. That gives 0, or NaN by the vectorised float32 sqrt(inf).
  - cases: "paddle*/swiglu/float32/grad"
    where: (tensor == "x") & (x > 50) & (abs(got / expected - 1) < 2 * finfo.eps * x)
    kind: bug
    fails_with: value
    device: cpu
    reason: The derivative of silu adds 1 to x and takes x away again, so it is 0 for large x, where it should be 1.
  - cases: "paddle*/swiglu/{float32,float64}/output"
    where: ~np.isfinite(got) & (abs(x * y) > finfo.max)
    kind: bug
    fails_with: [nan, inf]
    device: cpu
    reason: x * y is formed first, and overflows where silu(x) * y does not.
  - cases: "paddle*/gelu/{float32,float64}/output"
    where: (got == np.inf) & (x > finfo.max / 2)
    kind: bug
    fails_with: inf
    device: cpu
    reason: gelu is inf past half the largest float.
  - cases: "paddle*/hardswish/{float32,float64}/output"
    where: (got == np.inf) & (x > finfo.max / 6.01)
    kind: bug
    fails_with: inf
    device: cpu
    reason: x is multiplied by 6 before it is divided by 6, which overflows.
  - cases: "paddle*/hypot/{float32,float64}/{output,grad}"
    where: |
      overflows = (np.hypot(x, y) > finfo.max**0.5) & ((got == 0) | ~np.isfinite(got))
      return overflows | (np.hypot(x, y) < 4 * finfo.tiny**0.5)
    kind: bug
    fails_with: [value, nan, inf]
    reason: hypot is sqrt(x**2 + y**2), so squares overflow and underflow, and the gradient at (0, 0) is NaN.
  - cases: "paddle*/std/{float32,float64}/grad"
    where: (x.std(None if axis is None else tuple(np.ravel(axis)), keepdims=True) == 0) & np.isnan(got)
    kind: bug
    fails_with: nan
    reason: std is composed with sqrt, so its gradient where it is 0 is NaN and no subgradient.
  - cases: "paddle*/group_norm/{float32,float64}/{output,grad}"
    where: |
      groups = x.reshape(len(x), num_groups, -1)
      lost = finfo.eps * np.nanmax(groups.mean(-1) ** 2 / (groups.var(-1) + eps))
      return lost > 0.01 or lost > 100 * finfo.eps and abs(got - expected) < 100 * lost * np.maximum(1, abs(expected))
    kind: bug
    fails_with: value
    device: cpu
    reason: The variance is E[x**2] - E[x]**2, which cancels where the mean is large beside the spread.
  - cases: "paddle*/group_norm/{float32,float64}/grad"
    where: tensor != "bias" and (abs(weight) < 0.05 * np.maximum(abs(bias), 1e-9)).any()
    kind: bug
    fails_with: value
    device: cpu
    reason: The backward recovers x from (y - bias) / weight, which fails for a small or zero weight.
  - cases: "paddle*/logcumsumexp/{float32,float64}/grad"
    where: |
      # A gradient is the difference of two sums, and has their error. `terms` is their size for a dout of 1.
      size, result = abs(x).max(), np.logaddexp.accumulate(x, axis)
      terms = np.exp(x + np.flip(np.logaddexp.accumulate(np.flip(-result, axis), axis), axis))
      lost = np.expm1(max(2, x.shape[axis] ** 0.5 / 4) * finfo.eps * size)
      return size > 15 and abs(got - expected) < np.fmax(abs(expected), terms).clip(1) * lost
    kind: bug
    fails_with: value
    device: cpu
    reason: The backward adds log(dout) to values as large as x, which rounds dout away.
  - cases: "paddle*/logcumsumexp/float32/grad"
    where: x.ndim > 0 and x.shape[axis] > 10_000
    kind: bug
    fails_with: value
    max_error: 10
    intermittent: true
    device: cpu
    reason: The backward scans the logarithms of positive and negative cotangents apart, and their long sums cancel.
  - cases: "paddle*/logsumexp/float32/grad"
    where: (x > 1e6) & (got / expected > 1) & (got / expected < x.size + 1)
    kind: bug
    fails_with: value
    device: cpu
    reason: The gradient is exp(x - result), which is 1 and not 1/2 for two equal x once the result has rounded to x.
  - cases: "paddle*/prod/{float32,float64}/grad"
    where: (x == 0) & np.isnan(got)
    kind: bug
    fails_with: nan
    device: cpu
    reason: The backward is prod / x, which is NaN where x is 0.
  - cases: ["paddle*/median/{float32,float64}/output", "paddle/median/bfloat16/output"]
    where: np.isinf(got) & (abs(expected) > finfo.max / 2)
    kind: bug
    fails_with: inf
    reason: The two middle elements are added before they are halved.
  - cases: "paddle*/median/{float32,float64}/grad"
    where: >-
      ((got == 0) | np.isclose(got, 2 * expected))
      & np.isclose(np.quantile(x, 0.5, axis, method="lower"), np.quantile(x, 0.5, axis, method="higher"), finfo.eps, 0).any()
    kind: bug
    fails_with: value
    intermittent: true
    reason: Where the mean of the two middle elements rounds to one of them, that one gets the whole gradient.
  - cases:
      - "paddle*/embedding/{float16,bfloat16}/grad"
      - "paddle*/take/bfloat16/grad"
    where: np.unique(indices, return_counts=True)[1].max() > 100
    kind: bug
    fails_with: value
    max_error: 100
    device: cpu
    reason: The gradients of repeated indices are summed in half precision.
  - cases: "paddle/{repeat,interpolate}/bfloat16/grad/many_copies*"
    where: got == 512
    kind: bug
    fails_with: value
    device: cpu
    reason: &copies The gradients of an element's copies are summed in half precision, where the sum stops growing.
  - cases: "paddle*/{repeat,interpolate}/float16/grad/many_copies*"
    where: (got > 0.7 * expected) & (got < 1.05 * expected)
    kind: bug
    fails_with: value
    intermittent: true
    device: cpu
    reason: *copies
  - cases: "paddle*/sequence_pool/float16/output"
    where: mode != "max" and (max(x.lod[0]) > 100 or np.isinf(got) & (np.nansum(abs(x.data)) > finfo.max))
    kind: bug
    fails_with: [value, inf]
    max_error: 400
    device: cpu
    reason: segment_sum and segment_mean add up in float16.

  # Special values
  - cases: "paddle*/{attention,cross_entropy,softmax}/float32/output"
    where: np.isnan(expected) & np.isfinite(got)
    kind: bug
    fails_with: nan
    intermittent: true
    device: cpu
    reason: The vectorised softmax drops a NaN, and the row comes out finite.
  - cases: "paddle*/{exp,logaddexp}/{float32,float64}/output"
    where: abs(got - expected) < finfo.tiny
    kind: bug
    fails_with: value
    intermittent: true
    device: cpu
    reason: The vectorised exp clamps its argument, so float32 exp(-inf) is 2.9e-39 and not 0.
  - cases: "paddle*/pow/float64/output"
    where: np.isinf(got) & (abs(expected) > 0.999 * finfo.max)
    kind: bug
    fails_with: inf
    intermittent: true
    device: cpu
    reason: The vectorised pow overflows at the largest float64, where the result is just finite.
  - cases: "paddle*/sqrt/float32/output"
    where: (x == np.inf) | (x < 0) & (x > -finfo.tiny)
    kind: bug
    fails_with: nan
    intermittent: true
    device: cpu
    reason: The vectorised sqrt is NaN at inf, and inf at a negative subnormal. The scalar loop is right.
  - cases: "paddle*/log_sigmoid/{float32,float64}/output"
    where: x == -np.inf
    kind: bug
    fails_with: nan
    device: cpu
    reason: log_sigmoid(-inf) is NaN.
  - cases: "paddle*/relu/{float32,float64}/output"
    where: np.isnan(x) & (got == 0)
    kind: bug
    fails_with: nan
    device: cpu
    reason: relu(NaN) is 0.
  - cases: "paddle/leaky_relu/{float32,float64}/output"
    where: (negative_slope == 0) & (x == -np.inf)
    kind: bug
    fails_with: inf
    device: cpu
    reason: With a slope of 0, -inf stays -inf.
  - cases: "paddle*/{argmax,argmin}/{float32,float64}/output"
    where: |
      largest, smallest = (np.argmax(np.fmax(each, -np.inf), axis, keepdims=keepdims) for each in (x, -x))
      return np.isnan(x).any(axis, keepdims=keepdims) & ((got == largest) | (got == smallest))
    kind: convention
    fails_with: value
    device: cpu
    reason: A NaN is passed over, where the spec gives the first NaN.
  - cases: "paddle*/{argmax,argmin}/{float32,float64}/output"
    where: (abs(x) >= finfo.max).all(axis, keepdims=keepdims) & (got == 0)
    kind: bug
    fails_with: value
    device: cpu
    reason: The search starts from the last finite number, so it does not find that number among infinities.
  - cases: ["paddle/clip/{float32,float64}/output", "paddle_static/clip/float32/output"]
    where: np.isinf(expected) & (got == np.sign(x) * finfo.max)
    kind: bug
    fails_with: inf
    reason: &absent An absent bound is replaced by a finite one, which clips infinities and the largest integers.
  - cases: "paddle*/clip/{int32,int64}/output"
    where: (expected == x) & (abs(got.astype(float)) > 0.999999 * np.iinfo(dtype).max)
    kind: bug
    fails_with: value
    reason: *absent
  - cases:
      - "paddle*/{equal,not_equal}/{float32,float64}/output"
      - "paddle/{equal,not_equal}/bfloat16/output"
    where: abs(x - y) < 1e-15
    kind: bug
    fails_with: value
    device: cpu
    reason: Floats that differ by less than 1e-15 count as equal.
  - cases:
      - "paddle*/cast/{bfloat16,float32,float64}/output"
      - "paddle*/exp/float16/output"
    where: (expected < 3e-8) & (expected > -3e-8) & (abs(got) < 2.5e-4)
    kind: bug
    fails_with: value
    intermittent: true
    device: cpu
    reason: "The conversion to float16 turns some tiny values into larger ones: -3.7e-25 becomes -6.85e-6."
  - cases: "paddle*/{logaddexp,logsumexp}/{float32,float64}/output"
    where: np.isnan(got) & np.isinf(expected)
    kind: bug
    fails_with: nan
    device: cpu
    reason: The maximum is subtracted even where it is infinite, which gives NaN.
  - cases: "paddle*/logcumsumexp/{float32,float64}/output"
    where: ~np.isfinite(expected)
    kind: bug
    fails_with: [nan, inf]
    device: cpu
    reason: The scan starts from the lowest finite value and not -inf, drops NaN, and gives NaN for inf and inf.
  - cases: "paddle*/max_pool2d/{float32,float64}/output"
    where: (expected < -3.4e38) & (got == np.finfo(np.float32).min)
    kind: bug
    fails_with: [value, inf]
    device: cpu
    reason: The maximum starts from the lowest float32 and not -inf, in float64 too.
  - cases: "paddle*/{max_pool2d,sequence_pool}/{float16,float32,float64}/output"
    where: np.isnan(expected)
    kind: bug
    fails_with: nan
    intermittent: true
    device: cpu
    reason: A maximum drops a NaN that is not last in its window or segment.
  - cases: "paddle*/vector_norm/{float32,float64}/output"
    where: (ord == np.inf) & np.isnan(expected)
    kind: bug
    fails_with: nan
    intermittent: true
    device: cpu
    reason: The infinity norm over all axes drops a NaN.
  - cases: "paddle*/quantile/{float32,float64}/output"
    where: np.isnan(got) & np.isinf(x).any()
    kind: bug
    fails_with: nan
    reason: Interpolation with an infinite neighbour gives NaN, even at weight 0.
  - cases: "paddle*/searchsorted/{float32,float64}/output"
    where: ~np.isfinite(values) | ~np.isfinite(x).all() & (got == len(x))
    kind: bug
    fails_with: value
    device: cpu
    reason: inf and NaN are placed at the end of x, even where x holds them, and a NaN in x misleads the search.

  # Integers
  - cases: "paddle*/matmul/{int32,int64}/output"
    where: |
      size = abs(x.astype(float)) @ abs(y.astype(float))
      return (size > 0.999 * np.iinfo(dtype).max) | (size >= 2**24) & (abs(got - expected) < 1e-5 * size)
    kind: bug
    fails_with: value
    device: cpu
    reason: &floating Integers are computed in floating point, so large ones are rounded, and results do not wrap.
  - cases: "paddle*/pow/{int32,int64}/output"
    where: |
      rounded = x.astype(float) ** y
      return (abs(rounded) >= np.iinfo(dtype).max) | (abs(got - rounded) <= 1e-15 * abs(rounded))
    kind: bug
    fails_with: value
    device: cpu
    reason: *floating
  - cases: "paddle*/pad/int64/output"
    where: (expected == value) & np.isin(got, [int(float(value)), int(np.float32(value))])
    kind: bug
    fails_with: value
    device: cpu
    reason: The padding value goes through a float64, and in a static graph through a float32.
  - cases: "paddle*/trunc/int64/output"
    where: got == x.astype(float).astype(dtype)
    kind: bug
    fails_with: value
    device: cpu
    reason: *floating

  # Attrs, shapes and ties
  - cases: "paddle*/attention/{float32,float64}/{output,grad}"
    where: scale == 0
    kind: bug
    fails_with: value
    device: cpu
    reason: scale=0 is taken for no scale, so the default is used.
  - cases: "paddle*/attention/{float32,float64}/{output,grad}"
    where: causal and np.nanmax(abs(query), initial=0) * np.nanmax(abs(key), initial=0) > 1e3
    kind: bug
    fails_with: value
    intermittent: true
    device: cpu
    reason: The causal mask adds -1e4 and not -inf, so a later key with a large enough score is attended to.
  - cases: "paddle*/attention/{float32,float64}/{output,grad}"
    where: mask is not None and not mask.any(-1).all()
    kind: convention
    fails_with: nan
    device: cpu
    reason: A row with nothing to attend to gives NaN, where the spec has zeros.
  - cases: "paddle*/attention/float32/{output,grad}"
    where: |
      if mask is None or key.shape[2] < 8:
          return False
      empty = ~mask.any(-1, keepdims=True)
      return empty.any() if tensor in ("key", "value") else empty
    kind: bug
    fails_with: value
    intermittent: true
    device: cpu
    reason: From 8 keys on, the vectorised softmax gives every key the same weight in a row where all are masked.
  - cases: "paddle*/cross_entropy/{float32,float64}/{output,grad}"
    where: label_smoothing > 0 and (target == ignore_index).any()
    kind: bug
    fails_with: [value, inf]
    reason: With label smoothing, ignore_index is not applied.
  - cases: "paddle*/cross_entropy/{float32,float64}/{output,grad}"
    where: label_smoothing > 0 and not 0 <= ignore_index < x.shape[1] and (target == ignore_index).any()
    kind: bug
    fails_with: exception
    message: Illegal index value
    intermittent: true
    reason: With label smoothing, ignore_index is not applied, so one that is no class raises.
  - cases: "paddle*/cross_entropy/{float32,float64}/{output,grad}"
    where: label_smoothing > 0 and reduction == "mean" and ignore_index >= 0
    kind: bug
    fails_with: value
    reason: With label smoothing and an ignore_index, the mean is divided by the number of classes too.
  - cases: "paddle*/cross_entropy/{float32,float64}/{output,grad}"
    where: label_smoothing > 0 and reduction == "none"
    kind: bug
    fails_with: [shape, exception]
    message: has shape
    reason: With label smoothing, reduction="none" keeps an axis of size 1.
  - cases: "paddle*/cross_entropy/{float32,float64}/{output,grad}"
    where: reduction == "mean" and ignore_index < 0 and (target == ignore_index).any()
    kind: bug
    fails_with: value
    reason: With a negative ignore_index, the default, the mean is divided by all targets, the ignored ones too.
  - cases: "paddle*/{avg_pool2d,max_pool2d}/{float16,float32,float64}/{output,grad}"
    where: |
      window, step, pad = (np.broadcast_to(each, 2) for each in (kernel_size, stride or kernel_size, padding))
      size = np.array(x.shape[2:])
      last_start = -((window - size - 2 * pad) // step) * step - pad
      return ceil_mode and (last_start >= size).any()
    kind: convention
    fails_with: [shape, exception]
    message: has shape
    reason: With ceil_mode, Paddle keeps a last window that starts in the padding or past it.
  - cases: "paddle*/quantile/{float32,float64}/{output,grad}"
    where: np.shape(q) == (1,)
    kind: convention
    fails_with: [shape, exception]
    message: has shape
    reason: A list of one q adds no leading axis.
  - cases: "paddle*/slice/*/{output,grad}"
    where: steps is not None and min(axes) < 0
    kind: convention
    fails_with: exception
    message: The axis should be greater than or equal to 0
    intermittent: true
    reason: strided_slice refuses a negative axis, though slice takes one.
  - cases: "paddle*/repeat/*/{output,grad}"
    where: repeats == 0
    kind: bug
    fails_with: exception
    raises: ValueError
    message: repeats should be larger than zero
    reason: repeat_interleave refuses a count of 0.
  - cases: "paddle*/split/*/{output,grad}"
    where: -1 in np.ravel(sections) and sum(sections) + 1 == x.shape[axis]
    kind: bug
    fails_with: exception
    raises: ValueError
    message: other than unknown section must be less than
    reason: split refuses a -1 that stands for an empty part, though it takes a 0.
  - cases: "paddle*/topk/*/{output,grad}"
    where: k == 0
    kind: bug
    fails_with: exception
    raises: ValueError
    message: k in the topk must >= 1
    reason: topk refuses k=0.
  - cases: "paddle_static/topk/*/output"
    where: x.size == 0 and k > 0
    kind: bug
    fails_with: exception
    raises: ValueError
    message: negative dimensions are not allowed
    device: cpu
    reason: In a static graph, the results for an empty x have a size of -1 in place of k.
  - cases: "paddle*/interpolate/*/{output,grad}"
    where: mode == "bilinear" and 1 in size and not align_corners
    kind: bug
    fails_with: [value, nan]
    device: cpu
    reason: Bilinear resizing to a size of 1 takes the first row or column, and not the centre.
  - cases: "paddle*/matmul/{float32,float64}/grad"
    where: 2 < min(x.ndim, y.ndim) < max(x.ndim, y.ndim)
    kind: bug
    fails_with: exception
    message: [dimension size, has shape]
    device: cpu
    reason: >-
      Where batches of different ranks are broadcast, the backward raises, and a static graph infers a wrong
      shape.
  - cases:
      - "paddle*/take/{float32,float64}/grad"
      - "paddle/take/bfloat16/grad"
    where: indices.ndim == 0 and axis % x.ndim > 0
    kind: bug
    fails_with: value
    device: cpu
    reason: With a 0-d index on a later axis, gather's backward fills only the first batch.
  - cases: "paddle*/scatter_add/{float32,float64}/grad"
    where: tensor == "updates" and indices < 0
    kind: bug
    fails_with: [value, nan, inf]
    device: cpu
    reason: The gradient of an update whose index is negative is read from outside dout.
  - cases: "paddle*/vector_norm/{float32,float64}/grad"
    where: ord == np.inf
    kind: bug
    fails_with: subgradient
    device: cpu
    reason: The infinity norm gives each of several ties the whole gradient.
  - cases: "paddle*/sequence_pool/*/grad"
    where: mode == "max"
    kind: bug
    fails_with: subgradient
    intermittent: true
    device: cpu
    reason: segment_max gives each of several ties the whole gradient.

  # Bad arguments that are accepted
  - cases: "paddle*/{argmax,argmin,max,min}/{float32,float64,int32,int64}/error/empty_slice"
    kind: bug
    fails_with: no_error
    device: cpu
    reason: An empty slice gives uninitialised memory.
  - cases: "paddle*/median/{float16,bfloat16,float32,float64}/error/empty_slice"
    kind: convention
    fails_with: no_error
    reason: The median of an empty slice is NaN.
  - cases: "paddle*/embedding/{float16,bfloat16,float32,float64}/error/index_negative"
    kind: bug
    fails_with: no_error
    device: cpu
    reason: An index of -1 reads from before the table.
  - cases: "paddle*/take/*/error/axis_out_of_range,axis=-3"
    kind: bug
    fails_with: no_error
    intermittent: true
    device: cpu
    reason: gather does not check a negative axis against the rank.
  - cases: "paddle/permute_dims/{float16,bfloat16,float32,float64,int32,int64,bool}/error/not_a_permutation,axes=0_"
    kind: bug
    fails_with: no_error
    device: cpu
    reason: transpose takes a permutation that is too short.
  - cases:
      - "paddle*/slice/{float16,bfloat16,float32,float64,int32,int64,bool}/error/bad_axes,axes=0_2"
      - "paddle*/slice/{float16,bfloat16,float32,float64,int32,int64,bool}/error/bad_axes,axes=1_-1"
    kind: bug
    fails_with: no_error
    device: cpu
    reason: slice takes an axis that is out of range, or named twice.
  - cases: "paddle*/searchsorted/{float32,float64,int32,int64}/error/unknown_side"
    kind: bug
    fails_with: no_error
    reason: An unknown side is not refused.
  - cases:
      - "paddle*/{avg_pool2d,max_pool2d}/{float16,float32,float64}/error/window_larger_than_x"
      - "paddle*/{avg_pool2d,max_pool2d}/{float16,float32,float64}/error/padding_over_half_the_window"
    kind: convention
    fails_with: no_error
    reason: Paddle allows a window larger than x, and padding over half the window.
  - cases: "paddle*/flip/{float32,float64,int32,int64,bool}/error/bad_axis,axis=1_-1"
    kind: convention
    fails_with: no_error
    device: cpu
    reason: Paddle allows an axis to be named twice.
  - cases: "paddle*/outer/{bfloat16,float32,float64,int32,int64}/error/matrix"
    kind: convention
    fails_with: no_error
    reason: outer flattens its inputs.
  - cases: "paddle*/pad/{float32,float64,int32,int64}/error/too_wide,mode=wrap"
    kind: convention
    fails_with: no_error
    device: cpu
    reason: Circular padding may be wider than the axis.
  - cases: "paddle*/quantile/{float32,float64}/error/axes_empty"
    kind: convention
    fails_with: no_error
    reason: An empty list of axes means all of them.

  # Cases that cannot be run
  - cases: "paddle*/matmul/{int32,int64}/output"
    where: min(np.prod(x.shape[:-2]), np.prod(y.shape[:-2])) > 1 and x.shape[:-2] != y.shape[:-2]
    run: false
    kind: bug
    fails_with: crash
    device: cpu
    versions: {paddlepaddle: "<3.4"}
    reason: >-
      An integer matmul that broadcasts one batch over another allocates too small a result, and corrupts the
      heap.
  - cases: "paddle*/cumprod/*/grad"
    where: x.ndim > 0 and x.shape[axis] > 600
    run: false
    kind: bug
    fails_with: timeout
    device: cpu
    versions: {paddlepaddle: "<3.4"}
    reason: The time of the backward grows as the cube of the length.
  - cases: "paddle*/log_softmax/*/{output,grad}"
    where: x.ndim > 0 and x.shape[axis] > 10_000
    run: false
    kind: bug
    fails_with: timeout
    device: cpu
    versions: {paddlepaddle: "<3.4"}
    reason: The time of the forward grows as the square of the length.
  - cases: "paddle*/{max,min}/*/grad"
    where: x.size * (x.size if axis is None else np.prod([x.shape[each] for each in np.ravel(axis)])) > 1e8
    run: false
    kind: bug
    fails_with: timeout
    device: cpu
    versions: {paddlepaddle: "<3.4"}
    reason: The time of the backward of amax and amin grows as the size of x times the number of elements reduced.
