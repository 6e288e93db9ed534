from dataclasses import replace

import numpy as np
import pytest
from phantoms import dice

import napari_sambas as sambas
from napari_sambas.core.maps import Tissue
from napari_sambas.imaging.regrid import regrid
from napari_sambas.sample.clinical import with_skull, with_thick_slices


def core_of(labels):
    return np.isin(labels.array, [1, 4])


def test_the_sample_is_labelled_on_its_own_grid(small, small_labels, small_maps):
    for volume in (small_maps.labels, small_maps.core, small_maps.tissues):
        assert volume.grid.matches(small.grid)
        assert volume.array.dtype == np.uint8
    assert set(np.unique(small_maps.labels.array)) == {0, 1, 2, 4}
    assert set(np.unique(small_maps.tissues.array)) == set(Tissue)
    assert dice(core_of(small_maps.labels), core_of(small_labels)) > 0.8
    assert dice(small_maps.core.array > 127, core_of(small_maps.labels)) > 0.98
    assert (small_maps.tissues.array[small_maps.labels.array > 0] == Tissue.DISEASE).all()


def test_t1c_alone_serves(small, small_labels):
    maps = sambas.analyze(replace(small, images={"image": small.reference}), cache=False)
    assert maps.contrasts == ("T1c",)
    assert dice(core_of(maps.labels), core_of(small_labels)) > 0.75


def test_a_real_tumour_is_found_under_a_skull_in_thick_slices(real):
    study = with_thick_slices(with_skull(real.study, margin=8))
    maps = sambas.analyze(study, cache=False)
    assert dice(core_of(maps.labels), core_of(regrid(real.labels, study.grid, nearest=True))) > 0.75


def test_progress_counts_up_and_may_cancel(small, cache_folder):
    class Cancelled(Exception):
        pass

    reports = []

    def progress(done, total, what):
        reports.append((done, what))
        if done == total - 1:
            raise Cancelled

    with pytest.raises(Cancelled):
        sambas.analyze(replace(small), progress)
    steps = [done for done, _ in reports]
    assert steps == sorted(steps)
    assert len(steps) > 3 * len(set(reports))
    assert not cache_folder.exists()
