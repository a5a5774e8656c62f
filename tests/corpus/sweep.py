"""Runs every style of correct kernel over many seeds, and prints alarms and the largest budgets used.

From the repository's root: python tests/corpus/sweep.py --seeds 20
"""

import sys
from dataclasses import replace
from hashlib import sha256
from itertools import product
from pathlib import Path
from unittest.mock import patch

import click

sys.path.insert(0, str(Path(__file__).parents[2]))

from optest.cases.effort import EFFORTS
from optest.dtypes import FLOATS
from optest.harness import suite
from optest.harness.trial import Trial
from optest.values import leaves
from tests.corpus.right.table import kernels
from tests.corpus.running import run_right
from tests.corpus.styles import STYLES

OPS = sorted({op for op, _ in kernels()})
BUDGETS_SHOWN = 10
ELEMENTS_KEPT = 40_000_000
"""Enough for the styles to share the budgets of all of a check's cases."""


def _judge_once(trial, precision, advise, got, judge=Trial._judge):
    """Styles often agree to the bit, and then they have the same verdict."""
    key = tuple((each.shape, each.dtype, sha256(each.tobytes()).digest()) for each in leaves(got))
    verdicts = vars(trial).setdefault("verdicts", {})
    if key not in verdicts:
        verdicts[key] = judge(trial, precision, advise, got)
    return replace(verdicts[key], conventions={*verdicts[key].conventions})


class _Noted:
    """A style that notes which of its fields a kernel has asked for."""

    def __init__(self, style):
        self.style, self.asked = style, {}

    def __getattr__(self, name):
        return self.asked.setdefault(name, getattr(self.style, name))


def _in_distinct_styles(op, dtype, check, styles, **settings):
    """A style that answers all that an earlier one was asked, and alike, is the same kernel and is not run again."""
    earlier = []
    for style in styles:
        if not any(asked.items() <= vars(STYLES[style]).items() for asked in earlier):
            with patch.dict(STYLES, {style: (noted := _Noted(STYLES[style]))}):
                record = run_right(op, dtype, check, style, **settings)
            earlier.append(noted.asked)
            yield style, record


def _choices(flag, allowed):
    def parse(context, parameter, text):
        return [click.Choice(allowed).convert(each, parameter, context) for each in text.split(",")]

    return click.option(flag, default=",".join(allowed), callback=parse, help="Separated by commas. Default: all.")


@click.command(help=__doc__)
@click.option("--seeds", default=1, type=click.IntRange(1))
@click.option("--first-seed", default=0, type=click.IntRange(0))
@_choices("--ops", OPS)
@_choices("--checks", ["output", "grad"])
@_choices("--dtypes", FLOATS)
@_choices("--styles", list(STYLES))
@click.option("--effort", default="normal", type=click.Choice(EFFORTS))
def sweep(seeds, first_seed, ops, checks, dtypes, styles, effort):
    chosen = [(op, check) for op, check in sorted(kernels()) if op in ops and check in checks]
    alarms, runs, cases, budgets = 0, 0, 0, {}
    for seed in range(first_seed, first_seed + seeds):
        # Styles come last, to share the harness's cached expected values.
        for (op, check), dtype in product(chosen, dtypes):
            for style, record in _in_distinct_styles(op, dtype, check, styles, seed=seed, effort=effort):
                runs, cases = runs + 1, cases + record.cases_run
                name, where = f"{op}/{dtype}/{check}", f"{style}, seed {seed}"
                if record.status == "passed":
                    budgets[name] = max(budgets.get(name, (0, "")), (record.budget_used or 0, where))
                    continue
                alarms += 1
                click.echo(f"ALARM {name} ({where}): {record.status}, {len(record.failures)} cases {record.message}")
                for failure in record.failures:
                    click.echo(f"    {failure.id.rsplit('/', 1)[1]}: {failure.message}")
        click.echo(f"To seed {seed}: {runs:,} checks, {cases:,} cases, {alarms} alarms")
    click.echo("Largest budgets used by checks that passed:")
    for name in sorted(budgets, key=budgets.get, reverse=True)[:BUDGETS_SHOWN]:
        click.echo(f"    {budgets[name][0]:.2f} {name} ({budgets[name][1]})")
    sys.exit(bool(alarms))


if __name__ == "__main__":
    with patch.object(Trial, "_judge", _judge_once), patch.object(suite, "_MOST_KEPT", ELEMENTS_KEPT):
        sweep()
