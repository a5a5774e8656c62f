import torch

from optest import Backend


class Snake(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, alpha):
        ctx.save_for_backward(x)
        ctx.alpha = alpha
        return x + torch.sin(alpha * x) ** 2 / alpha

    @staticmethod
    def backward(ctx, dout):
        (x,) = ctx.saved_tensors
        return dout * (1 + torch.sin(2 * ctx.alpha * x)), None


backend = Backend("mine", arrays="torch")
backend.kernel("snake")(lambda x, alpha: Snake.apply(x, alpha))
