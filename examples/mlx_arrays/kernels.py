import mlx.core as mx
from mlx_arrays import MLX

from optest import Backend

backend = Backend("mlx", arrays=MLX("cpu"), versions={"mlx": mx.__version__})
backend.kernel("multiply")(mx.multiply)
backend.kernel("tanh")(mx.tanh)
backend.kernel("matmul")(mx.matmul)
