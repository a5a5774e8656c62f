"""Changes to a named case, and their spelling in an id. The id alone is then enough to build the case again.

search-rows@batch0=1+k=64+n=128+stride:2+no-bias+x~ties+weight.transposed
"""

import ast
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import quote, unquote

from optest.cases.build import Recipe
from optest.cases.layouts import BROADCASTS, LAYOUTS
from optest.cases.patterns import PATTERN_NAMES
from optest.cases.template import Sizes, Template

SEPARATOR = "@"
COTANGENT = ""
"""Its name among the inputs' names."""
SEQUENCE_KINDS = ("mixed", "filled", "equal", "empty-ends")


@dataclass(frozen=True)
class Changes:
    sizes: Sizes = field(default_factory=dict)
    attrs: Mapping[str, Any] = field(default_factory=dict)
    absent: tuple[str, ...] = ()
    """Optional inputs that are left out."""
    values: Mapping[str, str] = field(default_factory=dict)
    """A pattern for each of some inputs."""
    layouts: Mapping[str, str] = field(default_factory=dict)
    cotangent_layout: str = ""
    sequences: str = ""
    finite: bool = False
    earlier: Sizes | None = None
    """Asks for a larger, poisoned call first. It holds the sizes of that call which are not the usual step up."""
    earlier_input: str = ""
    """Asks for a call first that differs in this input's values alone."""
    earlier_attrs: Mapping[str, Any] = field(default_factory=dict)
    earlier_absent: tuple[str, ...] = ()
    """These two ask for a call first with other attrs, or without some optional inputs."""
    calibrates: bool = False

    @property
    def all_layouts(self) -> dict[str, str]:
        """By array, with the cotangent's."""
        return {**self.layouts, **({COTANGENT: self.cotangent_layout} if self.cotangent_layout else {})}

    def laid_out(self, layouts: Mapping[str, str]) -> "Changes":
        """With these in place of `all_layouts`."""
        of_inputs = {name: layout for name, layout in layouts.items() if name != COTANGENT}
        return replace(self, layouts=of_inputs, cotangent_layout=layouts.get(COTANGENT, ""))

    def template(self, base: Template) -> Template:
        return base.changed(self.attrs, self.absent)

    def applied_to(self, base: Recipe) -> Recipe:
        template = self.template(base.template)
        kept = [place for place, slot in enumerate(base.template.slots) if slot.input.name not in self.absent]

        def by_slot(own: Mapping[int, Any], changed: Mapping[str, str]) -> dict[int, Any]:
            pairs = (changed.get(slot.input.name, own.get(old)) for slot, old in zip(template.slots, kept, strict=True))
            return {place: value for place, value in enumerate(pairs) if value is not None}

        name = self._name(base)
        return replace(
            base,
            name=name,
            drawn_as=self.plainly_called()._name(base),
            template=template,
            sizes={**base.sizes, **self.sizes},
            patterns=by_slot(base.patterns, self.values),
            layouts=by_slot(base.layouts, self.layouts),
            cotangent_layout=self.cotangent_layout or base.cotangent_layout,
            sequences=self.sequences or base.sequences,
            finite=self.finite,
            earlier=self.earlier,
            earlier_input=self.earlier_input,
            earlier_attrs=self.earlier_attrs,
            earlier_absent=self.earlier_absent,
            calibrates=self.calibrates,
            measures_length=base.measures_length and name == base.name,
            changed=name != base.name,
        )

    def plainly_called(self) -> "Changes":
        """With the same values, but no call before, and no layout that leaves the values as they are."""
        layouts = {name: layout for name, layout in self.layouts.items() if layout in BROADCASTS}
        of_cotangent = self.cotangent_layout if self.cotangent_layout in BROADCASTS else ""
        values = (self.sizes, self.attrs, self.absent, self.values)
        return Changes(*values, layouts, of_cotangent, self.sequences, self.finite, calibrates=self.calibrates)

    def _name(self, base: Recipe) -> str:
        return SEPARATOR.join(filter(None, (base.name, "+".join(self._words()))))

    def _words(self) -> Iterator[str]:
        yield from (f"{name}={size}" for name, size in self.sizes.items())
        yield from (f"{name}:{_spelt(value)}" for name, value in self.attrs.items())
        yield from (f"no-{name}" for name in self.absent)
        yield from (f"{name}~{pattern}" for name, pattern in self.values.items())
        yield from (f"{name}.{layout}" for name, layout in self.layouts.items())
        yield from [f"cotangent-{self.cotangent_layout}"] * bool(self.cotangent_layout)
        yield from [f"sequences-{self.sequences}"] * bool(self.sequences)
        yield from ["finite"] * self.finite
        yield from ["calibrating"] * self.calibrates
        yield from [f"after-other-{self.earlier_input}"] * bool(self.earlier_input)
        yield from (f"after-{name}:{_spelt(value)}" for name, value in self.earlier_attrs.items())
        yield from (f"after-no-{name}" for name in self.earlier_absent)
        if self.earlier is not None:
            yield "after-poison"
            yield from (f"after-{name}={size}" for name, size in self.earlier.items())


