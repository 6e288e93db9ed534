"""Lesions as an nnU-Net or Decathlon data set, with a record of who labelled each.

Nothing in it names a patient, a lesion or a source file.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nibabel as nib
import numpy as np

from napari_sambas.case.case import Case
from napari_sambas.case.record import Record, State
from napari_sambas.case.saves.store import scan_key
from napari_sambas.case.sites import site_of_lesion
from napari_sambas.cohort.folder import REJECTED, BatchFolder
from napari_sambas.cohort.jobs import Failure, Job, reason_for
from napari_sambas.cohort.pseudonyms import pseudonym
from napari_sambas.cohort.review import case_of, refresh
from napari_sambas.core.acquisition import Patient
from napari_sambas.core.errors import InputError
from napari_sambas.core.lesion import label_volume
from napari_sambas.core.progress import Progress, no_progress
from napari_sambas.core.study import Study
from napari_sambas.core.volume import Volume
from napari_sambas.io.atomic import atomic_path
from napari_sambas.io.volumes.images import save_image

ENDING = ".nii.gz"
CONFIRMED, MODEL_LABELLED = "confirmed by a person", "model-labelled"
MAKER = "napari-sambas"


@dataclass(frozen=True)
class Dataset:
    root: Path
    channels: tuple[str, ...]
    decathlon: bool = False
    """One image file for all channels, where nnU-Net has one for each."""

    @classmethod
    def at(cls, root: Path, channels: Sequence[str], decathlon: bool = False) -> Dataset:
        """The set in this folder, with the channels and layout that it has; or a new one with these."""
        if not root.is_dir() or not any(root.glob("[!.]*")):
            dataset = cls(root, tuple(channels), decathlon)
            dataset.write_index()
            return dataset
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            index = json.loads((root / "dataset.json").read_bytes())
            if index["converted_by"] == MAKER:
                names = index.get("modality") or index["channel_names"]
                return cls(root, tuple(names.values()), "modality" in index)
        raise InputError(f"{root.name} holds other files. Choose an empty folder, or a data set made here.")

    def add(self, study: Study, case: Case, patient: str = "") -> str:
        """Write the scan and all its lesions, in place of an earlier export of it. Gives its name in the set.

        Unconfirmed lesions go in too, marked so: left out, they would teach that a tumour is background.
        """
        if missing := [name for name in self.channels if name not in study.images]:
            raise InputError(f"The data set holds {', '.join(self.channels)}; this scan has no {missing[0]}.")
        name = _case_name(scan_key(study))
        # A lesion that was confirmed by its axes alone gives way to those that own voxels.
        records = sorted(_labelled(case), key=lambda each: not each.has_contour)
        numbered = label_volume(study.grid, (record.mask for record in records))
        self._write_images(study, name)
        study.source.save_nifti(numbered, self.root / "lesionsTr" / f"{name}{ENDING}", mark="lesions")
        lesion = Volume((numbered.array > 0).astype(np.uint8), study.grid)
        study.source.save_nifti(lesion, self.root / "labelsTr" / f"{name}{ENDING}")
        key = Patient(id=patient).key or study.acquisition.patient.key
        provenance = {
            "patient": pseudonym(key) if key else name,
            "lesions": [_provenance(study, label, each) for label, each in enumerate(records, start=1)],
        }
        _write_json(_provenance_file(self.root, name), provenance)
        return name

    def write_index(self) -> dict[str, Any]:
        cases = {file.stem: _labellers(file) for file in sorted(self.root.glob("provenance/[!.]*.json"))}
        channels = {str(number): name for number, name in enumerate(self.channels)}
        counts = Counter(kind for kinds in cases.values() for kind in kinds)
        index: dict[str, Any] = {
            "name": self.root.name,
            "description": "Lesions from long axes. The folder provenance says who labelled each.",
            "converted_by": MAKER,
            "numTraining": len(cases),
            "lesions": {kind: counts[kind] for kind in (CONFIRMED, MODEL_LABELLED)},
            "confirmed_cases": [name for name, kinds in cases.items() if MODEL_LABELLED not in kinds],
            "model_labelled_cases": [name for name, kinds in cases.items() if MODEL_LABELLED in kinds],
        }
        if self.decathlon:
            pairs = [{kind: f"./{kind}sTr/{name}{ENDING}" for kind in ("image", "label")} for name in cases]
            index |= {"modality": channels, "labels": {"0": "background", "1": "lesion"}}
            index |= {"tensorImageSize": "4D" if len(channels) > 1 else "3D"}
            index |= {"training": pairs, "numTest": 0, "test": []}
        else:
            index |= {"channel_names": channels, "labels": {"background": 0, "lesion": 1}}
            index["file_ending"] = ENDING
        _write_json(self.root / "dataset.json", index)
        return index

    def _write_images(self, study: Study, name: str) -> None:
        images, folder = [study.images[channel] for channel in self.channels], self.root / "imagesTr"
        if not self.decathlon:
            for number, channel in enumerate(self.channels):
                save_image(study, folder / f"{name}_{number:04}{ENDING}", channel)
        elif len(images) == 1:
            save_image(study, folder / f"{name}{ENDING}", self.channels[0])
        else:
            with TemporaryDirectory() as scratch, atomic_path(folder / f"{name}{ENDING}") as draft:
                files = [Path(scratch, f"{number}.nii") for number in range(len(images))]
                for image, file in zip(images, files, strict=True):
                    study.source.save_nifti(Volume(image.array.astype(np.float32), image.grid), file)
                nib.save(nib.concat_images([nib.load(file, mmap=False) for file in files]), draft)


def has_confirmed(case: Case) -> bool:
    return any(not record.is_draft for record in _labelled(case))


def _labelled(case: Case) -> list[Record]:
    """An imported organ is background."""
    return [record for record in case.lesions if record.mask and record.type.is_lesion]


def export_batch(
    batch: BatchFolder,
    output: Path,
    drafts: bool = False,
    channels: Sequence[str] = (),
    decathlon: bool = False,
    reader: str = "",
    progress: Progress = no_progress,
) -> tuple[dict[str, Any], list[Failure]]:
    """Export the studies that have a confirmed lesion, or with ``drafts`` all. Gives ``dataset.json``."""
    chosen, kinds = [], Counter[tuple[str, ...]]()
    refresh(batch)
    for scan, jobs in _one_readers_jobs(batch, reader).items():
        states = {row["state"] for job in jobs for row in batch.result_of(job).lesions}
        # A lesion that was rejected after an earlier export must leave the set.
        is_stale = REJECTED in states and _provenance_file(output, _case_name(scan)).exists()
        if is_stale or states - {REJECTED} - (set() if drafts else {State.DRAFT}):
            chosen.append(jobs)
            kinds[tuple(batch.result_of(jobs[0]).channels)] += 1
    if not chosen:
        raise InputError(
            "No lesion of this batch is confirmed. Confirm some with sambas view, or export with --drafts."
        )
    dataset, failures = Dataset.at(output, channels or kinds.most_common(1)[0][0], decathlon), []
    if (decathlon and not dataset.decathlon) or (channels and set(channels) != set(dataset.channels)):
        layout = "the Decathlon's" if dataset.decathlon else "nnU-Net's"
        raise InputError(
            f"{output.name} holds {', '.join(dataset.channels)} in {layout} layout. Choose a new folder."
        )
    try:
        for done, (job, *others) in enumerate(chosen, start=1):
            try:
                study = job.open()
                lesions = (
                    lesion for each in (job, *others) for lesion in case_of(batch, each, study).lesions
                )
                dataset.add(study, Case(study.grid, tuple(lesions)), job.patient)
            except InputError as error:
                failures.append(Failure(job.entries[0].row, job.study, "", reason_for(error)))
            progress(done, len(chosen))
    finally:
        index = dataset.write_index()
    return index, failures


def _one_readers_jobs(batch: BatchFolder, reader: str) -> dict[str, list[Job]]:
    """By scan. A data set has one mask for a scan, so of several readers of a study one must be chosen."""
    own = [job for job in batch.jobs if reader.casefold() in ("", job.reader.casefold())]
    readers = ", ".join(sorted({job.reader for job in batch.jobs} - {""})) or "none"
    if reader and not own:
        raise InputError(f"The batch has no reader {reader}. Its readers are: {readers}.")
    by_scan = replace(batch, jobs=own).jobs_by_scan()
    if any(job.reader != jobs[0].reader for jobs in by_scan.values() for job in jobs):
        raise InputError(f"Some studies have more than one reader. Choose one with --reader: {readers}.")
    return by_scan


def _case_name(scan: str) -> str:
    return f"case_{scan[:12]}"


def _provenance_file(root: Path, name: str) -> Path:
    return root / "provenance" / f"{name}.json"


def _provenance(study: Study, label: int, record: Record) -> dict[str, Any]:
    return {
        "label": label,
        "mask": CONFIRMED if record.state is State.CONTOUR else MODEL_LABELLED,
        "state": record.state.value,
        "strokes": len(record.strokes),
        "site": site_of_lesion(study, record),
        "is_node": record.is_node,
        "axes": list(map(asdict, record.axes)),
        "versions": asdict(record.versions),
    }


def _labellers(file: Path) -> list[str]:
    try:
        return [str(lesion["mask"]) for lesion in json.loads(file.read_bytes())["lesions"]]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"provenance/{file.name} is damaged. Delete it, and add its scan again.") from error


def _write_json(path: Path, content: dict[str, Any]) -> None:
    with atomic_path(path) as draft:
        draft.write_text(json.dumps(content, indent=2), "utf-8")
