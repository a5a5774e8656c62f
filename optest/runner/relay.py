"""Sees one check through, in as many processes as its kernel makes necessary."""

from collections.abc import Callable

from msgspec.structs import replace

from optest.harness.progress import Loss, Progress, case_of
from optest.known.matching import KnownCover
from optest.results import Failure, Record
from optest.runner.executor import Executor
from optest.runner.messages import Checked, Died, Refused, Task, Worker

_DEATHS_IN_A_ROW = 5
"""With no case settled between them. A kernel that corrupts its heap dies somewhere else each time."""


def relay(
    worker: Worker, spare: Callable[[], Worker] | None, owed: Record, task: Task, cover: KnownCover
) -> Progress | Refused:
    """If `worker` is this process, `spare` gives another for when a case has spoilt it. Raises Stopped."""
    deaths = 0
    while True:
        if isinstance(worker, Executor) and not worker.can_run(task):
            if spare is None:
                return Progress(replace(owed, message=f"{worker.spoilt_by} left the device unusable in this process"))
            worker = spare()
        reply = worker.ask(replace(task, replaceable=spare is not None or not isinstance(worker, Executor)))
        if isinstance(reply, Checked):
            cover.confirmed.update(reply.confirmed)
            if reply.finished:
                return reply.progress
            deaths, task = 0, replace(task, start=reply.progress, losses=(*task.losses, *filter(None, [reply.loss])))
        elif isinstance(reply, Died):
            deaths += 1
            if not reply.case or deaths > _DEATHS_IN_A_ROW:
                return _given_up(task.start or Progress(owed), reply)
            task = replace(task, losses=(*task.losses, Loss(reply.case, reply.reason, reply.message)))
        else:
            assert isinstance(reply, Refused)
            return reply


def _given_up(progress: Progress, death: Died) -> Progress:
    """No known failure covers this, since the rest of the check has no verdict."""
    record = crashed(progress.record, death)
    earlier = progress.record
    failures = [*(each for each in earlier.failures if each.id != record.failures[0].id), *record.failures]
    return replace(progress, record=replace(record, failures=failures, cases_run=earlier.cases_run + record.cases_run))


def crashed(owed: Record, death: Died) -> Record:
    """The record of a check of which nothing is known but that it died."""
    case = case_of(death.case)
    failure = Failure(f"{owed.id}/{case}".removesuffix("/"), death.reason, death.message)
    where = f", in the case {case}" if case else ""
    message = f"{death.message.splitlines()[0]}{where}; the other cases have no verdict"
    return replace(owed, status="crashed", cases_run=death.cases_run, failures=[failure], message=message)