def differing(attrs: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `attrs` that are not as in `own`. By their text, since 1 equals True and NaN equals nothing."""
    return {name: value for name, value in attrs.items() if repr(value) != repr(own[name])}


def _spelt(value: Any) -> str:
    is_word = isinstance(value, str) and _read(quote(value)) == value
    return quote(value if is_word else repr(value).replace(", ", ","), safe="[],")


def _read(text: str) -> Any:
    text = unquote(text)
    with suppress(ValueError, SyntaxError):
        return float(text) if text.lstrip("-") in ("inf", "nan") else ast.literal_eval(text)
    return text


def parse(text: str, base: Recipe) -> Changes:
    """What follows the separator in a case's name. Raises ValueError, with the word that `base` has no use for."""
    inputs = {slot.input.name: slot.input for slot in base.template.slots}
    changes = Changes()
    for word in text.split("+"):
        name, sign, value = re.split(r"([=:~.-]|$)", word, maxsplit=1)
        size, _, length = value.partition("=")
        if sign == "=" and name in base.sizes and value.isdecimal():
            changes = replace(changes, sizes={**changes.sizes, name: int(value)})
        elif sign == ":" and name in base.template.source.attrs:
            changes = replace(changes, attrs={**changes.attrs, name: _read(value)})
        elif sign == "~" and name in inputs and value in PATTERN_NAMES:
            changes = replace(changes, values={**changes.values, name: value})
        elif sign == "." and name in inputs and value in LAYOUTS:
            changes = replace(changes, layouts={**changes.layouts, name: value})
        elif (name, sign) == ("no", "-") and value in inputs and inputs[value].optional:
            changes = replace(changes, absent=(*changes.absent, value))
        elif (name, sign) == ("cotangent", "-") and value in LAYOUTS:
            changes = replace(changes, cotangent_layout=value)
        elif (name, sign) == ("sequences", "-") and value in SEQUENCE_KINDS:
            changes = replace(changes, sequences=value)
        elif word == "calibrating":
            changes = replace(changes, calibrates=True)
        elif word == "finite":
            changes = replace(changes, finite=True)
        elif word.startswith("after-other-") and (other := word.removeprefix("after-other-")) in inputs:
            changes = replace(changes, earlier_input=other)
        elif word == "after-poison":
            changes = replace(changes, earlier={})
        elif (name, sign) == ("after", "-") and size in base.sizes and length.isdecimal():
            changes = replace(changes, earlier={**(changes.earlier or {}), size: int(length)})
        elif (name, sign) == ("after", "-") and (other_call := parse(value, base)).attrs:
            changes = replace(changes, earlier_attrs={**changes.earlier_attrs, **other_call.attrs})
        elif (name, sign) == ("after", "-") and other_call.absent:
            changes = replace(changes, earlier_absent=(*changes.earlier_absent, *other_call.absent))
        else:
            raise ValueError(word)
    return changes
