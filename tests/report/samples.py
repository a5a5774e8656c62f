"""Made-up results for the report's tests."""

import random
from itertools import product

from optest.results import BackendInfo, Element, Environment, Evidence, Failure, Record, Results

AWKWARD = '</script><!--<script><img src=x onerror="document.title=1">{{7*7}} `a` | [b](c) & ]]> \x1b[2J\x00'


def record(id="mine/clip/float32/output", status="passed", failing=(), **fields):
    """A record, with a failure for each case name in `failing`."""
    fields.setdefault("failures", [failure(f"{id}/{name}") for name in failing])
    return Record(*id.split("/"), status, **fields)


def failure(id, reason="value", message="2 of 8 elements are outside the budget\nworst at [1, 3]", **fields):
    return Failure(id, reason, message, **fields)


def results(*records, errors=(), warnings=(), **environment):
    return Results(
        environment=Environment(**environment), results=list(records), errors=list(errors), warnings=list(warnings)
    )


def evidence():
    return Evidence(
        tensor="out",
        shape=[16, 4099],
        wrong=49200,
        worst=[Element([row, 4098], "0.0", "2.4417e-04", 2900.0 - row, "x=-1.25") for row in range(5)],
        error_map=["0" * 16 + "9" * 48] * 16,
        by_value=[(low, low + 1.0, 10 * (low > 0), 40) for low in (-3.0, -2.0, -1.0, 0.0, 1.0, 2.0)],
    )


def mixed():
    """Two backends, with every status."""
    long_axis = failure(
        "mine/softmax/float32/output/long-axis-4099",
        message="49,200 of 65,584 elements are outside the budget\nworst at [0, 4098]: got 0.0, expected 2.4417e-04",
        inputs="x float32 (16, 4099) normal; attrs: axis=-1",
        evidence=evidence(),
    )
    lengths = {"x axis 1": [(128, True), (1024, True), (1025, False), (4099, False)]}
    known = failure("mine/clip/float16/output/nan", "nan", known="bug: NaN is lost")
    return results(
        record("mine/softmax/float32/output", "failed", failures=[long_axis], lengths=lengths, family="nn"),
        record("mine/softmax/float64/output", "failed", ["long-axis-4099", "long-axis-1025"], family="nn"),
        record("mine/softmax/float32/grad", "crashed", message="the process died with SIGSEGV"),
        record("mine/clip/float16/output", "known", failures=[known], family="unary"),
        record("mine/clip/float32/output", cases_run=41, budget_used=0.62, conventions={"flushed subnormals": 3}),
        record("mine/clip/float32/grad", "unsupported", message="no backward"),
        record("mine/clip/float64/output", "not_run", message="interrupted"),
        record("sim/clip/float32/output", cases_run=30, cases_left_out=11, cases_dropped=2, budget_used=0.2),
        record("sim/clip/float32/grad", cases_run=9, elements_checked=900, elements_undecided=7, budget_used=0.0),
        seed=3,
        command="optest run --backend 'my kernels.py' --backend sim",
        backends={
            "mine": BackendInfo("my kernels.py", "cpu", {"numpy": "2.1"}),
            "sim": BackendInfo("sim", "CUDA simulator", limits="4,096 elements"),
        },
    )


def catalogue(cases_each=5):
    """156 ops on eight backends: 9,984 records, a tenth of which fail in `cases_each` cases."""
    chance = random.Random(0)
    records = []
    for backend in (f"backend_{number}" for number in range(8)):
        for op in range(156):
            for dtype in ("float16", "bfloat16", "float32", "float64"):
                for check in ("output", "grad"):
                    id = f"{backend}/operator_{op}/{dtype}/{check}"
                    status = chance.choices(["passed", "failed", "unsupported"], [8, 1, 1])[0]
                    failures = [
                        failure(
                            f"{id}/long-axis-{case}",
                            inputs="x float32 (16, 4099) normal; attrs: axis=-1",
                            evidence=evidence() if case < 3 else None,
                        )
                        for case in range(cases_each * (status == "failed"))
                    ]
                    counts = {"cases_run": 141, "elements_checked": 1234567, "budget_used": chance.random()}
                    records.append(record(id, status, failures=failures, family=f"family_{op % 11}", **counts))
    return results(*records)


def ten_causes():
    """Ten causes over 30 ops, each in two dtypes and both directions. The alphabet puts the harmful ones last."""
    past = {length: {"n": [(1, True), (length, True), (length + 1, False)]} for length in (128, 1024)}
    planted = [
        ("abs acos add asin", "exception", "empty", "", {}),
        ("atan ceil clip", "no_error", "arguments", "", {}),
        ("cos cosh elu erf", "nan", "nonfinite", "NaN", {}),
        ("exp expm1 hypot", "inf", "magnitude", "huge", {}),
        ("flip gather roll", "value", "attr", "axis", {}),
        ("log max mean min mish", "value", "layout", "transposed", {}),
        ("matmul outer", "value", "size", "", past[128]),
        ("prod std sum var", "value", "size", "", past[1024]),
        ("silu", "value", "ordinary", "", {}),
        ("softmax", "value", "ordinary", "", {}),
    ]
    records = []
    for ops, reason, needs, trigger, lengths in planted:
        for op, dtype, check in product(ops.split(), ("float16", "float32"), ("output", "grad")):
            id = f"mine/{op}/{dtype}/{check}"
            words = (
                {"message": f"the kernel raised ValueError: {op} of (0, {len(id)})"} if reason == "exception" else {}
            )
            failures = [failure(f"{id}/a", reason, needs=needs, trigger=trigger, **words)]
            records.append(record(id, "failed", failures=failures, lengths=lengths, cases_dropped=1))
    return results(*records)
