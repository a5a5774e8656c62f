"""The table of named corner cases: the values, lengths and layouts for each kind of check."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

LAYOUTS = ("transposed", "strided", "reversed", "broadcast", "offset", "padded-rows", "channels-last")
"""The search tries the others too."""

LONG = 2048
# Three past the power of two, so that a dropped tail holds both of a row's marked ends.
PAST_4096 = 4099
PAST_65536 = 65539
WHOLE_BLOCKS = 4096
# A float16 sum of values near 1 stops growing at 4,096.
PAST_8192 = 8195
PAST_1024 = 1031
# Keeps a gradient that is spread over 65,539 elements clear of float16's subnormals.
LONGEST_COTANGENT_SCALE = 16.0
BLOCKS = ((131, 67), (35, 261))
BROADCAST_ROWS = (131, PAST_4096)
MOST_IN_A_BLOCK = 20_000

WHOLE_RANGE = frozenset({"special-values", "largest", "lowest", "all-scales", "lowest-and-masked", "largest-and-inf"})
SQUARES_OVERFLOW = ("huge-positive", "huge-negative")
TIED = frozenset({"ties", "zeros", "all-equal", "some-zeros", "large-ties", "landmarks", "halves"})
INDEX_VALUES = ("all-equal", "lowest", "largest")
MASK_VALUES = ("zeros", "all-equal")

PLAIN_LENGTHS = (67, 293)
DENSE_LENGTHS = {
    "edge-values": (67, 2601),
    "every-value": (65536, 0),
    "all-scales": (1027, 4099),
    "scale-10": (1027, 293),
    "mixed-scales": (1027, 293),
}
"""For elementwise ops: a pattern's length with one input, and with several. Each length can cost a compile."""


@dataclass(frozen=True)
class Menu:
    values: tuple[str, ...]
    lead_values: tuple[str, ...]
    other_values: tuple[str, ...]
    rotating: int
    single_values: tuple[str, ...]
    joint_values: tuple[str, ...]
    lengths: tuple[int, ...]
    fewer_lengths: tuple[int, ...]
    equal_sizes: tuple[int, ...]
    longest_axes: int
    single_layouts: tuple[str, ...]
    crossings: Mapping[int, tuple[str, ...]]
    lead_crossings: Mapping[int, tuple[str, ...]]
    long_layouts: Mapping[int, tuple[str, ...]]
    other_length: int
    """The one long case of each template that does not lead."""
    scalars: tuple[str, ...] | None = None
    """Those of `patterns.scalars_for` to use, if not all."""
    meeting_zeros: tuple[str, ...] = ()
    cotangent_layouts: tuple[str, ...] = ()
    differentiates: bool = False


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


QUICK = frozenset(
    _names(
        "ordinary ties some-nan masked large-positive offset scale-0.001 special-values edge-values landmarks "
        "past-2e53 transposed strided x-strided cotangent-strided rank-1 all-sizes-1 empty-axis0"
    )
)
QUICK_FIRSTS = ("long-*-4099", "long-positive-*")
"""Of the cases that match each of these, the first is quick too."""

