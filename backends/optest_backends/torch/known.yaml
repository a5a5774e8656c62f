format: 1
failures:
  # Special values and the ends of the range
  - cases:
      - "torch{,_compile}/fmod/{bfloat16,float32,float64}/output"
      - "torch/remainder/{bfloat16,float32,float64}/output"
    where: np.isnan(got) & (abs(x / y) > finfo.max)
    kind: convention
    fails_with: nan
    intermittent: true
    device: cpu
    cpu: AVX2
    reason: The vectorised fmod gives NaN where x / y overflows. The scalar loop is right.
    link: &extremal https://docs.pytorch.org/docs/stable/notes/numerical_accuracy.html#extremal-values
  - cases: "torch{,_compile}/{sinh,cosh}/{bfloat16,float32,float64}/{output,grad}"
    where: np.isinf(got) & (abs(x) > np.log(finfo.max) - 0.8)
    kind: convention
    fails_with: inf
    intermittent: true
    device: cpu
    cpu: AVX2
    reason: The vectorised sinh and cosh overflow where exp(|x|) does, though half of it is finite.
    link: *extremal
  - cases: "torch/gelu/{float16,bfloat16,float32}/output"
    where: ~np.isfinite(got) & (x > 1.7e38)
    kind: bug
    fails_with: [nan, inf]
    intermittent: true
    device: cpu
    cpu: AVX512F
    reason: On a CPU with AVX-512, gelu(inf) is NaN and gelu(3e38) is inf.
  - cases: "torch/gelu/float32/output"
    where: (x > -6) & (x < -1) & (abs(got - expected) < 3.5 * finfo.eps * abs(x))
    kind: bug
    fails_with: value
    intermittent: true
    device: cpu
    cpu: AVX512F
    reason: On a CPU with AVX-512, oneDNN's erf is right only to about 7e-7, so gelu(-3.37) keeps three digits.
  - cases: "torch{,_compile}/{conv1d,conv2d,conv_transpose2d}/bfloat16/output"
    where: |
      spoilt_samples = ~np.isfinite(x).all(tuple(range(1, x.ndim)), keepdims=True)
      return x.shape[1] // groups % 2 == 1 and np.isnan(got) & spoilt_samples
    kind: bug
    fails_with: nan
    intermittent: true
    device: cpu
    reason: >-
      With oneDNN's bfloat16 kernels and an odd number of channels a group, a NaN or an infinity gives NaN in
      results that do not depend on it, or that are infinite.
  - cases: "torch{,_compile}/{linear,matmul}/bfloat16/output"
    where: x.shape[-1] % 2 == 1 and np.isnan(got) & np.isinf(expected)
    kind: bug
    fails_with: nan
    intermittent: true
    device: cpu
    reason: With oneDNN's bfloat16 kernels and an odd inner size, an infinite result can be NaN.
  - cases: "torch{,_compile}/hardswish/{bfloat16,float32,float64}/output"
    where: (got == np.inf) & (x > finfo.max / 6.01)
    kind: convention
    fails_with: inf
    device: cpu
    reason: x is multiplied by 6 before it is divided by 6, which overflows past a sixth of the largest float.
    link: *extremal
  - cases: "torch/lgamma/float32/output"
    where: (got == np.inf) & (expected > 0.98 * finfo.max)
    kind: convention
    fails_with: inf
    intermittent: true
    device: cpu
    cpu: AVX2
    reason: lgamma is inf where the result is within 2% of the largest float.
    link: *extremal
  - cases: "torch{,_compile}/erf/{float16,bfloat16}/output"
    where: (abs(x) < 1e-4) & (abs(got - expected) < 1e-6)
    kind: bug
    fails_with: value
    intermittent: true
    device: cpu
    cpu: AVX2
    reason: In half types erf has an absolute error of about 3e-7 near 0, so erf(1e-10) is 0.
  - cases: "torch{,_compile}/attention/*/output"
    where: (got == 0) & np.isnan(expected)
    kind: bug
    fails_with: nan
    intermittent: true
    device: cpu
    cpu: AVX2
    reason: A row whose scores are all NaN gives zeros, if it has fewer keys than a vector holds.
  - cases: "torch{,_compile}/attention/*/{output,grad}"
    where: causal and scale is not None and scale <= 0 and np.isnan(got)
    kind: bug
    fails_with: nan
    intermittent: true
    device: cpu
    reason: The causal mask's -inf is multiplied by the scale, which gives NaN for a scale of 0 or less.
  - cases: "torch{,_compile}/searchsorted/*float*/output"
    where: np.isnan(x).any() & (got > expected)
    kind: bug
    fails_with: value
    device: cpu
    reason: The search takes a NaN in the sorted array for smaller than every value, though sort puts NaN last.
  - cases: "torch{,_compile}/{quantile,median}/*/output"
    where: np.isnan(got) & np.isinf(x).any()
    kind: convention
    fails_with: nan
    reason: quantile is defined as a + (b - a) * fraction, so an infinite neighbour can give NaN.
    link: https://docs.pytorch.org/docs/stable/generated/torch.quantile.html
  - cases: "torch{,_compile}/{pad,sequence_pad}/int64/output"
    where: (expected == value) & (got == int(float(value)))
    kind: bug
    fails_with: value
    reason: The padding value goes through a float64, which rounds an integer past 2 ** 53.

  # Gradients
  - cases: "torch{,_compile}/hypot/*/grad"
    where: (x == 0) & (y == 0)
    kind: bug
    fails_with: nan
    reason: The gradient at (0, 0) is 0 / 0, though vector_norm's is 0 there.
  - cases:
      - "torch{,_compile}/{asinh,acosh}/{float32,float64}/grad"
      - "torch/{asinh,acosh}/{float16,bfloat16}/grad"
      - "torch/atan/float16/grad"
    where: (got == 0) & (x * x > finfo.max)
    kind: bug
    fails_with: value
    reason: The backward squares x, which overflows, so the gradient is 0 from 1.8e19 on, or from 256 in float16.
  - cases: "torch/hardsigmoid/float64/grad"
    where: abs(got / expected - 6 * float(np.float32(1 / 6))) < 3e-9
    kind: bug
    fails_with: value
    device: cpu
    reason: The slope is float32's 1 / 6 in float64 too, so every gradient is off by 3e-8 of itself.
  - cases: "torch/{layer_norm,group_norm}/float32/grad"
    where: |
      cancels = tensor == "weight" and np.ptp(x) < 1e-4 * abs(x).max()
      return cancels and abs(got - expected) < 4 * finfo.eps * abs(x).sum() / eps**0.5
    kind: bug
    fails_with: value
    intermittent: true
    device: cpu
    reason: The weight's gradient scales x and the mean before it subtracts them, which cancels where the mean is large.
  - cases: "torch/group_norm/*/{output,grad}/*channels-last*"
    where: |
      groups = x.reshape(len(x), num_groups, -1)
      mean, var = (each.repeat(groups.shape[2]).reshape(x.shape) for each in (groups.mean(-1), groups.var(-1) + eps))
      lost = min(finfo.eps, 2**-23) * mean**2 / var
      lost = np.nanmax(lost) if tensor == "weight" else lost
      size = np.maximum(abs(expected), var**-0.5 if tensor == "x" else 1)
      near_zero = lost > 0.1  # The variance may cancel fully, and then the error has no bound.
      most = (10 + groups.shape[2] ** 0.5) * lost * size  # The sum of the squares has its own roundings.
      return tensor != "bias" and (lost > 4 * finfo.eps) & (near_zero | (abs(got - expected) < most))
    kind: bug
    fails_with: value
    intermittent: true
    device: cpu
    reason: For a channels-last x the variance is E[x**2] - E[x]**2, which cancels where the mean is large.
  - cases: "torch/batch_norm/{float32,float64}/grad/*{weight,running_mean,running_var}.{strided,broadcast}*"
    where: (tensor == "x" or tensor == "weight" and not training) and np.prod(x.shape[2:]) == 1
    kind: bug
    fails_with: [value, nan, inf]
    intermittent: true
    device: cpu
    reason: &stride >-
      Where the channels of x lie last in memory, the backward reads the weight and the running statistics as if they
      were contiguous.
  - cases:
      - "torch/batch_norm/{float32,float64}/grad/*x.channels-last*{weight,running_mean,running_var}.{strided,broadcast}*"
    where: tensor == "x" or tensor == "weight" and not training
    kind: bug
    fails_with: [value, nan, inf]
    intermittent: true
    device: cpu
    reason: *stride
  - cases: "torch/batch_norm/*/grad/*transposed*"
    where: len(x) == 1 and x.ndim in (4, 5) and 1 < max(x.shape[2:]) == np.prod(x.shape[2:])
    kind: bug
    fails_with: [value, nan, inf]
    intermittent: true
    device: cpu
    reason: >-
      One transposed sample with one long spatial axis is also channels-last. The backward then reads x and dout in
      the same order, though only one of them is transposed.
  - cases: "torch/batch_norm/*/grad/*{x.,cotangent-}outer-two-swapped*"
    where: x.ndim == 4 and x.shape[3] == 1 < min(x.shape[1:3])
    kind: bug
    fails_with: [value, nan, inf]
    intermittent: true
    device: cpu
    reason: >-
      Images of one column with their channels and rows swapped are also channels-last. The backward then reads x and
      dout in the same order, though only one of them is swapped.
  - cases: "torch/conv_transpose2d/bfloat16/grad/*x.channels-last*"
    where: tensor == "weight" and np.max(dilation) > 1 and x.shape[-1] > 32
    kind: bug
    fails_with: [value, nan, inf]
    intermittent: true
    device: cpu
    cpu: AVX512F
    reason: With oneDNN's bfloat16 kernels, a dilation and a wide channels-last x, some weights get stray memory.
  - cases: "torch/{conv1d,conv2d}/bfloat16/grad"
    where: |
      step, pad, gap = (np.broadcast_to(each, x.ndim - 2) for each in (stride, padding, dilation))
      meets_x = np.array(True)
      for at, (size, taps) in enumerate(zip(x.shape[2:], weight.shape[2:])):
          starts = np.arange(-pad[at], size + pad[at] - gap[at] * (taps - 1), step[at])
          places = starts[:, None] + gap[at] * np.arange(taps)
          meets_x = meets_x[..., None] & ((places >= 0) & (places < size)).any(0)
      return tensor == "weight" and step.max() > 1 and ~meets_x
    kind: bug
    fails_with: [value, nan, inf]
    intermittent: true
    device: cpu
    reason: With oneDNN's bfloat16 kernels and a stride, a weight that meets only padding gets stray memory, not 0.
  - cases: "torch/logsumexp/float32/grad"
    where: (x > 1e6) & (got / expected > 1) & (got / expected < x.size + 1)
    kind: bug
    fails_with: value
    reason: The gradient is exp(x - result), which is 1 and not 1/2 for two equal x once the result has rounded to x.
  - cases: "torch{,_compile}/logcumsumexp/{float16,bfloat16}/grad"
    where: |
      # A gradient is the difference of two sums, and has their error. `terms` is their size for a dout of 1.
      size, result = np.maximum(abs(x).max(), -np.log(abs(expected).max())), np.logaddexp.accumulate(x, axis)
      terms = np.exp(x + np.flip(np.logaddexp.accumulate(np.flip(-result, axis), axis), axis))
      return size > 15 and abs(got - expected) < np.fmax(abs(expected), terms).clip(1) * np.expm1(2 * finfo.eps * size)
    kind: bug
    fails_with: value
    intermittent: true
    reason: The backward adds log|dout| to -result, and the larger of the two absorbs the other.
  - cases: "torch/logcumsumexp/{float16,bfloat16}/grad"
    where: x.ndim > 0 and x.shape[axis] > 100
    kind: bug
    fails_with: [value, precision]
    max_error: 30
    intermittent: true
    reason: The backward scans positive and negative cotangents apart in the half type, and their long sums cancel.
  - cases: "torch/sequence_pool/*/grad"
    where: mode == "max"
    kind: bug
    fails_with: subgradient
    intermittent: true
    device: cpu
    reason: segment_reduce shares only a positive cotangent among tied maxima. Each gets the whole of a negative one.
  - cases: "torch/pow/{float16,bfloat16}/grad"
    where: (tensor == "x") & (x < 0) & (abs(y) >= 2 / finfo.eps) & (got * expected < 0)
    kind: bug
    fails_with: [value, inf]
    intermittent: true
    reason: >-
      The backward rounds y - 1 to the half type, which makes a large one even and flips the sign for a negative
      x.
  - cases: "torch/fmod/{float16,bfloat16}/grad"
    where: tensor == "y" and np.trunc((x / y).astype(dtype).astype(float)) != np.trunc(x / y)
    kind: bug
    fails_with: [value, precision]
    max_error: 30
    intermittent: true
    reason: The backward rounds x / y to the half type and then truncates, so its quotient can be one over the forward's.

  # Sums that are kept in half precision
  - cases: "torch/{log_softmax,logsumexp,cross_entropy}/float16/output/zeros-*-65539"
    kind: bug
    fails_with: inf
    device: cpu
    reason: The sum of exponentials is rounded to float16 before its logarithm, and overflows from 65,520 terms.
  - cases: "torch/cross_entropy/float16/output"
    where: label_smoothing > 0 and np.nansum(abs(special.log_softmax(x, 1))) > finfo.max
    kind: bug
    fails_with: inf
    reason: Label smoothing sums the log-probabilities into float16 before it divides by the number of classes.
  - cases: "torch/cross_entropy/float16/output"
    where: reduction == "mean" and (got == np.inf) & (expected * len(x) > finfo.max)
    kind: bug
    fails_with: inf
    device: cpu
    reason: The losses are summed into float16 before they are divided by their number.
  - cases: "torch/{conv1d,conv2d,conv_transpose2d}/{float16,bfloat16}/grad"
    where: tensor == "weight" and len(x) > 1000 and abs(got) < abs(expected)
    kind: bug
    fails_with: value
    max_error: 300
    intermittent: true
    device: cpu
    reason: &batch Without oneDNN's half kernels, parameters' gradients are summed over the batch in the half type.
  - cases: "torch/{conv1d,conv2d,conv_transpose2d}/{float16,bfloat16}/grad"
    where: tensor != "x" and len(x) > 32
    kind: bug
    fails_with: [value, precision]
    max_error: 10
    intermittent: true
    device: cpu
    reason: *batch
  - cases: "torch/{conv1d,conv2d}/{float16,bfloat16}/grad"
    where: tensor == "x" and weight[0, 0].size > 32
    kind: bug
    fails_with: [value, precision]
    max_error: 10
    intermittent: true
    device: cpu
    reason: Without oneDNN's half kernels, the gradient of x is summed over the filter's taps in the half type.
  - cases: "torch/avg_pool2d/{float16,bfloat16}/grad"
    where: np.prod(np.broadcast_to(np.divide(kernel_size, stride or kernel_size), 2)) > 32
    kind: bug
    fails_with: [value, precision]
    max_error: 10
    intermittent: true
    device: cpu
    reason: The gradient is summed over the windows that overlap an element in the half type.
  - cases: "torch/layer_norm/{float16,bfloat16}/grad"
    where: tensor != "x" and x.size > 32 * x.shape[-1]
    kind: bug
    fails_with: [value, precision]
    max_error: 500
    intermittent: true
    device: cpu
    reason: The gradients of the weight and the bias are summed over rows in half precision, so they stop growing.
  - cases: "torch/{embedding,take}/{float16,bfloat16}/grad"
    where: np.unique(indices, return_counts=True)[1].max() > 100
    kind: bug
    fails_with: value
    max_error: 100
    device: cpu
    reason: &repeated The gradients of a repeated index are added up in the half type.
  - cases: "torch/{embedding,take}/{float16,bfloat16}/grad"
    where: np.unique(indices, return_counts=True)[1].max() > 16
    kind: bug
    fails_with: [value, precision]
    max_error: 10
    intermittent: true
    device: cpu
    reason: *repeated
  - cases: "torch/scatter_add/{float16,bfloat16}/output"
    where: (indices < 0).any() and np.unique(indices, return_counts=True)[1].max() > 100
    kind: bug
    fails_with: [value, inf]
    max_error: 300
    device: cpu
    reason: &put index_put, which serves negative indices, adds up the terms of a repeated index in the half type.
  - cases: "torch/scatter_add/{float16,bfloat16}/output"
    where: (indices < 0).any() and indices.shape[axis] > 32 and np.unique(indices, return_counts=True)[1].max() > 16
    kind: bug
    fails_with: [value, precision]
    max_error: 10
    intermittent: true
    device: cpu
    reason: *put
  - cases: "torch/pad/bfloat16/grad/many_copies"
    where: got == 512
    kind: bug
    fails_with: value
    device: cpu
    reason: &edge The gradients of an edge's copies are added up in the half type.
  - cases: "torch/pad/float16/grad/many_copies"
    kind: bug
    fails_with: value
    max_error: 5
    intermittent: true
    device: cpu
    reason: *edge
  - cases: "torch/attention/{float16,bfloat16}/grad"
    where: tensor != "query" and query.shape[1] > 100 * key.shape[1]
    kind: bug
    fails_with: [value, precision]
    max_error: 150
    intermittent: true
    device: cpu
    reason: The gradients of the heads that share a key head are added up in the half type.
  - cases: "torch/sequence_pool/{float16,bfloat16}/output"
    where: mode != "max" and (max(x.lod[0]) > 100 or np.isinf(got) & (np.nansum(abs(x.data)) > finfo.max))
    kind: bug
    fails_with: [value, inf]
    max_error: 400
    device: cpu
    versions: {torch: "<2.16"}
    reason: &segments segment_reduce adds up in the half type, so 1,000 bfloat16 ones come to 256.
  - cases: "torch/sequence_pool/{float16,bfloat16}/output"
    where: mode != "max" and max(x.lod[0]) > 32
    kind: bug
    fails_with: [value, precision]
    max_error: 10
    intermittent: true
    device: cpu
    versions: {torch: "<2.16"}
    reason: *segments
  - cases: "torch/prod/float16/output"
    where: |
      largest = np.fmax(abs(x), 1).prod(None if axis is None else tuple(np.ravel(axis)), keepdims=keepdims)
      return np.isinf(got) & (largest > finfo.max) | (abs(expected) < finfo.tiny)
    kind: bug
    fails_with: [value, inf]
    intermittent: true
    device: cpu
    reason: &prod The running product is kept in the half type, where it drifts, overflows or underflows.
  - cases: "torch/prod/float16/output"
    where: |
      largest = np.fmax(abs(x), 1).prod(None if axis is None else tuple(np.ravel(axis)), keepdims=keepdims)
      return np.isnan(got) & (expected == 0) & (largest > finfo.max)
    kind: bug
    fails_with: nan
    intermittent: true
    device: cpu
    reason: The running product overflows float16 before it meets a zero, which gives NaN.
  - cases: "torch/prod/float16/output"
    where: |
      least = np.fmin(abs(x), 1).prod(None if axis is None else tuple(np.ravel(axis)), keepdims=keepdims)
      return np.isnan(got) & np.isinf(expected) & (least < finfo.tiny * finfo.eps)
    kind: bug
    fails_with: nan
    intermittent: true
    device: cpu
    reason: The running product underflows float16 before it meets an infinity, which gives NaN.
  - cases: "torch/prod/bfloat16/grad"
    where: axis is None and x.size > 1000
    kind: bug
    fails_with: value
    max_error: 10
    intermittent: true
    device: cpu
    reason: *prod

  # Intermediates that leave float16's range, where the result does not
  - cases: "torch{,_compile}/conv_transpose2d/float16/output"
    where: ~np.isfinite(got) & (np.nanmax(abs(x)) * np.nansum(abs(weight)) > finfo.max)
    kind: convention
    fails_with: [nan, inf]
    intermittent: true
    device: cpu
    reason: &products Products are rounded to float16 before they are summed, so terms that would cancel overflow.
    link: *extremal
  - cases: "torch/vecdot/float16/output"
    where: ~np.isfinite(got) & (abs(x * y) > finfo.max).any(axis)
    kind: convention
    fails_with: [nan, inf]
    reason: *products
    link: *extremal
  - cases: "torch/mse_loss/float16/output"
    where: ((x - y) ** 2 > finfo.max).any()
    kind: convention
    fails_with: inf
    device: cpu
    reason: Each square is rounded to float16 before the mean, so one difference of 256 gives inf.
    link: *extremal
  - cases: "torch/batch_norm/float16/output"
    where: |
      mean, var = (each.reshape(-1, *[1] * (x.ndim - 2)) for each in (running_mean, running_var))
      return not training and np.isinf(got) & (abs(x - mean) / np.sqrt(var + eps) > (1 - 2 * finfo.eps) * finfo.max)
    kind: convention
    fails_with: inf
    intermittent: true
    device: cpu
    reason: If an input is not contiguous, the normalised x is rounded to float16 before the weight scales it down.
    link: *extremal
  - cases: "torch/batch_norm/float16/grad"
    where: tensor == "x" and training and x.size // x.shape[1] >= 65520
    kind: bug
    fails_with: value
    max_error: 10
    intermittent: true
    device: cpu
    reason: >-
      Where x and dout differ in layout, the backward rounds the size of a channel to float16. From 65,520 values that
      is inf, and the variance's term is lost.
  - cases: "torch/log10/float16/grad"
    where: (got == 0) & (abs(x) * np.log(10) > finfo.max)
    kind: bug
    fails_with: value
    reason: The backward rounds x * log(10) to float16, so the gradient is 0 from 28,464 on.
  - cases: "torch/atan2/float16/grad"
    where: ((got == 0) | ~np.isfinite(got)) & (x * x + y * y > 1 / finfo.tiny) | (x * x + y * y < finfo.tiny)
    kind: bug
    fails_with: [value, nan, inf]
    reason: The backward keeps x * x + y * y, its reciprocal and dout * x in float16.
  - cases:
      - "torch/{divide,reciprocal,rsqrt,tan,pow,exp2}/float16/grad"
      - "torch{,_compile}/{fmod,remainder}/float16/grad"
    where: np.isinf(got) & (abs(expected) > finfo.max / 4)
    kind: convention
    fails_with: inf
    intermittent: true
    reason: One factor of the gradient is rounded to float16, and overflows, before another scales it down.
    link: *extremal
  - cases: "torch/hypot/float16/grad"
    where: np.isinf(got) & (np.maximum(abs(x), abs(y)) > finfo.max / 2)
    kind: convention
    fails_with: inf
    reason: The cotangent times x overflows float16 before it is divided by the result.
    link: *extremal
  - cases: "torch/prod/float16/grad"
    where: (abs(expected * x) < finfo.tiny) & (abs(got * x) < 2 * finfo.tiny)
    kind: bug
    fails_with: value
    intermittent: true
    reason: &quotient >-
      The backward divides the float16 product by x, so the gradient is lost where that product underflows.
  - cases: "torch/prod/float16/grad"
    where: |
      size = abs(x.prod(None if axis is None else tuple(np.ravel(axis)), keepdims=True))
      return (size > 0) & (size < finfo.tiny / 4)
    kind: bug
    fails_with: precision
    intermittent: true
    reason: *quotient
  - cases: "torch/prod/float16/grad"
    where: np.isinf(got) & (abs(x.prod(None if axis is None else tuple(np.ravel(axis)), keepdims=True)) > finfo.max / 4)
    kind: convention
    fails_with: inf
    intermittent: true
    reason: The product, or dout times it, overflows float16 before the backward divides it by x.
    link: *extremal
  - cases: "torch/prod/float16/grad"
    where: |
      over = dict(axis=None if axis is None else tuple(np.ravel(axis)), keepdims=True)
      return np.isnan(got) & (x == 0).any(**over) & (np.maximum(abs(x), 1).prod(**over) > finfo.max)
    kind: convention
    fails_with: nan
    intermittent: true
    reason: Beside a zero, the backward multiplies running products in float16, and one that overflows meets that zero.
    link: *extremal
  - cases: "torch/cumprod/float16/grad"
    where: (abs(np.cumprod(x, axis)) < finfo.tiny).any(axis, keepdims=True) & (abs((got - expected) * x) < finfo.tiny)
    kind: bug
    fails_with: value
    reason: The backward divides float16 products by x, so the gradient is lost where those products underflow.
  - cases: "torch/cumprod/float16/grad"
    where: |
      later_products = np.flip(np.flip(abs(np.cumprod(x, axis)), axis).cumsum(axis), axis)
      return ~np.isfinite(got) & (later_products > finfo.max / 4)
    kind: convention
    fails_with: [nan, inf]
    intermittent: true
    reason: The backward sums dout times the products in float16, which overflows before it is divided by x.
    link: *extremal
  - cases: "torch/vector_norm/{bfloat16,float32}/output"
    where: |
      powers = (abs(x) ** ord).sum(None if axis is None else tuple(np.ravel(axis)), keepdims=keepdims)
      return 2 < ord < np.inf and np.isinf(got) & (powers > finfo.max)
    kind: convention
    fails_with: inf
    intermittent: true
    reason: The powers of x overflow float32 before their root is taken.
    link: *extremal
  - cases: "torch/lgamma/float16/grad"
    where: np.isinf(got) & (abs(special.digamma(x)) > finfo.max)
    kind: convention
    fails_with: inf
    intermittent: true
    reason: The derivative is stored in float16, and overflows before dout scales it down.
    link: *extremal
  - cases: "torch/vector_norm/float16/grad"
    where: |
      power = (abs(x) ** ord).sum(None if axis is None else tuple(np.ravel(axis)), keepdims=True) ** (1 - 1 / ord)
      return 2 < ord < np.inf and (got == 0) & (power > finfo.max)
    kind: bug
    fails_with: value
    intermittent: true
    reason: The backward divides by norm ** (ord - 1) in float16, so the gradient is 0 where that overflows.
  - cases: "torch/vector_norm/float16/grad"
    where: |
      power = (abs(x) ** ord).sum(None if axis is None else tuple(np.ravel(axis)), keepdims=True) ** (1 - 1 / ord)
      return 2 < ord < np.inf and power < finfo.tiny
    kind: bug
    fails_with: [nan, inf]
    intermittent: true
    reason: The backward divides dout by norm ** (ord - 1) in float16, which overflows for a small norm.
  - cases: "torch/pow/float16/grad"
    where: abs(x) ** (y - 1) < finfo.tiny
    kind: bug
    fails_with: value
    max_error: 10
    intermittent: true
    reason: The backward rounds x ** (y - 1) to a float16 subnormal before y scales it up.

  # Inductor's own formulas
  - cases: "torch_compile/{expm1,elu,selu}/*/output"
    where: (abs(x) < 0.5) & (abs(got - expected) < (4 * finfo.eps if dtype == "float64" else 5e-7))
    kind: bug
    fails_with: value
    intermittent: true
    device: cpu
    cpu: AVX2
    reason: The vectorised code computes exp(x) - 1, so expm1(1e-10) is 0.
  - cases: "torch_compile/atanh/*/output"
    where: (abs(x) < 0.5) & (abs(got - expected) < (2 * finfo.eps if dtype == "float64" else 2e-7))
    kind: bug
    fails_with: value
    intermittent: true
    device: cpu
    cpu: AVX2
    reason: The vectorised code computes log((1 + x) / (1 - x)) / 2, so atanh(1e-10) is 0.
  - cases: "torch_compile/erf/float32/output"
    where: (abs(x) < 0.5) & (abs(got - expected) < 1e-6)
    kind: bug
    fails_with: value
    intermittent: true
    device: cpu
    cpu: AVX2
    reason: The vectorised erf is right only to about 3e-7, so erf(1e-10) is 0.
  - cases: "torch_compile/acosh/{bfloat16,float32,float64}/output"
    where: np.isinf(got) & (x * x > finfo.max)
    kind: convention
    fails_with: inf
    intermittent: true
    device: cpu
    cpu: AVX2
    reason: The vectorised code squares x, which overflows.
    link: *extremal
  - cases: "torch_compile/remainder/*float*/output"
    where: (abs(x) >= abs(y)) & (abs(got - expected) <= 2 * (finfo.eps if dtype == "float64" else 1.2e-7) * abs(x))
    kind: bug
    fails_with: value
    intermittent: true
    device: cpu
    cpu: AVX2
    reason: &remainder >-
      The vectorised code computes x - floor(x / y) * y, which cancels, and is NaN where y or the quotient is
      infinite.
  - cases: "torch_compile/remainder/*float*/output"
    where: |
      overflows = ~np.isfinite(got) & ((abs(x / y) > finfo.max) | (abs(x) + abs(y) > finfo.max))
      return np.isfinite(x) & (overflows | (got == x) & (abs(x / y) < finfo.tiny))
    kind: bug
    fails_with: [value, nan, inf]
    intermittent: true
    device: cpu
    cpu: AVX2
    reason: *remainder
  - cases: "torch_compile/nextafter/{float16,bfloat16}/output"
    where: (got == x) | (x == 0) & (got == 0)
    kind: bug
    fails_with: [value, inf]
    device: cpu
    reason: The step is taken in float32 and rounded back to the half type, so x does not move.
  - cases: "torch_compile/avg_pool2d/float32/grad"
    where: |
      # The rows and columns that the last window along an axis reaches, where that window hangs over the padding.
      window, step, pad = (np.broadcast_to(each, 2) for each in (kernel_size, stride or kernel_size, padding))
      padded = np.array(x.shape[2:]) + 2 * pad
      start = -((window - padded) // step) * step
      rows, columns = (np.arange(n) >= first for n, first in zip(x.shape[2:], start - pad))
      hangs = start + window > padded
      return ceil_mode and count_include_pad and (hangs[0] & rows)[:, None] | hangs[1] & columns
    kind: bug
    fails_with: value
    reason: In ceil mode the backward divides by the whole window, even where the forward divides by a part of it.
  - cases: "torch_compile/take/float32/{output,grad}"
    where: indices.ndim == 0
    kind: convention
    fails_with: exception
    raises: NotCompiled
    message: GuardOnDataDependentSymNode
    reason: The adapter indexes, and asks for one graph. A 0-d index is then a number that depends on the data.
  - cases: "torch_compile/signbit/bfloat16/output"
    kind: bug
    fails_with: exception
    raises: NotCompiled
    message: unrecognizable insn
    intermittent: true
    device: cpu
    cpu: AVX512F
    reason: With AVX-512, g++ 12 stops with an internal error on the code that inductor writes for a short tensor.

  # Crashes
  - cases: "torch/{conv1d,conv2d}/{bfloat16,float32}/{output,grad}"
    where: |
      step, pad, gap = (np.ravel(each)[-1] for each in (stride, padding, dilation))
      starts = np.arange(-pad, x.shape[-1] + pad - gap * (weight.shape[-1] - 1), step)
      places = starts[:, None] + gap * np.arange(weight.shape[-1])
      return bias is not None and min(step, gap) > 1 and not ((places >= 0) & (places < x.shape[-1])).any()
    kind: bug
    fails_with: crash
    message: SIGSEGV
    intermittent: true
    device: cpu
    reason: oneDNN's channels-last convolution with a bias, a stride and a dilation crashes if it meets only padding.

  # Arguments that torch refuses or accepts
  - cases: "torch{,_compile}/take_along_axis/*/error/index_out_of_range"
    kind: bug
    fails_with: no_error
    reason: take_along_dim wraps every index round the axis, so one that is out of range reads another element.
  - cases: "torch/sequence_pool/*/{output,grad}/*empty-sequences"
    kind: bug
    fails_with: exception
    message: Expected reduction dim to be specified
    reason: segment_reduce takes the minimum of the lengths, which raises for a batch of no sequences.
  - cases: "torch/quantize_linear/float32/output"
    where: axis % x.ndim > 1
    kind: bug
    fails_with: exception
    raises: RuntimeError
    message: If tensor is channels_last contig
    device: cpu
    reason: quantize_per_channel refuses a channels-last tensor unless the axis is 0 or 1.
  - cases: "torch/{quantile,median}/*/{output,grad}/*empty-axis*"
    kind: convention
    fails_with: exception
    message: input tensor must be non-empty
    reason: quantile refuses an empty tensor, even where the reduced axis is not the empty one.
  - cases: "torch/vector_norm/*/{output,grad}/*ord=inf*empty-axis*"
    kind: convention
    fails_with: exception
    message: cannot compute the inf norm
    reason: vector_norm refuses the inf norm of nothing, where the spec gives 0.
  - cases: "torch/sequence_pad/*/{output,grad}/*empty-sequences"
    kind: convention
    fails_with: exception
    message: received an empty list of sequences
    reason: pad_sequence refuses a batch of no sequences.
  - cases: "torch/group_norm/*/output"
    where: &one_value len(x) == 1 and x.size == num_groups
    kind: convention
    fails_with: exception
    raises: ValueError
    message: Expected more than 1 value per channel
    reason: &refused group_norm refuses a batch of one sample whose groups hold one value each.
  - cases: "torch/group_norm/*/grad"
    where: *one_value
    kind: convention
    fails_with: exception
    raises: ValueError
    message: Expected more than 1 value per channel
    intermittent: true
    reason: *refused
  - cases: "torch{,_compile}/quantile/*/error/q_empty"
    kind: convention
    fails_with: no_error
    reason: An empty q gives an empty result.
  - cases: "torch{,_compile}/quantile/*/error/axis_not_an_integer"
    kind: convention
    fails_with: wrong_error
    raises: TypeError
    reason: An axis that is no integer is a TypeError.
  - cases: "torch{,_compile}/pad/*/error/negative_width"
    kind: convention
    fails_with: no_error
    reason: A negative width crops.
  - cases: "torch{,_compile}/split/*/error/does_not_divide[,]sections=2"
    kind: convention
    fails_with: no_error
    reason: tensor_split makes unequal parts where the axis does not divide.
    link: https://docs.pytorch.org/docs/stable/generated/torch.tensor_split.html

  # Other definitions
  - cases: "torch{,_compile}/sign/*float*/output"
    where: np.isnan(x) & (got == 0)
    kind: convention
    fails_with: nan
    reason: sign(NaN) is 0.
  - cases: "torch/softplus/float64/output"
    where: (x > 20) & (got == x)
    kind: convention
    fails_with: value
    reason: softplus(x) is x past its default threshold of 20, which is up to 2e-9 too small.
    link: https://docs.pytorch.org/docs/stable/generated/torch.nn.functional.softplus.html
  - cases: "torch/quantize_linear/float32/output"
    where: |
      from_tie = abs(np.moveaxis(x, axis, -1) / scale % 1 - 0.5)
      return (np.moveaxis(from_tie, -1, axis) < 2e-5) & (abs(got - expected) == 1)
    kind: bug
    fails_with: value
    device: cpu
    versions: {torch: "<2.16"}
    reason: The zero point is added before the rounding, which moves ties and near ties by a step.
  - cases: "torch/quantize_linear/float32/output"
    where: len(scale) == 1 and zero_point[0] < 0 and (x / scale < -2e9) & (got == 127)
    kind: bug
    fails_with: value
    device: cpu
    versions: {torch: ">=2.16"}
    reason: With a negative zero point, a level under -2 ** 31 comes out as 127, and not as -128.
