"""Writes the files that a run's options ask for."""

from pathlib import Path

from optest.errors import UsageError
from optest.report import files
from optest.results import Results
from optest.runner.options import Options
from optest.runner.targets import refuse_others_files


def prepare(options: Options) -> None:
    """Makes the folders, so that a bad one is found before the run and not after it."""
    refuse_others_files(options.report, options.junitxml, options.markdown)
    parents = [Path(file).parent for file in (options.junitxml, options.markdown) if file]
    for folder in [Path(options.report), *parents] if options.report else parents:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"Cannot write the report to {folder}: {error.strerror}.") from None


def write(results: Results, options: Options) -> bool:
    """Whether the report was written. A run that found nothing to do leaves the last one alone."""
    refuse_others_files(options.report, options.junitxml, options.markdown)
    folder = options.report
    if folder and _found_nothing(results, options) and Path(folder, files.RESULTS_FILE).exists():
        folder = None
    if folder:
        files.write(results, folder)
    if options.junitxml:
        from optest.report import junit

        junit.write(results, options.junitxml)
    if options.markdown:
        from optest.report import markdown

        files.export(Path(options.markdown), markdown.render(results).encode(errors="replace"))
    return bool(folder)


def _found_nothing(results: Results, options: Options) -> bool:
    if options.shard and not results.errors:
        return False  # A merge needs every shard, even one whose share is empty.
    if options.case:
        return all(record.status == "unsupported" for record in results.results)
    return not results.results
