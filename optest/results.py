"""What a run found: the contents of results.json."""

import re
from typing import Any, Literal

from msgspec import Struct

FORMAT = 1

Check = Literal["output", "grad", "error"]
CHECKS: tuple[Check, ...] = ("output", "grad", "error")

Status = Literal["passed", "failed", "crashed", "known", "unsupported", "not_run", "spec_error"]

REASONS = {
    "value": "values outside the budget",
    "nan": "a NaN that should not be there, or one that is missing",
    "inf": "an infinity that should not be there, or one that is missing",
    "shape": "the wrong shape",
    "dtype": "the wrong dtype",
    "lod": "the wrong sequence lengths",
    "structure": "the wrong number or kind of results",
    "subgradient": "gradients of tied inputs that add up to no valid subgradient",
    "bias": "errors that are small, but all go one way",
    "precision": "errors that are larger on average than the declared precision explains",
    "exception": "the kernel raised",
    "no_error": "bad arguments were accepted",
    "wrong_error": "bad arguments raised the wrong exception",
    "input_modified": "the kernel wrote to an input",
    "aliased": "the result shares memory with an input",
    "result_overwritten": "a later call changed an earlier result",
    "not_repeatable": "a repeated call gave a wrong result",
    "convention": "a convention that --strict does not allow",
    "crash": "the process died",
    "timeout": "a case ran past its time limit",
    "avoided": "not run, because it is known to crash or hang",
    "unexpected_pass": "a known failure that does not fail",
}

NUMERICAL = frozenset({"value", "nan", "inf", "subgradient", "bias", "precision"})
"""The reasons that one wrong formula may give, by the values that it meets."""
STATISTICAL = frozenset({"bias", "precision"})
"""The reasons that take many elements to see, each of which is within its budget."""
RAISING = frozenset({"exception", "wrong_error"})
"""The reasons whose message names an exception."""
_RAISED = re.compile(r"the kernel raised (\w+):? ?(.*)")

CLASSES = {
    "ordinary": "ordinary values",
    "size": "a particular size",
    "layout": "a memory layout",
    "attr": "an attr",
    "magnitude": "extreme or tiny magnitudes",
    "nonfinite": "NaN or infinity",
    "empty": "an empty tensor",
    "arguments": "bad arguments",
}
"""What it takes to provoke a failure, the most harmful first."""


def raised_in(message: str) -> tuple[str, str]:
    """The class of the exception that a failure's message names, and its first line. Both are empty if it has none."""
    found = _RAISED.search(message)
    return (found[1], found[2]) if found else ("", "")


class Element(Struct, omit_defaults=True):
    """One wrong element. Values are text, because strict JSON has no NaN or infinity."""

    index: list[int]
    got: str
    expected: str
    budget_used: float | None = None
    inputs: str = ""
    """The inputs at this position, where the op is elementwise."""
    sequence: int | None = None
    """In a ragged tensor: the innermost sequence that holds it, counted from 0."""
    row: int | None = None
    """Its row within that sequence."""


class Evidence(Struct, omit_defaults=True):
    """Where the errors of one failing case lie."""

    tensor: str
    shape: list[int]
    wrong: int
    worst: list[Element]
    error_map: list[str] = []
    """The tensor as rows (leading axes) by columns (last axis), in at most 16 by 64 cells.

    Each cell is a digit: 0 where no element is wrong, else 1 to 9 for the share that is.
    """
    by_value: list[tuple[float, float, int, int]] = []
    """Elementwise ops: (low, high, wrong, total) for ranges of the first input's finite values."""
    sampled: bool = False
    """Only some elements were judged one by one, so more may be wrong than `wrong` and the map say."""


class Fault(Struct, omit_defaults=True):
    """How the plainest form of a failing case fails. A known failure that names a class is held against this."""

    needs: str
    reasons: list[str]
    message: str = ""
    budget_used: float | None = None
    deviation: float | None = None
    """The largest error, as a share of the largest expected value among the wrong elements, or of 1 if that is more."""
    needs_size: bool = False
    entries: list[str] = []
    """The file and line of each known failure that covers this fault."""


class Failure(Struct, omit_defaults=True):
    id: str
    reason: str
    """A key of REASONS."""
    message: str
    inputs: str = ""
    budget_used: float | None = None
    """The worst error over its budget. None where that is no finite number."""
    evidence: Evidence | None = None
    known: str = ""
    """The kind and reason of each known-failures entry that covers this case, a line each."""
    also: list[str] = []
    """The other reasons for which this case fails."""
    needs: str = ""
    """What it takes to provoke the failure: a key of CLASSES, or nothing in a file that does not say."""
    trigger: str = ""
    """What `needs` comes to in this case, in words that hold across ops: "transposed", "axis", "NaN", "tiny"."""
    needless: list[str] = []
    """The other classes of which the case has something, such as a NaN that plays no part."""
    faults: list[Fault] = []
    """The failure's own, and then any other that plainer forms of the case show."""
    searched: bool = False
    """The case comes from the search, so another seed does not have it."""
    entries: list[str] = []
    """The file and line of each entry that covers this case."""
    links: list[str] = []
    """The `link` of each entry that covers this case."""
    waived: bool = False
    """It is known because its class is waived."""
    stale: str = ""
    """For `unexpected_pass`: the file and line of the entry. The case itself passes."""
    smallest: str = ""
    """The case once it is shrunk, in words, where the check has done that itself."""
    needs_size: bool = False
    """Beside `needs`, it takes a particular size: the case passes at a plain one."""
    patterned: bool = False
    """The case's values follow a pattern, such as ties."""


