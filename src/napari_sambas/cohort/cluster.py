"""Running jobs on Dask so that no failure costs another job's result."""

from __future__ import annotations

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress

import dask
from dask.system import CPU_COUNT
from distributed import Client, Future, KilledWorker, LocalCluster, wait
from distributed.system import MEMORY_LIMIT

from napari_sambas.cohort.folder import Result
from napari_sambas.cohort.jobs import Job, reason_for
from napari_sambas.core.errors import InputError

BYTES_PER_WORKER = 2 * 2**30
CONNECT_SECONDS = 10
WAIT_FOR_WORKERS_SECONDS = 300
QUEUED_PER_THREAD = 2
KILLED = "This study's worker was killed each time that it was tried, perhaps for lack of memory."
LEAVE_CTRL_C_TO_THE_COMMAND = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"
COLLECT_SELDOM = "from napari_sambas.core.garbage import collect_seldom\ncollect_seldom()"
LOCAL_SETTINGS = {
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.allowed-failures": 0,
}

Submit = Callable[[Job], Future]


class ClusterLostError(Exception):
    """There is nothing left to run on."""


@contextmanager
def connected(scheduler: str | None, workers: int | None, jobs: int) -> Iterator[Client]:
    """A client of that scheduler, or of a cluster on this computer that listens on loopback alone."""
    with ExitStack() as stack:
        if scheduler:
            try:
                client = Client(scheduler, timeout=CONNECT_SECONDS)
            except (OSError, ValueError, TypeError) as error:
                raise InputError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from error
        else:
            stack.enter_context(dask.config.set(LOCAL_SETTINGS))
            cluster = LocalCluster(
                n_workers=min(jobs, workers or min(CPU_COUNT, max(1, MEMORY_LIMIT // BYTES_PER_WORKER))),
                threads_per_worker=1,
                host="127.0.0.1",
                memory_limit=0,
                preload=[LEAVE_CTRL_C_TO_THE_COMMAND, COLLECT_SELDOM],
                silence_logs=logging.CRITICAL,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            )
            client = Client(stack.enter_context(cluster))
        yield stack.enter_context(client)


def results(client: Client, jobs: Sequence[Job], submit: Submit) -> Iterator[tuple[Job, Result]]:
    """Each job's result as it ends. Only a few are under way at once, which keeps memory flat."""
    suspects = []
    try:
        for job, future in _run(client, jobs, submit, QUEUED_PER_THREAD):
            if isinstance(future.exception(), KilledWorker):
                suspects.append(job)
            else:
                yield job, _result(job, future)
        # Dask blames every task that a dead worker held. Alone, only the guilty one fails again.
        for job, future in _run(client, suspects, submit, per_thread=0):
            yield job, _result(job, future)
    except (OSError, CancelledError) as error:
        raise ClusterLostError("The connection to the Dask scheduler was lost.") from error


def _run(
    client: Client, jobs: Sequence[Job], submit: Submit, per_thread: int
) -> Iterator[tuple[Job, Future]]:
    waiting, running, last_seen = deque(jobs), dict[Future, Job](), time.monotonic()
    while waiting or running:
        if client.status != "running":
            raise ConnectionError
        if threads := sum(client.nthreads().values()):
            last_seen = time.monotonic()
        elif time.monotonic() - last_seen > WAIT_FOR_WORKERS_SECONDS:
            raise ClusterLostError(f"The Dask scheduler had no worker for {WAIT_FOR_WORKERS_SECONDS} s.")
        while waiting and len(running) < max(1, per_thread * threads):
            job = waiting.popleft()
            running[submit(job)] = job
        with suppress(TimeoutError):
            wait(list(running), timeout=1, return_when="FIRST_COMPLETED")
        for future in [each for each in running if each.done()]:
            yield running.pop(future), future
            future.release()


def _result(job: Job, future: Future) -> Result:
    try:
        return future.result()
    except (OSError, CancelledError):
        raise
    except Exception as error:  # Such as a worker on which napari-sambas is not installed.
        return Result.failed(job, KILLED if isinstance(error, KilledWorker) else reason_for(error))
