"""Output sizes and argument checks for windows, attention and sequences, shared by the numpy and numba_cuda backends.

Everything here works on shapes, attrs and lengths. None of it does an op's arithmetic.
"""

from dataclasses import dataclass

import numpy as np

from optest import Ragged
from optest_backends.arguments import Array, require

Shape = tuple[int, ...]
PerAxis = int | list[int]


@dataclass(frozen=True)
class Window:
    """A window sliding over an image. Each field has one entry for each spatial axis.

    At place `p`, tap `t` lies on element `p * stride + t * dilation - padding`, which may be outside the image.
    """

    image: Shape
    places: Shape
    kernel: Shape
    stride: Shape
    padding: Shape
    dilation: Shape


def per_axis(name: str, value: PerAxis, rank: int, least: int) -> Shape:
    """An attr that is one integer, or a list with one for each of `rank` axes."""
    values = tuple(value) if isinstance(value, list | tuple) else (value,) * rank
    require(len(values) == rank, f"{name} needs one entry for each of {rank} axes, not {value}")
    require(all(isinstance(each, int) and each >= least for each in values), f"{name} must be integers from {least}")
    return values


def _window(
    image: Shape, kernel: PerAxis, stride: PerAxis, padding: PerAxis, dilation: PerAxis, ceil_mode: bool = False
) -> Window:
    rank = len(image)
    require(min(image) > 0, f"the image {image} is empty")
    steps = (
        per_axis("the kernel's size", kernel, rank, 1),
        per_axis("stride", stride, rank, 1),
        per_axis("padding", padding, rank, 0),
        per_axis("dilation", dilation, rank, 1),
    )
    places = []
    for size, taps, step, pad, gap in zip(image, *steps, strict=True):
        slack = size + 2 * pad - gap * (taps - 1) - 1
        require(slack >= 0, f"the window is larger than the padded image {image}")
        count = slack // step + 1
        # A last, partial window counts only if it starts before the far padding.
        places.append(count + int(ceil_mode and slack % step > 0 and count * step < size + pad))
    return Window(image, tuple(places), *steps)


def _require_filters(x: Shape, weight: Shape, rank: int, groups: int) -> None:
    require(len(x) == len(weight) == rank + 2, f"x and weight must have {rank + 2} axes")
    require(min(weight) > 0, f"the weight {weight} is empty")
    require(groups >= 1 and weight[0] % groups == 0, f"groups={groups} must divide the weight's first axis")


def convolution(
    x: Shape,
    weight: Shape,
    bias: Shape | None,
    rank: int,
    *,
    stride: PerAxis,
    padding: PerAxis,
    dilation: PerAxis,
    groups: int,
) -> Window:
    """The window over x, with `rank` spatial axes. The output's shape is (n, weight[0], *places)."""
    _require_filters(x, weight, rank, groups)
    require(x[1] == weight[1] * groups, f"x has {x[1]} channels and the weight takes {weight[1] * groups}")
    require(bias in (None, weight[:1]), "bias needs one element for each output channel")
    return _window(x[2:], list(weight[2:]), stride, padding, dilation)


def transposed_convolution(
    x: Shape,
    weight: Shape,
    bias: Shape | None,
    rank: int,
    *,
    stride: PerAxis,
    padding: PerAxis,
    output_padding: PerAxis,
    dilation: PerAxis,
    groups: int,
) -> Window:
    """The window over the output, whose shape is (n, weight[1] * groups, *image). Its places are x's elements."""
    _require_filters(x, weight, rank, groups)
    require(x[1] == weight[0], f"x has {x[1]} channels and the weight takes {weight[0]}")
    require(bias in (None, (weight[1] * groups,)), "bias needs one element for each output channel")
    require(min(x[2:]) > 0, f"the image {x[2:]} is empty")
    steps = (
        per_axis("stride", stride, rank, 1),
        per_axis("padding", padding, rank, 0),
        per_axis("dilation", dilation, rank, 1),
    )
    extras = per_axis("output_padding", output_padding, rank, 0)
    image = []
    for size, taps, extra, step, pad, gap in zip(x[2:], weight[2:], extras, *steps, strict=True):
        require(extra < max(step, gap), "output_padding must be less than stride or dilation")
        image.append((size - 1) * step + gap * (taps - 1) + 1 + extra - 2 * pad)
    require(min(image) > 0, "the padding leaves no output")
    return Window(tuple(image), x[2:], weight[2:], *steps)


