"""Runs tasks in local processes or on a Dask cluster, and yields each outcome as it comes."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, wait
from typing import Any

from foveal.hardware.support.errors import FovealError
from foveal.hardware.support.threads import get_threads, set_threads

CONNECT_SECONDS = 5

Work = Callable[[Any, Any], Any]
"""From a task and the data that all tasks share to a result."""
Outcomes = Iterator[tuple[Any, Any]]
"""Each task with its result, or with the exception that it ended in."""


def in_processes(work: Work, tasks: Sequence[Any], shared: Any, jobs: int | None) -> Outcomes:
    crashed = []
    for task, outcome in _in_pool(work, tasks, shared, min(jobs or get_threads(), len(tasks))):
        if isinstance(outcome, BrokenExecutor):
            crashed.append(task)
        else:
            yield task, outcome
    # A process that dies takes its pool's other tasks along. Alone, only the culprit fails again.
    yield from _in_pool(work, crashed, shared, 1)


def _in_pool(work: Work, tasks: Sequence[Any], shared: Any, jobs: int) -> Outcomes:
    # Unlike the standard library's, these processes do not run the user's script again.
    from joblib.externals.loky import ProcessPoolExecutor

    waiting = list(reversed(tasks))
    while waiting:
        pool = ProcessPoolExecutor(jobs, initializer=set_threads, initargs=(1,))
        running: dict[Any, Any] = {}
        broken = False
        try:
            while running or (waiting and not broken):
                while waiting and not broken and len(running) < jobs:
                    task = waiting.pop()
                    running[pool.submit(work, task, shared)] = task
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    broken |= isinstance(future.exception(), BrokenExecutor)
                    yield running.pop(future), future.exception() or future.result()
        finally:
            pool.shutdown(kill_workers=bool(running))


def on_cluster(work: Work, tasks: Sequence[Any], shared: Any, scheduler: str) -> Outcomes:
    from distributed import Client, as_completed

    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FovealError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from None
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # As a task's result, and not scattered, the data outlives any worker that holds it.
        data = client.submit(_same, shared, pure=False)
        futures = {client.submit(work, task, data, pure=False): task for task in tasks}
        for future in as_completed(futures, loop=client.loop):
            try:
                outcome = future.result()
            except Exception as error:
                outcome = error
            yield futures[future], outcome


def _same(value: Any) -> Any:
    return value
