"""A failure together with its check."""

from dataclasses import dataclass

from optest.report.status import FAILING
from optest.results import Failure, Record


@dataclass(frozen=True)
class Finding:
    record: Record
    failure: Failure

    @property
    def known(self) -> bool:
        return self.record.status == "known" or bool(self.failure.known)


def findings_of(record: Record) -> list[Finding]:
    """The record's failures. A check that failed outside any case is one too."""
    if record.status in FAILING and not record.failures:
        reason = "crash" if record.status == "crashed" else "failed"
        return [Finding(record, Failure(record.id, reason, record.message or record.status))]
    return [Finding(record, failure) for failure in record.failures]
