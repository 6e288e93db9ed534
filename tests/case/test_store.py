import os
import shutil
import subprocess
import sys
import time
import zipfile
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
import zarr
from phantoms import ellipsoid, write_nifti

from napari_sambas import Axis, InputError, Stroke, open_study
from napari_sambas.case.reading import Reading
from napari_sambas.case.record import State
from napari_sambas.case.saves import case_file
from napari_sambas.case.saves.autosave import Autosave
from napari_sambas.case.saves.store import Store, scan_key
from napari_sambas.core.mask import Mask
from napari_sambas.core.stroke import Paint
from napari_sambas.io.finding import Finding
from napari_sambas.io.open import study_from_array

LEFT, RIGHT = Axis((-30, 0, 0), (-10, 0, 0)), Axis((10, 0, 0), (30, 0, 0))
SAVES_FROM_READ_ONLY = """
import pathlib, sys
from napari_sambas import open_study
from napari_sambas.core.mask import Mask
from napari_sambas.case.reading import Reading
from napari_sambas.case.saves.store import Store
from napari_sambas.io.finding import Finding

path = pathlib.Path(sys.argv[1])
try:
    path.with_name("probe").touch()
except PermissionError:
    reading = Reading(open_study(path))
    reading.add_findings([Finding("a", Mask.at(reading.study.grid, (0, 0, 0)))])
    Store(reading.study).save(reading.case)
else:
    sys.exit("The folder is not read-only.")
"""


def add_ball(reading, name, x=0, radius=5):
    grid = reading.study.grid
    reading.add_findings([Finding(name, Mask.of(grid, ellipsoid(grid, radius, (x, 0, 0))))])


def saved(study, *names):
    reading, store = Reading(study), Store(study)
    for place, name in enumerate(names):
        add_ball(reading, name, 12 * place)
    store.save(reading.case)
    return reading, store


def offered(study):
    saves, problems = Store(study).offers()
    assert not problems
    return [save.names for save in saves]


