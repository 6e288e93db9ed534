"""A table of axes to a folder of results, going on from wherever an earlier run stopped."""

from __future__ import annotations

import hashlib
import os
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from napari_sambas.case.solving import versions
from napari_sambas.cohort.cluster import ClusterLostError, connected, outcomes
from napari_sambas.cohort.folder import FAILURES, MEASURES, SHEET, BatchFolder
from napari_sambas.cohort.jobs import Job, read_jobs
from napari_sambas.cohort.review import sum_up
from napari_sambas.cohort.summary import Summary
from napari_sambas.cohort.work import Options, process
from napari_sambas.core.errors import InputWarning
from napari_sambas.io.atomic import check_writable


def run_batch(
    table: Path,
    output: Path,
    options: Options,
    scheduler: str | None = None,
    workers: int | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> Summary:
    """Even an interrupted run leaves tables that list what is done and what is not."""
    folder = BatchFolder(output.absolute(), *read_jobs(table))
    for name in (MEASURES, FAILURES, SHEET):
        check_writable(folder.root / name, [table])
    stamps = {job.name: _stamp(job, options, [folder.root, table.absolute()]) for job in folder.jobs}
    left = [job for job in folder.jobs if not folder.is_done(job, stamps[job.name])]
    total = len(folder.jobs)
    progress(total - len(left), total)
    if not left:
        folder.write_index()
    else:
        with connected(scheduler, workers, len(left)) as client:
            folder.write_index()
            for job in left:
                folder.forget(job)
            ended = outcomes(
                client, left, lambda job: client.submit(process, job, options, stamps[job.name], pure=False)
            )
            try:
                for done, (job, outcome) in enumerate(ended, start=total - len(left) + 1):
                    folder.keep(job, outcome)
                    progress(done, total)
            except ClusterLostError as error:
                warnings.warn(str(error), InputWarning, stacklevel=2)
            except KeyboardInterrupt:
                _finish(folder)
                raise
    return _finish(folder)


def _finish(folder: BatchFolder) -> Summary:
    folder.adopt_reviews()
    return sum_up(folder)


def _stamp(job: Job, options: Options, ours: list[Path]) -> str:
    """Changes with the study's files, its rows, the options or the weights, but not with the rows' places."""
    entries = [replace(entry, row=0) for entry in job.entries]
    method = options.learned, options.analyze, versions(options.weights)
    digest = hashlib.sha256(repr((job.series, job.contrasts, entries, method)).encode())
    files = [Path(job.path)]
    for place, folders, names in os.walk(job.path):
        folders[:] = sorted(name for name in folders if Path(place, name) not in ours)
        files += [Path(place, name) for name in sorted(names) if name not in (MEASURES, FAILURES, SHEET)]
    for file in files:
        if os.path.isfile(file) and file not in ours:  # noqa: PTH113
            about = file.stat()
            digest.update(repr((file.name, about.st_size, about.st_mtime_ns)).encode())
    return digest.hexdigest()