_OUTPUT = Menu(
    values=_names(
        "ordinary some-nan ties negative large-negative large-positive offset masked scale-300 some-inf zeros tiny "
        "special-values past-2e24 past-2e53 largest lowest nan-first nan-last all-nan both-infs all-inf masked-row "
        "all-masked all-equal nearly-equal some-zeros scale-10 scale-0.001 large large-ties large-offset "
        "mixed-scales rows-apart ascending descending last-zero sparse zeros-and-nan zeros-and-inf "
        "masked-prefix-far-below lowest-and-masked largest-and-inf"
    ),
    lead_values=_names("some-nan ties negative offset masked some-inf scale-300 large-positive past-2e53 largest"),
    other_values=_names("ordinary ties one-nan-a-row offset"),
    rotating=2,
    single_values=_names("some-nan some-inf zeros scale-300"),
    joint_values=_names("ties scale-300 scale-0.001 past-2e24"),
    meeting_zeros=("some-inf",),
    long_layouts={
        131: _names("strided transposed"),
        PAST_1024: _names("padded-rows reversed offset broadcast transposed"),
    },
    other_length=PAST_8192,
    lengths=(0, 1, 2, 3, 4, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 255, 256, 257, 513, 1024, 1025),
    fewer_lengths=(0, 1, 16, 33, 257),
    equal_sizes=(1, 4, 35, 70),
    longest_axes=3,
    single_layouts=_names("transposed strided reversed broadcast offset channels-last"),
    crossings={
        1: _names("large-positive largest past-2e53 all-masked all-nan"),
        PAST_4096: _names(
            "nan-last nan-first ties masked-prefix negative sparse mostly-ones last-zero offset scale-10 ascending "
            "past-2e24 past-2e53 large-negative late-peak one-nan-a-row ties-of-both-zeros"
        ),
        2: _names("offset large-positive one-inf-a-row one-nan-a-row"),
        PAST_65536: _names("zeros mostly-ones"),
        3: _names("one-inf-a-row one-nan-a-row masked-prefix"),
        16: _names("one-nan-a-row one-inf-a-row negative"),
        35: _names(
            "nan-last nan-first ties negative large-negative offset masked-prefix some-zeros last-zero "
            "nan-first-in-last-row"
        ),
    },
    lead_crossings={
        2: _names("large-positive one-inf-a-row"),
        35: _names("nan-last ties negative"),
        PAST_4096: _names("positive mostly-ones ties masked-prefix"),
    },
)

_ELEMENTWISE_OUTPUT = replace(
    _OUTPUT,
    values=_names(
        "special-values edge-values ordinary halves ties all-scales scale-10 mixed-scales every-value scale-300 "
        "nearly-equal negative zeros past-2e24 past-2e53 largest lowest"
    ),
    other_values=_names("special-values edge-values all-scales halves mixed-scales past-2e24 past-2e53"),
    single_values=_names("special-values scale-300"),
    fewer_lengths=(0, 1, 33),
    equal_sizes=(1, 35),
    longest_axes=2,
    crossings={
        1: _names("all-nan all-inf all-masked zeros large-positive"),
        3: _names("special-values"),
        16: _names("special-values"),
        PAST_4096: _names("special-values"),
    },
)

_GRAD = Menu(
    values=_names(
        "ordinary ties zeros one-zero-a-row some-zeros all-equal negative scale-10 scale-300 scale-0.001 offset "
        "large-positive masked rows-apart masked-large-negative"
    ),
    lead_values=_names("ordinary ties one-zero-a-row"),
    other_values=_names("ordinary"),
    rotating=1,
    single_values=_names("some-zeros"),
    joint_values=_names("ties"),
    lengths=(0, 1, 2, 16, 17, 33, 129, 257, 1025),
    fewer_lengths=(0, 1, 33, 257),
    equal_sizes=(4, 35),
    longest_axes=1,
    single_layouts=_names("transposed strided"),
    crossings={
        1: _names("large-offset"),
        2: _names("one-zero-a-row offset large-equal"),
        35: _names("ties"),
        PAST_1024: _names("ties"),
        PAST_4096: _names("mostly-ones positive"),
    },
    lead_crossings={},
    long_layouts={131: _names("strided transposed padded-rows")},
    other_length=261,
    cotangent_layouts=LAYOUTS,
    differentiates=True,
)

_ELEMENTWISE_GRAD = replace(
    _GRAD,
    values=_names("landmarks ordinary ties scale-10 scale-300 mixed-scales large large-ties tiny zeros"),
    other_values=_names("landmarks scale-10"),
    single_values=_names("scale-300 some-zeros"),
    fewer_lengths=(0, 1),
    equal_sizes=(4,),
    crossings={},
    scalars=("0", "1", "2"),
)


def choose(check: str, elementwise: bool, quick: bool) -> Menu:
    """If `quick`, without the parts that hold no quick case."""
    menu = ((_OUTPUT, _ELEMENTWISE_OUTPUT), (_GRAD, _ELEMENTWISE_GRAD))[check == "grad"][elementwise]
    if not quick:
        return menu
    values = tuple(name for name in menu.values if name in QUICK)
    menu = replace(menu, values=values, single_values=(), joint_values=(), scalars=())
    return replace(menu, lengths=(0,), fewer_lengths=(0,), crossings={}, long_layouts={})
