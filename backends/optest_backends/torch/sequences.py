"""The ragged ops that torch has."""

import torch
from torch.nn.utils.rnn import pad_sequence

from optest import Ragged
from optest_backends.torch.base import Tensor, kernel, lacks


def _lengths(x: Ragged) -> Tensor:
    return torch.tensor(x.lod[0], dtype=torch.int64, device=x.data.device)


@kernel("sequence_pad")
def sequence_pad(x: Ragged, *, length: int | None, value: float) -> tuple[Tensor, Tensor]:
    lacks(length is not None, "pad_sequence to a given length")
    return pad_sequence(x.data.split(x.lod[0]), batch_first=True, padding_value=value), _lengths(x)


@kernel("sequence_pool", requires="mode not in ('sqrt', 'first', 'last')")
def sequence_pool(x: Ragged, *, mode: str, value: float) -> Tensor:
    lacks(0 in x.lod[0] and (mode != "sum" or value), "value for an empty sequence in segment_reduce")
    return torch.segment_reduce(x.data, mode, lengths=_lengths(x))
