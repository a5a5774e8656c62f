"""Every key of the spec format, with its JSON Schema. The loader accepts the keys of these tables and no others."""

from typing import Any, Literal

from optest.dtypes import NAMES
from optest.results import CHECKS
from optest.spec.model import LIBRARIES

FORMAT = 1

Schema = dict[str, Any]
Table = dict[str, Schema]

REQUIRED = ("op", "inputs", "reference")
DRAWS: tuple[Literal["uniform", "normal", "integers"], ...] = ("uniform", "normal", "integers")


def _any_of(*choices: Schema) -> Schema:
    return {"anyOf": list(choices)}


def _one_or_many(item: Schema) -> Schema:
    return _any_of({"type": "array", "items": item}, item)


def _by_name(value: Schema) -> Schema:
    return {"type": "object", "additionalProperties": value}


def _key(description: str, value: Schema) -> Schema:
    return {"description": description, **value}


def mapping_of(table: Table, required: tuple[str, ...] = ()) -> Schema:
    """A mapping with the keys of `table`. One that is not required may have no value."""
    properties = {
        name: value if name in required else _key(value["description"], _any_of(value, _NULL))
        for name, value in table.items()
    }
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


_NULL: Schema = {"enum": [None, "None"]}
_TEXT: Schema = {"type": "string"}
# An editor's YAML parser may read 1e-5, nan, yes and (4, 4) as text, and a name such as `on` as a bool.
_NAME: Schema = {"type": ["string", "boolean"]}
_NUMBER: Schema = {"type": ["number", "string"]}
_SWITCH = _any_of({"type": "boolean"}, {"enum": ["yes", "no", "on", "off"]})
_CODE: Schema = {"type": ["string", "number", "boolean", "array"]}
_PAIR: Schema = {"type": ["array", "string"], "minItems": 2, "maxItems": 2}
_SIZES = _one_or_many({"type": ["integer", "string"], "minimum": 0})
_LITERAL: Schema = {"type": ["number", "boolean", "string", "array"]}
_DTYPE = _any_of({"enum": list(NAMES)}, _TEXT)

INPUT: Table = {
    "shape": _key("Sizes, names and formulas. One name is one size across inputs; ... is any leading axes.", _SIZES),
    "dtype": _key("Fixes this input's type. Other inputs take the dtype under test.", _DTYPE),
    "domain": _key("[low, high], both included. A bound may be code over the attrs and earlier inputs.", _PAIR),
    "constrain": _key("Code that repairs drawn values.", _CODE),
    "ragged": _key("The input is an optest.Ragged.", _SWITCH),
    "list": _key("The input is a list of tensors, each with this description.", _SWITCH),
    "optional": _key("The kernel gets None where a case says null.", _SWITCH),
}

OUTPUT: Table = {"dtype": _key("A dtype, or code that gives one, such as an attr's name.", _DTYPE)}

ATTR_VALUES: Table = {"values": _key("The values to try.", {"type": "array"})}

TOLERANCE: Table = {
    "ulp": _key("The error allowed, in units in the last place.", _NUMBER),
    "rtol": _key("The error allowed, relative to the expected value.", _NUMBER),
    "atol": _key("The absolute error allowed.", _NUMBER),
    "statistics": _key("In half precision, bias and RMS error are limited too, as for a derived budget.", _SWITCH),
}
GRAD_TOLERANCE: Table = {
    **TOLERANCE,
    "max_condition": _key("Derived, but input rounding counts for at most this many times the gradient.", _NUMBER),
}
TOLERANCE_WORDS = ("exact", "derived")

_REASON = _key("Why this is needed.", _TEXT)
FLOOR: Table = {
    "scale": _key("Code: a rounding of a value of this size is added to the budget.", _CODE),
    "reason": _REASON,
}
GRAD_FLOOR: Table = {**FLOOR, "inputs": _key("Those whose gradients get it. Default: all.", _one_or_many(_NAME))}
UNDEFINED: Table = {"where": _key("Code: a mask that broadcasts to the output.", _CODE), "reason": _REASON}

PUT: Table = {"at": _key("The element's index.", _one_or_many(_NUMBER)), "value": _key("Its value.", _LITERAL)}

EXPECTED: Table = {
    "values": _key("A literal: a number or nested lists.", _LITERAL),
    "shape": _key("The array's shape. For a ragged one, the shape of its rows together.", _SIZES),
    "lod": _key("The sequences' lengths, or a list of levels of them.", _one_or_many(_SIZES)),
}

