"""The report as one HTML file that needs no network."""

from collections import Counter

from jinja2 import Environment, PackageLoader, StrictUndefined

from optest.report import matrix, notices, status, text
from optest.report.causes import causes, leading, ranking
from optest.report.details import embed
from optest.report.order import dtype_rank
from optest.report.origin import backend_info, origin_of
from optest.report.tally import error_caught, tallies
from optest.results import CLASSES, Results

# Past these, a list is no way to find anything, and the matrix is.
MAX_CAUSES = 400
MAX_NOTICES = 100


def render(results: Results) -> str:
    totals = tallies(results)
    backends = [tally.backend for tally in totals]
    found = causes(results)
    new, known = [cause for cause in found if not cause.known], [cause for cause in found if cause.known]
    listed_new, listed_known = leading(new, MAX_CAUSES), leading(known, MAX_CAUSES)

    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # Folding constants takes far longer than it saves on one rendering.
    )
    templates.filters.update(
        clipped=text.clipped,
        counted=text.counted,
        number="{:,}".format,
        option=text.option_text,
        printable=text.printable,
    )
    return templates.get_template("index.html").render(
        headline=status.headline(results),
        success=status.exit_status(results) == status.SUCCESS,
        errors=notices.errors(results),
        warnings=notices.warnings(results),
        max_notices=MAX_NOTICES,
        tallies=totals,
        new=new,
        known=known,
        listed_new=listed_new,
        unfolded=len(ranking(new)),
        listed_known=listed_known,
        environment=results.environment,
        infos={name: backend_info(results.environment, name) for name in backends},
        origins={name: origin_of(results.environment, name) for name in backends},
        families=matrix.families(totals),
        dtypes=sorted({record.dtype for record in results.results}, key=dtype_rank),
        kinds=matrix.MARK_LABELS,
        meanings=matrix.MEANINGS,
        counts=Counter(map(matrix.kind_of, results.results)),
        classes=CLASSES,
        has_caught=any(map(error_caught, results.results)),
        checks=text.CHECK_LABELS,
        details=embed(results, listed_new + listed_known),
    )