class Record(Struct):
    """The verdict on one backend, op, dtype and check."""

    backend: str
    op: str
    dtype: str
    check: Check
    status: Status
    cases_run: int = 0
    budget_used: float | None = None
    failures: list[Failure] = []
    family: str = ""
    device: str = ""
    message: str = ""
    """Why the status is unsupported, not_run, crashed or spec_error, or why some cases were declined."""
    cases_dropped: int = 0
    """Generated cases that the reference rejects, or that the spec turns off."""
    cases_left_out: int = 0
    """Cases past the backend's stated limits."""
    cases_unsupported: int = 0
    elements_checked: int = 0
    elements_undecided: int = 0
    elements_projected: int = 0
    """Of those checked: gradient elements on long dense axes, checked along random directions."""
    conventions: dict[str, int] = {}
    """Each convention that the kernel relied on, with its number of cases."""
    lengths: dict[str, list[tuple[int, bool]]] = {}
    """Where some size cases fail: for each axis, the lengths tried and whether each passed."""
    requires: str = ""
    """The kernel's precondition. The verdict says nothing of what lies outside it."""
    cases_outside: int = 0
    """Cases that could not be moved inside `requires`, such as those with literal inputs."""
    largest_sizes: dict[str, int] = {}
    """For each named size, the largest in a case that was decided."""
    most_elements: int = 0
    """The largest input or output in a case that was decided."""
    combinations_covered: float | None = None
    """The share of the search's combinations of conditions that hold in a case that was decided."""
    precision: str = ""
    """What the kernel declares of the formats in which it computes and sums."""
    smallest_error_caught: float | None = None
    """The smallest error, as a share of each value and the same in all, that the check would have failed."""
    sizes_tried: list[tuple[dict[str, int], bool]] = []
    """Where some failure needs a size: the named sizes of the cases, and whether each passed."""
    cases_deselected: int = 0
    """Cases of the classes that the run was told to leave out."""
    cases_spared: int = 0
    """Cases that were not run because they were likely to kill the process, as earlier ones had."""
    cases_undecided: int = 0
    """Cases that ran, and in which most elements could not be decided."""
    dropped: dict[str, int] = {}
    """The commonest reasons for `cases_dropped`, each with its number of cases, the commonest first."""
    rerun: str = ""
    """The command that makes the check again, where `optest repro` cannot."""

    @property
    def id(self) -> str:
        return f"{self.backend}/{self.op}/{self.dtype}/{self.check}"


class Split(Struct):
    """How a run was divided into shards."""

    checks: list[list[str]]
    """For each shard in order, its checks as op/dtype/check."""
    held: list[int]
    """The shards that these results hold, counted from 1."""


class BackendInfo(Struct, omit_defaults=True):
    source: str = ""
    """What to give to --backend to load it again."""
    device: str = ""
    versions: dict[str, str] = {}
    limits: str = ""
    seed: int | None = None
    """Set by a merge, where this backend ran with another seed than the environment's."""
    options: dict[str, Any] | None = None
    """Set by a merge, where this backend ran with other options than the environment's."""
    shards: list[tuple[int, int]] = []
    """Set by a merge: the shards held of this backend, where some are missing."""
    splits: list[Split] = []
    """Set by a merge: the divided runs of this backend that lack a shard."""
    waived: dict[str, str] = {}
    """The classes that known-failures files waive for all ops, each with the reason, if one is given."""
    known_out_of_range: int = 0
    """Known failures that were ignored because of their `versions`."""


class Environment(Struct, omit_defaults=True):
    seed: int = 0
    command: str = ""
    started: str = ""
    platform: str = ""
    versions: dict[str, str] = {}
    backends: dict[str, BackendInfo] = {}
    spec_sources: dict[str, str] = {}
    """For each op whose spec is not bundled, the file, as `optest repro --spec` takes it."""
    shards: list[tuple[int, int]] = []
    """The shards (I, N) that these results hold. Empty for a whole run."""
    options: dict[str, Any] = {}
    """Options that change verdicts, such as strict, where they were given.

    Those that narrow a run are `case` (a glob), `classes` (the keys of CLASSES that remain) and `failed`.
    """
    split: Split | None = None
    """Set where the run is one shard."""
    known_files: list[str] = []
    """Those that the run was given, beside the backends' own."""


class Results(Struct, kw_only=True):
    format: int = FORMAT
    environment: Environment
    results: list[Record]
    errors: list[str] = []
    """Bad specs, backends and options: each makes the exit status 2."""
    warnings: list[str] = []