@contextmanager
def no_room_past(size):
    """The system refuses to let a file grow, part of the way through a write, as on a full disk."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_case_comes_back_as_it_was(reading, study):
    reading.draw(LEFT)
    reading.stroke(Stroke([(-20, 11, 0), (-18, 12, 0)], 2))
    reading.stroke(Paint(Mask.at(study.grid, [(-20, 0, 0), (-21, 1, 0)]), inside=False))
    reading.confirm()
    reading.draw(RIGHT, snap=False)
    reading.confirm(State.AXIS)
    add_ball(reading, "Läsion <b>3</b>")
    store = Store(study)
    store.save(reading.case)

    back = Store(study).load(store.path).lesions
    for before, after in zip(reading.case.lesions, back, strict=True):
        for field in ("id", "number", "name", "state", "axes", "measures", "versions", "expected_dice"):
            assert getattr(after, field) == getattr(before, field)
        assert np.array_equal(after.mask.full(), before.mask.full())
        assert np.array_equal(after.seeds.outside.full(), before.seeds.outside.full())
    assert back[0].strokes[0] == reading.case.lesions[0].strokes[0]
    assert back[0].versions.product
    assert [each.request.snap for each in back] == [True, False, True]
    assert back[2].request.start.count == back[2].mask.count


def test_plain_zarr_reads_the_documented_format(study):
    reading, store = saved(study, "a", "b")
    root = zarr.open_group(zarr.storage.ZipStore(store.path), mode="r")
    place = root.attrs["lesions"][1]["mask"]
    box = root["voxels"][place["offset"] : place["offset"] + np.prod(place["shape"])].reshape(place["shape"])
    centre = np.array(root.attrs["scan"]["affine"]) @ [*(np.argwhere(box) + place["corner"]).mean(axis=0), 1]
    assert root.attrs["format_version"] == 2
    assert box.sum() == reading.case.lesions[1].mask.count
    assert centre[:3] == pytest.approx((12, 0, 0))


def test_a_stroke_on_a_restored_lesion_goes_on_from_the_saved_mask(reading, study):
    reading.draw(LEFT)
    # As if other weights had made it: today's would not give this mask for these axes.
    odd = Mask.of(study.grid, ellipsoid(study.grid, (14, 6, 6), (-20, 0, 0)))
    store = Store(study)
    store.save(reading.case.with_lesion(replace(reading.case.current, mask=odd)))
    later = Reading(study)
    later.restore(store.load(store.path))
    later.stroke(Stroke([(-34, 0, 0)], 1, inside=False))
    after = later.case.current.mask
    assert not after - odd
    assert 0.8 * odd.count < after.count < odd.count


def test_a_case_never_attaches_to_another_scan(study):
    _, store = saved(study, "a")
    array, affine = study.reference.array.copy(), study.grid.affine.copy()
    array[0, 0, 0] += 1
    affine[0, 3] += 1
    for other in study_from_array(array, study.grid.affine), study_from_array(study.reference.array, affine):
        assert offered(other) == []
        with pytest.raises(InputError, match="different scan"):
            Store(other).load(store.path)


def test_the_same_scan_is_known_in_another_file_and_voxel_order(study, tmp_path):
    saved(study, "a")
    flipped = study.reference.crop((slice(None, None, -1),) * 3)
    assert offered(open_study(write_nifti(tmp_path / "copy.nii", flipped.array, flipped.grid))) == [("a",)]


def test_a_second_window_and_a_declined_offer_cost_nothing(study):
    first, store = saved(study, "first")
    saved(study, "second")
    add_ball(first, "first again", -20)
    store.save(first.case)
    assert offered(study) == [("first", "first again"), ("second",)]


def test_a_restored_save_is_offered_again_only_if_the_restoring_is_undone_or_it_changes(study):
    first, first_store = saved(study, "a")
    reading, store = Reading(study), Store(study)
    reading.restore(store.load(first_store.path))
    add_ball(reading, "b", 20)
    store.save(reading.case)
    assert offered(study) == [("a", "b")]

    first.rename("a, renamed")
    first_store.save(first.case)
    assert offered(study) == [("a, renamed",), ("a", "b")]

    third, third_store = Reading(study), Store(study)
    third.restore(third_store.load(store.path))
    third_store.save(third.case)
    third.history.undo()
    third_store.save(third.case)
    assert ("a", "b") in offered(study)


def test_restoring_keeps_what_was_drawn_meanwhile(study):
    _, store = saved(study, "Lesion 1")
    reading = Reading(study)
    add_ball(reading, "Lesion 1", -20)
    for _ in range(2):
        reading.restore(store.load(store.path))
    assert [(each.number, each.name) for each in reading.case.lesions] == [(1, "Lesion 1"), (2, "Lesion 2")]


def test_a_full_disk_keeps_the_earlier_save_and_saves_when_there_is_room(study):
    reading, store = saved(study, "a")
    autosave = Autosave(store)
    add_ball(reading, "b", 20)
    with no_room_past(600):
        autosave.submit(reading.case)
        was_saved = autosave.flush()
    assert not was_saved
    assert autosave.problem
    assert offered(study) == [("a",)]
    assert list(store.path.parent.iterdir()) == [store.path]
    assert autosave.flush()
    assert autosave.problem is None
    assert offered(study) == [("a", "b")]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no write bits for folders")
def test_a_scan_in_a_read_only_folder_is_saved(study, tmp_path):
    folder = tmp_path / "archive"
    folder.mkdir()
    path = write_nifti(folder / "scan.nii", study.reference.array, study.grid)
    # Write bits bind root only once it has given up the right to override them.
    bound = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] if os.geteuid() == 0 else []
    if bound and not shutil.which("setpriv"):
        pytest.skip("No folder is read-only to root without setpriv.")
    folder.chmod(0o555)
    try:
        subprocess.run([*bound, sys.executable, "-c", SAVES_FROM_READ_ONLY, path], check=True)
    finally:
        folder.chmod(0o755)
    assert offered(open_study(path)) == [("a",)]


def test_nothing_is_written_beside_a_scan_nor_its_name_in_the_case(study, tmp_path):
    folder = tmp_path / "Doe^Jane"
    folder.mkdir()
    path = write_nifti(folder / "Doe.nii", study.reference.array, study.grid)
    _, store = saved(open_study(path), "a")
    assert list(folder.iterdir()) == [path]
    assert offered(open_study(path)) == [("a",)]
    with zipfile.ZipFile(store.path) as archive:
        assert b"Doe" not in archive.read("zarr.json") + str(store.path).encode()


def test_a_damaged_or_newer_file_is_named_and_left_alone(study, monkeypatch):
    _, damaged = saved(study, "a")
    damaged.path.write_bytes(damaged.path.read_bytes()[:300])
    with monkeypatch.context() as newer:
        newer.setattr(case_file, "FORMAT_VERSION", case_file.FORMAT_VERSION + 1)
        saved(study, "b")
    saved(study, "c")
    saves, problems = Store(study).offers()
    assert [save.names for save in saves] == [("c",)]
    assert sorted("damaged" in each for each in problems) == [False, True]
    assert any("newer" in each for each in problems)
    assert len(list(damaged.path.parent.iterdir())) == 3


SAVING_FOREVER = """
import itertools, sys
from napari_sambas import open_study
from napari_sambas.case.reading import Reading
from napari_sambas.case.saves.store import Store
reading = Reading(open_study(sys.argv[1]))
store = Store(reading.study)
reading.restore(store.load(store.offers()[0][0].path))
for count in itertools.count():
    reading.rename(str(count))
    store.save(reading.case)
    print(count, flush=True)
"""


@pytest.mark.known_failure("napari-nninteractive#17")
def test_killing_the_process_while_it_saves_loses_no_finished_lesion(reading, study, tmp_path):
    path = write_nifti(tmp_path / "scan.nii", study.reference.array, study.grid)
    reading.draw(LEFT)
    reading.draw(RIGHT)
    Store(study).save(reading.case)
    for delay in (0.001, 0.004, 0.009):
        command = [sys.executable, "-c", SAVING_FOREVER, str(path)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ) as process:
            lines = [process.stdout.readline() for _ in range(3)]
            time.sleep(delay)
            process.kill()
            finished = int([*lines, *process.stdout][-1])
        (save,), problems = Store(study).offers()
        one, two = Store(study).load(save.path).lesions
        assert not problems
        assert (one.name, one.axes, two.axes) == ("Lesion 1", (LEFT,), (RIGHT,))
        assert int(two.name) >= finished
        assert two.mask.count == reading.case.lesions[1].mask.count


def test_a_key_that_is_paused_or_cancelled_holds_up_no_other_and_leaves_no_wrong_one(study):
    ahead, other, keys = replace(study), replace(study), []

    def pause(done, _):
        if done == 1:
            keys.append(thread.submit(scan_key, other).result(timeout=10))
            raise CancelledError

    with ThreadPoolExecutor(1) as thread, pytest.raises(CancelledError):
        scan_key(ahead, pause)
    assert keys == [scan_key(ahead)]
