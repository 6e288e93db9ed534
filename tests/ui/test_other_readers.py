"""Image layers that napari's own readers, or other plugins, opened."""

import imageio.v3 as iio
import numpy as np
import pytest
from phantoms import centred_grid, dice, ellipsoid, scan_of
from ui.hands import Hands, on_screen, pause, pick, wait_until

from napari_sambas.case.record import State

SPACING = (2.0, 1.0, 0.8)
TRUTH = ellipsoid(centred_grid((20, 60, 50), SPACING), 10, (0, 8, 0))


@pytest.fixture
def tiff(viewer, dock, tmp_path):
    iio.imwrite(tmp_path / "stack.tif", scan_of(TRUTH).astype(np.float32))
    return viewer.open(tmp_path / "stack.tif")[0]


def drag_across(hands):
    hands.drag(*hands.room.scan.study.grid.to_world([(10, 28, 25), (10, 48, 25)]))


def read_again(dock, change):
    before = dock.room
    change()
    wait_until(lambda: dock.room not in (before, None))
    return Hands(dock)


def test_the_tool_works_on_another_plugins_layer(viewer, dock):
    viewer.add_image(scan_of(TRUTH), scale=SPACING, translate=(30, -12, 7))
    hands = Hands(dock)
    drag_across(hands)
    assert hands.lesions[0].axes[0].length_mm == pytest.approx(20, abs=0.3)
    assert dice(viewer.layers["Lesions"].data == 1, TRUTH) > 0.85
    assert np.array_equal(viewer.layers["Lesions"].translate, (30, -12, 7))
    assert not hands.room.scan.study.oriented


def test_a_confirmed_lesion_stays_and_is_measured_again_when_the_scale_is_corrected(tiff, viewer, dock):
    hands = Hands(dock)
    drag_across(hands)
    hands.key("E")
    hands.click(hands.room.scan.study.grid.to_world((10, 30, 25)))
    hands.key("Return")
    (before,) = hands.lesions

    hands = read_again(dock, lambda: setattr(tiff, "scale", (2.0, 0.5, 0.5)))
    (after,) = hands.lesions
    assert (after.id, after.state) == (before.id, State.CONTOUR)
    assert np.array_equal(viewer.layers["Lesions"].data, before.mask.full())
    assert np.array_equal(after.seeds.outside.full(), before.seeds.outside.full())
    assert after.measures.volume_ml == pytest.approx(before.measures.volume_ml / 2)
    assert after.measures.long_axis_mm == pytest.approx(before.measures.long_axis_mm / 2, rel=0.05)
    assert after.axes[0].length_mm == pytest.approx(before.axes[0].length_mm / 2)
    scan = hands.room.scan
    assert hands.room.session.finish()
    assert scan.store.load(scan.store.path).lesions[0].measures == after.measures

    hands = read_again(dock, lambda: setattr(tiff, "translate", (3, 4, 5)))
    assert hands.lesions == (after,)

    frame = dock.parentWidget()
    frame.close()
    tiff.scale = (1.0, 1.0, 1.0)
    hands = read_again(dock, frame.show)
    assert hands.lesions[0].measures == before.measures

    hands = read_again(dock, lambda: setattr(tiff, "data", tiff.data[:, ::-1]))
    assert not hands.lesions
    assert "other voxels" in dock.panel.notices.notes.text()


def test_the_side_views_follow_the_next_scan_after_the_layer_is_removed(tiff, viewer, dock, read, balls):
    drag_across(Hands(dock))
    pause(100)
    viewer.layers.remove(tiff)
    wait_until(lambda: dock.room is None)
    pause(100)
    hands = read(balls)
    hands.drag((-30, 0, 0), (-10, 0, 0))
    hands.drag((10, 0, 0), (30, 0, 0))
    canvas = dock._sides.three_d.canvas.native
    # The second lesion is blue, and the first of either scan yellow.
    wait_until(lambda: on_screen(canvas).argmax() == 2, 5)
    hands.look_at((20, 20, 0))
    wait_until(lambda: on_screen(hands.pane("coronal").canvas).max() < 128, 5)


def test_a_ct_stored_as_hu_plus_1024_is_windowed_in_hu_once_the_reader_says_it_is_ct(viewer, dock):
    layer = viewer.add_image(np.where(TRUTH, 1124, 1064).astype(np.uint16))
    hands = Hands(dock)
    drag_across(hands)
    lesions = hands.lesions
    hands = read_again(dock, lambda: pick(dock.panel.site.modality, "CT"))
    assert (hands.room.scan.study.modality, hands.lesions) == ("CT", lesions)
    pick(dock.panel.display.preset, "Soft tissue")
    assert layer.contrast_limits == [-160 + 1024, 240 + 1024]
    assert hands.pane("coronal").model.layers[0].contrast_limits == [-160, 240]
