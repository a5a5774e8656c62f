"""One run: finds the specs and backends, hands the checks to workers, and gathers the results."""

from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from threading import Event

from optest.backend import Backend
from optest.results import BackendInfo, Record, Results
from optest.runner import machine, plan
from optest.runner.executor import Executor
from optest.runner.ledger import Job, Ledger
from optest.runner.messages import Loaded, Stopped, Worker
from optest.runner.options import Options
from optest.spec import catalogue

Progress = Callable[[Sequence[Record], int, str], None]
"""Gets the records so far, how many there will be, and how far the check that has run longest has come."""

_PROGRESS_SECONDS = 0.25


def run(
    options: Options,
    command: str,
    *,
    objects: Sequence[Backend] = (),
    stop: Event | None = None,
    progress: Progress = lambda done, total, running: None,
    may_fork: bool = False,
) -> Results:
    """Runs `options.backends` in workers and `objects` in this process. Once `stop` is set, the rest is not_run."""
    stop = stop or Event()
    ledger = Ledger(options, command)
    if options.failed is not None and not options.failed:
        ledger.state.warnings.append("No check failed in the last report.")
        return ledger.results()
    with ExitStack() as stack:
        # Before the specs are read, since reading one may run its author's code.
        local = (options.workers or (0 if options.tx else 1)) if options.backends else 0
        workers: list[Worker] = []
        if local:
            from optest.runner.process import LocalWorker

            for index in range(local):
                variables = machine.variables(index, local, options.device)
                worker = LocalWorker(variables, options.timeout, stop, may_fork=may_fork)
                workers.append(stack.enter_context(closing(worker)))
        groups = _select(ledger)
        if options.tx and options.backends:
            from optest.runner.remote import connected

            files = {group.spec.path for group in groups}
            workers += stack.enter_context(connected(options, files, stop, ledger.state.errors))
        for source in options.backends:
            _load(ledger, source, workers)
        shared = _jobs(ledger, groups, ledger.state.backends)
        if objects:
            _run_here(ledger, groups, objects)
        _run_on(workers, shared, ledger, stop, progress)
    return ledger.results()


def _select(ledger: Ledger) -> list[plan.Group]:
    options = ledger.options
    specs, errors = catalogue.select(options.specs, options.max_elements)
    for spec in specs:
        ledger.add_spec(spec)
    for error in errors:
        ledger.add_error(error)
    groups = plan.selected(specs, options)
    if specs and not groups:
        ledger.state.warnings.append("No spec has the dtypes and checks that were asked for.")
    ours = ledger.own_share(group.name for group in groups)
    return [group for group in groups if group.name in ours]


def _load(ledger: Ledger, source: str, workers: Sequence[Worker]) -> None:
    for worker in workers:
        try:
            return ledger.add_backend(source, worker.ask(ledger.request(source)))
        except Stopped as error:
            ledger.state.warnings += error.args
    # Its checks are still owed, and its source is the best name that they can have.
    ledger.add_backend(source, Loaded(source.rpartition("/")[2], BackendInfo(source)))


def _jobs(ledger: Ledger, groups: Sequence[plan.Group], names: Collection[str]) -> list[list[Job]]:
    failed = ledger.options.failed

    def is_wanted(name: str, group: plan.Group) -> bool:
        return failed is None or not failed.isdisjoint([f"{name}/{group.name}", f"{name}/{group.spec.op}"])

    batches = ([ledger.owe(name, group) for name in names if is_wanted(name, group)] for group in groups)
    return [batch for batch in batches if batch]


def _run_here(ledger: Ledger, groups: Sequence[plan.Group], objects: Sequence[Backend]) -> None:
    from threadpoolctl import threadpool_limits

    executor = Executor({f"<object {number}>": backend for number, backend in enumerate(dict.fromkeys(objects), 1)})
    executor.specs = {str(group.spec.path): group.spec for group in groups}
    for source in executor.backends:
        ledger.add_backend(source, executor.ask(ledger.request(source)))
    ours = [each for each in ledger.state.backends.values() if each.info.source in executor.backends]
    batches = _jobs(ledger, groups, [each.name for each in ours])
    for each in ours:
        each.info.source = ""
    with threadpool_limits(1):
        for batch in batches:
            for record, task in batch:
                ledger.check(executor, record, task)


def _run_on(workers: Sequence[Worker], batches: list[list[Job]], ledger: Ledger, stop: Event, show: Progress) -> None:
    queue, total = deque(batches), sum(map(len, batches))
    done: list[Record] = []
    lost: list[Worker] = []
    running: dict[Worker, Record] = {}  # The oldest first.

    def serve(worker: Worker) -> None:
        while batch := _take(queue):
            for position, (record, task) in enumerate(batch):
                running[worker] = record
                try:
                    done.append(ledger.check(worker, record, task))
                except Stopped as error:
                    queue.appendleft(batch[position:])
                    lost.append(worker)
                    ledger.state.warnings += error.args
                    return
                finally:
                    del running[worker]

    with ThreadPoolExecutor(len(workers) or 1) as pool:
        try:
            # A worker that is lost hands its checks back, perhaps after the others have found the queue empty.
            while any(queue) and (left := [worker for worker in workers if worker not in lost]):
                pending = {pool.submit(serve, worker) for worker in left}
                while pending:
                    finished, pending = wait(pending, _PROGRESS_SECONDS, FIRST_EXCEPTION)
                    for future in finished:
                        future.result()
                    show(done[:], total, _how_far(running.copy()))
        except BaseException:
            stop.set()
            raise


def _how_far(running: Mapping[Worker, Record]) -> str:
    for worker, record in running.items():
        return f"{record.id}: {worker.position}" if worker.position else record.id
    return ""


def _take(queue: deque[list[Job]]) -> list[Job]:
    try:
        return queue.popleft()
    except IndexError:
        return []
