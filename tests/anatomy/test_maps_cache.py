import errno
import os
import zipfile
from dataclasses import replace

import numpy as np
import pytest

import napari_sambas as sambas
from napari_sambas.anatomy import maps_cache
from napari_sambas.core.volume import Volume
from napari_sambas.imaging.regrid import moved
from napari_sambas.models import brain


@pytest.fixture
def runs(monkeypatch, small_maps):
    """The studies that were analysed and not read from the cache."""
    studies = []
    monkeypatch.setattr(maps_cache, "map_brain", lambda study, _: studies.append(study) or small_maps)
    return studies


def same(a, b):
    names = ("labels", "core", "tissues")
    alike = (np.array_equal(getattr(a, name).array, getattr(b, name).array) for name in names)
    return all(alike) and a.contrasts == b.contrasts


def with_one_voxel(study, value):
    flair = study.images["FLAIR"].array.copy()
    flair[51, 61, 41] = value
    return replace(study, images={**study.images, "FLAIR": Volume(flair, study.grid)})


def test_the_same_content_is_analysed_once(small, small_maps, runs):
    sambas.analyze(small)
    copies = {name: Volume(np.asfortranarray(v.array), v.grid) for name, v in small.images.items()}
    assert same(sambas.analyze(replace(small, images=copies)), small_maps)
    assert len(runs) == 1


def test_other_voxels_geometry_names_or_weights_are_analysed_anew(small, runs, monkeypatch):
    sambas.analyze(small)
    sambas.analyze(with_one_voxel(small, 1))
    larger = {name: moved(image, np.diag([1.1, 1, 1, 1])) for name, image in small.images.items()}
    sambas.analyze(replace(small, images=larger))
    sambas.analyze(
        replace(small, images=dict(zip(reversed(small.images), small.images.values(), strict=True)))
    )
    monkeypatch.setattr(brain, "model_version", lambda: "newer")
    sambas.analyze(small)
    assert len(runs) == 5


def without_a_chunk(entry):
    with zipfile.ZipFile(entry) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    del members[max(members, key=lambda name: len(members[name]))]
    with zipfile.ZipFile(entry, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def with_a_flipped_bit(entry):
    content = bytearray(entry.read_bytes())
    content[len(content) // 2] ^= 1
    entry.write_bytes(content)


def cut_short(entry):
    entry.write_bytes(entry.read_bytes()[:5000])


@pytest.mark.parametrize("damage", [without_a_chunk, with_a_flipped_bit, cut_short])
def test_a_damaged_entry_is_replaced(small, small_maps, runs, cache_folder, damage):
    sambas.analyze(small)
    damage(next(cache_folder.iterdir()))
    assert same(sambas.analyze(small), small_maps)
    assert same(sambas.analyze(small), small_maps)
    assert len(runs) == 2


def test_a_cache_folder_that_cannot_be_made_costs_only_time(small, small_maps, runs, cache_folder):
    cache_folder.parent.write_text("a file in the way")
    assert same(sambas.analyze(small), small_maps)


def test_a_full_disk_leaves_nothing_behind(small, small_maps, runs, cache_folder, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(zipfile.ZipFile, "writestr", full)
    assert same(sambas.analyze(small), small_maps)
    assert not list(cache_folder.iterdir())


def test_the_entry_used_longest_ago_goes_first(small, runs, cache_folder, monkeypatch):
    first, second, third = (with_one_voxel(small, value) for value in (1, 2, 3))
    sambas.analyze(first)
    entry = next(cache_folder.iterdir())
    os.utime(entry, (0, 0))
    monkeypatch.setattr(maps_cache, "LIMIT_BYTES", 2.5 * entry.stat().st_size)
    for study in (second, first, third, first, second):
        sambas.analyze(study)
    assert runs == [first, second, third, second]
    assert len(list(cache_folder.iterdir())) == 2


def test_an_entry_holds_no_name_or_path(small, runs, cache_folder):
    sambas.analyze(replace(small, images={**small.images, "Jane Doe": small.reference}))
    content = next(cache_folder.iterdir()).read_bytes()
    assert b"Jane" not in content
    assert b"sample_" not in content


def test_without_the_cache_nothing_is_written(small, runs, cache_folder):
    sambas.analyze(small, cache=False)
    assert not cache_folder.exists()
