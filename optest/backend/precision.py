"""Reads what a kernel declares with `precision=`."""

from collections.abc import Mapping

from optest.dtypes import DTYPES, TF32, DType, Precision, canonical, is_float
from optest.errors import UsageError, suggestion

_ROLES = ("compute", "accumulate")


def read_precision(declared: Mapping[str, str] | None) -> Precision | None:
    if declared is None:
        return None
    if not isinstance(declared, Mapping):
        raise UsageError(f'`precision` takes a mapping, such as {{"compute": "tf32"}}, not {declared!r}.')
    for role in declared:
        if role not in _ROLES:
            raise UsageError(f"`precision` takes compute and accumulate, not {role!r}.{suggestion(str(role), _ROLES)}")
    return Precision(**{role: _format(spelling) for role, spelling in declared.items()})


def dtype_text(spelling: object) -> str:
    """A dtype's name, from text or from a library's own dtype, which prints as `torch.bfloat16`."""
    return str(getattr(spelling, "__name__", spelling)).rpartition(".")[2].strip().lower()


def _format(spelling: object) -> DType:
    text = dtype_text(spelling)
    if text == TF32.name:
        return TF32
    name = canonical(text)
    if name is None or not is_float(name):
        known = [TF32.name, *filter(is_float, DTYPES)]
        raise UsageError(f"A precision is a float dtype or tf32, not {spelling!r}.{suggestion(text, known)}")
    return DTYPES[name]
