"""Each layout of each array alone. A vector path must test every array's strides, and often forgets one."""

from collections.abc import Iterator, Sequence
from itertools import product

from optest.cases.changes import Changes
from optest.cases.fitting import is_contiguous
from optest.cases.layouts import BROADCASTS, LAYOUTS
from optest.cases.search.forms import Form
from optest.cases.search.shaping import Wanted, array_ranks
from optest.cases.template import Sizes

_COST = 2e4
_WITH_BATCHES = 3
_ROW, _TILED, _OTHER = 128, 16, 2


def layouts_alone(forms: Sequence[Form], gradient: bool, contiguous: bool) -> Iterator[Wanted]:
    """In the first form that has the axes for it. An op with one array has the corner cases for this."""
    if len(forms[0].template.slots) == 1 and (forms[0].pointwise or not gradient):
        return
    tried = set()
    for form in forms:
        ranks, sizes = array_ranks(form, gradient), _whole_vectors(form)
        for name, layout in product(ranks, LAYOUTS):
            possible = ranks[name] >= LAYOUTS[layout][0] and (is_contiguous(layout) or not contiguous)
            if possible and (name, layout) not in tried:
                tried.add((name, layout))
                yield Wanted(form, Changes(sizes).laid_out({name: layout}), _COST)
    yield from _of_all_inputs(forms, contiguous)


def _of_all_inputs(forms: Sequence[Form], contiguous: bool) -> Iterator[Wanted]:
    """Inputs that are cut from one tensor lie alike, and a kernel may have a path for that."""
    for form in forms:
        ranks = array_ranks(form)
        if len(names := [name for name, rank in ranks.items() if rank >= _WITH_BATCHES]) > 1:
            layouts = (each for each in LAYOUTS if each not in BROADCASTS and (is_contiguous(each) or not contiguous))
            sizes = _whole_vectors(form)
            yield from (Wanted(form, Changes(sizes, layouts=dict.fromkeys(names, each)), _COST) for each in layouts)
            return


def _whole_vectors(form: Form) -> Sizes:
    own = form.survey.sizes
    sizes = {**own, **{name: _TILED if form.roles[name] in form.tiled else _OTHER for name in form.free}}
    rows = [dim for slot in form.template.slots[:1] for dim in slot.dims[-1:] if dim in form.free]
    for name in rows:
        longer = {**sizes, str(name): _ROW}
        sizes = longer if form.cost(longer) <= _COST else sizes
    return sizes