def pooling(
    x: Shape, *, kernel_size: PerAxis, stride: PerAxis | None, padding: PerAxis, ceil_mode: bool, dilation: PerAxis = 1
) -> Window:
    """The window over x of shape (n, c, h, w). The output's shape is (n, c, *places)."""
    require(len(x) == 4 and x[1] > 0, f"x must have 4 axes and a channel, not the shape {x}")
    window = _window(x[2:], kernel_size, kernel_size if stride is None else stride, padding, dilation, ceil_mode)
    for pad, taps in zip(window.padding, window.kernel, strict=True):
        require(2 * pad <= taps, "padding may be at most half of kernel_size")
    return window


def resized(x: Shape, *, size: list[int], mode: str, align_corners: bool) -> Shape:
    """The shape of x, which is (n, c, h, w), after interpolation."""
    require(len(x) == 4 and min(x[1:]) > 0, f"x must have 4 axes and a pixel, not the shape {x}")
    require(mode in ("nearest", "bilinear"), f"unknown mode {mode!r}")
    require(mode == "bilinear" or not align_corners, "align_corners needs mode='bilinear'")
    return (*x[:2], *per_axis("size", size, 2, 1))


def attended(query: Shape, key: Shape, value: Shape, mask: Shape | None) -> Shape:
    """The shape of attention's output: (batch, heads, queries, the values' width)."""
    require(len(query) == len(key) == len(value) == 4, "query, key and value must have 4 axes")
    require(key[:3] == value[:3], f"key {key} and value {value} differ before their last axis")
    require(query[0] == key[0] and query[3] == key[3], f"query {query} and key {key} differ in batch or width")
    require(min(query[1], *key[1:]) > 0, "attention needs a head, a key and a width")
    require(query[1] % key[1] == 0, f"{query[1]} heads cannot share {key[1]} key heads")
    scores = (*query[:3], key[2])
    require(mask is None or np.broadcast_shapes(mask, scores) == scores, f"the mask does not broadcast to {scores}")
    return (*query[:3], value[3])


def sequences(x: Ragged) -> tuple[Array, Array]:
    """The first row and the length of each sequence, as int64."""
    if not isinstance(x, Ragged):
        raise TypeError(f"x must be a Ragged, not a {type(x).__name__}")
    require(len(x.lod) == 1, f"x must have one level of sequences, not {len(x.lod)}")
    lengths = np.array(x.lod[0], dtype=np.int64)
    require(lengths.min(initial=0) >= 0, "a length in lod is negative")
    require(x.data.shape[:1] == (lengths.sum(),), "the lengths in lod must add up to the rows of x")
    return np.cumsum(lengths) - lengths, lengths


def sliced_sequences(x: Ragged, offset: Array, length: Array) -> tuple[Array, Array]:
    """The first row in x, and the length, of each sequence's slice."""
    starts, lengths = sequences(x)
    require(offset.shape == length.shape == (len(starts), 1), f"offset and length must have shape ({len(starts)}, 1)")
    skip, keep = offset[:, 0], length[:, 0]
    require(np.all((skip >= 0) & (keep >= 0) & (keep <= lengths - skip)), "a slice reaches outside its sequence")
    return starts + skip, keep


def padded_length(lengths: Array, length: int | None) -> int:
    """The length to which sequences are padded: `length`, or else the longest's."""
    longest = int(lengths.max(initial=0))
    require(length is None or length >= longest, f"length {length} is less than the longest sequence's, {longest}")
    return longest if length is None else length