DATA: Table = {
    **EXPECTED,
    "uniform": _key("Draw uniformly from [low, high].", _PAIR),
    "normal": _key("Draw from a normal distribution: [mean, std].", _PAIR),
    "integers": _key("Draw whole numbers from [low, high], both included.", _PAIR),
    "put": _key("Elements to overwrite once drawn.", _one_or_many(mapping_of(PUT, tuple(PUT)))),
    "dtype": _key("This array's dtype, in this case only.", _DTYPE),
    "raw": _key("In an error case: a plain Python value, handed over as it is.", {}),
}

_ARRAY = _any_of(mapping_of(DATA), {"type": ["number", "boolean", "string", "null"]})

CASE: Table = {
    "inputs": _key(
        "For each input, a literal or how to draw it. An input that is left out is drawn.",
        _by_name(_any_of(_ARRAY, {"type": "array", "items": _any_of(_ARRAY, {"type": "array"})})),
    ),
    "attrs": _key("Attrs that differ from their defaults.", {"type": "object"}),
    "sizes": _key("Sizes by name, for inputs whose shape the case does not give.", _by_name(_SIZES)),
    "sweep": _key("Lists of values for attrs or sizes. Each combination is a case.", {"type": "object"}),
    "dtypes": _key("Where the case applies. Default: the spec's dtypes that can hold it.", _one_or_many(_DTYPE)),
    "checks": _key("Default: output and grad.", _one_or_many({"enum": list(CHECKS)})),
    "expect": _key("A literal result. With several outputs, a mapping by name.", {}),
    "raises": _key("The built-in exception that the kernel must raise.", {**_TEXT, "examples": ["ValueError"]}),
    "generate": _key("false keeps generated cases from starting at this one.", _SWITCH),
}


def _tolerance(table: Table) -> Schema:
    one = _any_of({"enum": list(TOLERANCE_WORDS)}, mapping_of(table))
    by_dtype = {**_by_name(one), "properties": dict.fromkeys(NAMES, one)}
    return _any_of(one, by_dtype)


def _names_or(table: Table) -> Schema:
    return _any_of(_by_name(_any_of(mapping_of(table), _NULL)), _one_or_many(_NAME))


_FLOOR = mapping_of(FLOOR, tuple(FLOOR))
_UNDEFINED = mapping_of(UNDEFINED, tuple(UNDEFINED))

SPEC: Table = {
    "op": _key("The op's name.", _NAME),
    "inputs": _key("In the kernel's order: a list of names, or a mapping from name to description.", _names_or(INPUT)),
    "attrs": _key("Each attr with its default, or with the word `required`.", {"type": "object"}),
    "attr_ranges": _key(
        "For an attr, the values that the search may give it: [low, high] or {values: [...]}.",
        _by_name(_any_of(_PAIR, mapping_of(ATTR_VALUES, tuple(ATTR_VALUES)))),
    ),
    "reference": _key("The right answer: a Python expression, a block with return, or file.py:function.", _CODE),
    "library": _key("Whose arrays the reference takes. Default: by the names in its code.", {"enum": list(LIBRARIES)}),
    "format": _key("The version of the spec format.", {"const": FORMAT}),
    "summary": _key("A sentence about the op.", _TEXT),
    "outputs": _key("A list of names, or a mapping from name to {dtype: D}.", _names_or(OUTPUT)),
    "updates": _key("Inputs that the op writes in place. The kernel must leave the same values.", _one_or_many(_NAME)),
    "dtypes": _key("The dtypes under test. Default: float16, bfloat16, float32, float64.", _one_or_many(_DTYPE)),
    "tolerance": _key("Left out: derived. Or exact, {ulp: N}, {rtol: R, atol: A}, or by dtype.", _tolerance(TOLERANCE)),
    "grad": _key("The differentiable inputs, in the order in which a backward returns them.", _one_or_many(_NAME)),
    "grad_tolerance": _key("Like tolerance, for gradients. Also {max_condition: N}.", _tolerance(GRAD_TOLERANCE)),
    "floor": _key("Adds to a derived budget, for an accepted formula that cancels in a tail.", _FLOOR),
    "grad_floor": _key("Like floor, on the derivative.", mapping_of(GRAD_FLOOR, tuple(FLOOR))),
    "undefined": _key("Output elements that have no right answer. They are counted as undecided.", _UNDEFINED),
    "grad_undefined": _key("Output elements whose gradients have no right answer.", _UNDEFINED),
    "exact_nans": _key("Demand every NaN of the reference, as for an op that a standard defines.", _SWITCH),
    "conventions": _key("From a reason to code for another accepted result.", _by_name(_CODE)),
    "skip_generated": _key("From a glob over generated cases' names to the reason to leave them out.", _by_name(_TEXT)),
    "cases": _key("Declared cases, by name.", _by_name(_any_of(mapping_of(CASE), _NULL))),
}


def json_schema() -> Schema:
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": "optest spec", **mapping_of(SPEC, REQUIRED)}
