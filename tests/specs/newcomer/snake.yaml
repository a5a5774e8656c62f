op: snake
summary: The periodic activation of audio vocoders, with one frequency for each channel.
inputs:
  x: {shape: [batch, channels, time]}
  alpha: {shape: [channels], domain: [0.1, 10]}
reference: x + np.sin(alpha[:, None] * x) ** 2 / alpha[:, None]
grad: [x, alpha]
