"""Ordinary, correct torch kernels for the specs in this folder. Autograd gives their gradients."""

import torch
from torch.nn import functional

from optest import Backend

backend = Backend("newcomer", arrays="torch")


def upcast(x):
    return x.to(torch.promote_types(x.dtype, torch.float32))


@backend.kernel("huber_loss")
def huber_loss(prediction, target, *, delta):
    return functional.huber_loss(upcast(prediction), upcast(target), delta=delta).to(prediction.dtype)


@backend.kernel("distillation_loss")
def distillation_loss(student, teacher, *, temperature):
    log_q = functional.log_softmax(upcast(student) / temperature, dim=-1)
    log_p = functional.log_softmax(upcast(teacher) / temperature, dim=-1)
    divergence = functional.kl_div(log_q, log_p, reduction="none", log_target=True).sum(-1)
    return (divergence * temperature**2).to(student.dtype)


@backend.kernel("cosine_similarity")
def cosine_similarity(a, b, *, eps):
    unit_a, unit_b = (functional.normalize(upcast(each), dim=-1, eps=eps) for each in (a, b))
    return (unit_a * unit_b).sum(-1).to(a.dtype)


@backend.kernel("global_response_norm")
def global_response_norm(x, gamma, beta, *, eps):
    wide = upcast(x)
    response = torch.linalg.vector_norm(wide, dim=1, keepdim=True)
    relative = response / (response.mean(-1, keepdim=True) + eps)
    return (upcast(gamma) * (wide * relative) + upcast(beta) + wide).to(x.dtype)


@backend.kernel("snake")
def snake(x, alpha):
    wide, alpha = upcast(x), upcast(alpha)[:, None]
    return (wide + alpha.reciprocal() * torch.sin(alpha * wide).pow(2)).to(x.dtype)


@backend.kernel("softcap")
def softcap(x, *, cap):
    return (torch.tanh(upcast(x) / cap) * cap).to(x.dtype)


@backend.kernel("solve_lower")
def solve_lower(a, b):
    return torch.linalg.solve_triangular(upcast(a), upcast(b), upper=False, unitriangular=True).to(b.dtype)


@backend.kernel("pairwise_distances")
def pairwise_distances(x, y):
    return torch.cdist(upcast(x), upcast(y), compute_mode="donot_use_mm_for_euclid_dist").to(x.dtype)


@backend.kernel("sample_categorical")
def sample_categorical(logits, uniform, *, temperature):
    cumulative = torch.softmax(upcast(logits) / temperature, dim=-1).cumsum(-1)
    return (cumulative < uniform[:, None]).sum(-1).clamp(max=logits.shape[-1] - 1)


@backend.kernel("quantize_int8_rows")
def quantize_int8_rows(x):
    wide = upcast(x)
    scale = wide.abs().amax(-1, keepdim=True).clamp(min=1e-5) / 127
    return (wide / scale).round().clamp(-127, 127).to(torch.int8), scale.float()
