"""Writes the files that a run's options ask for."""

from pathlib import Path

from optest.errors import UsageError
from optest.report import files
from optest.results import Results
from optest.runner.options import Options


def prepare(options: Options) -> None:
    """Makes the folders, so that a bad one is found before the run and not after it."""
    parents = [Path(file).parent for file in (options.junitxml, options.markdown) if file]
    for folder in [Path(options.report), *parents] if options.report else parents:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"Cannot write the report to {folder}: {error.strerror}.") from None


def write(results: Results, options: Options) -> None:
    if options.report:
        files.write(results, options.report)
    if options.junitxml:
        from optest.report import junit

        junit.write(results, options.junitxml)
    if options.markdown:
        from optest.report import markdown

        files.export(Path(options.markdown), markdown.render(results).encode(errors="replace"))
