import threading
import time

import nibabel as nib
import numpy as np
import pytest
from phantoms import dice
from qtpy.QtCore import Qt
from qtpy.QtGui import QCursor
from qtpy.QtTest import QTest
from ui.hands import CONTROL, RIGHT, SHIFT, painted, pause, wait_until

from napari_sambas.case.record import State
from napari_sambas.core.grid import PLANES
from napari_sambas.core.mask import Mask
from napari_sambas.training.cases import find_cases
from napari_sambas.training.simulated_axes import long_axis
from napari_sambas.ui.state.view_state import Tool
from napari_sambas.ui.views import drag_preview

ON_LEFT, ON_RIGHT = ((-30, 0, 0), (-10, 0, 0)), ((10, 0, 0), (30, 0, 0))


def live_contour(hands):
    wait_until(lambda: hands.room.view.preview.outline is not None)
    pause(100)
    return np.concatenate(hands.room.view.preview.outline.contours)


def test_one_drag_and_one_key_give_the_experts_tumour_core(data, read, viewer, dock, tmp_path):
    folder = data / "original/BraTS2021_00000"
    axis = long_axis(find_cases(folder)[0].lesions[0])
    hands = read(folder)
    assert [layer.name for layer in viewer.layers][:4] == ["T1c", "T1", "T2", "FLAIR"]
    assert dock.panel.brain.analysis.maps is not None
    hands.drag(axis.start, axis.end, moves=6)
    hands.key("Return")
    viewer.layers["Lesions"].save(str(tmp_path / "mask.nii.gz"), plugin="napari-sambas")

    saved, truth = nib.load(tmp_path / "mask.nii.gz"), nib.load(folder / "BraTS2021_00000_seg.nii.gz")
    mask = np.asarray(saved.dataobj) == 1
    assert np.array_equal(saved.affine, truth.affine)
    assert dice(mask, np.isin(truth.dataobj, (1, 4))) > 0.88
    assert hands.lesions[0].state is State.CONTOUR
    assert dock.panel.card.volume.text() == f"{mask.sum() / 1000:.2f} mL"
    assert len(viewer.layers["Meshes"].vertices) > 100

    hands.key("C")
    assert [layer.name for layer in viewer.layers[:4] if layer.visible] == ["T1"]
    for pane in hands.room.panes[1:]:
        assert np.shares_memory(pane.model.layers[0].data, viewer.layers["T1"].data)


def test_the_contour_follows_the_mouse_and_the_other_views_centre_on_release(hands):
    hands.press((-30, 0, 0))
    hands.move((-10, 0, 0))
    assert np.linalg.norm(live_contour(hands) - (-20, 0, 0), axis=1) == pytest.approx(10, abs=1.5)
    assert not hands.lesions
    top = hands.pixel((-20, 10, 0))
    on_screen = painted(hands.pane("axial"), "#ffc83d")
    assert np.linalg.norm(on_screen - (top.x(), top.y()), axis=1).min() < 10

    hands.release((-10, 0, 0))
    hands.settle()
    for plane in PLANES[1:]:
        pane = hands.pane(plane)
        middle = np.array([pane.canvas.width(), pane.canvas.height()]) / 2
        assert painted(pane, "#ffc83d").mean(axis=0) == pytest.approx(middle, abs=6)


def test_the_3d_view_is_seen_from_the_front_and_zoomed_views_follow_the_crosshair(hands):
    hands.drag(*ON_LEFT)
    camera = hands.room.meshes.model.scene.camera
    # Its axes are posterior, superior, left.
    assert (*camera.view_direction, *camera.up_direction) == pytest.approx((1, 0, 0, 0, 1, 0), abs=1e-6)
    hands.wheel(12, "coronal", SHIFT)
    hands.click((30, 0, 0))
    assert hands.pane("coronal").canvas.rect().contains(hands.pixel((30, 0, 0), "coronal").toPoint())


@pytest.mark.known_failure("cornerstoneTools#1101")
def test_a_fast_drag_ends_at_the_release_point_and_late_contours_are_dropped(hands):
    hands.press((-30, 0, 0))
    for point in np.linspace((-30, 0, 0), (0, 20, 0), 50):
        hands.move(point, rest=0)
    hands.release((-10, 0, 0))
    hands.settle()
    pause(100)
    (lesion,) = hands.lesions
    assert lesion.axes[0].ends == pytest.approx(np.array(ON_LEFT), abs=0.3)
    assert lesion.measures.volume_ml == pytest.approx(4.19, rel=0.2)
    assert hands.room.view.preview is None


def test_keys_and_lines_that_outrun_the_solver_act_in_order(hands):
    hands.press((-30, 0, 0))
    hands.release((-10, 0, 0))
    hands.press((-20, -10, 0))
    hands.release((-18, 10, 0))
    hands.key("Return", SHIFT)
    (lesion,) = hands.lesions
    assert (lesion.state, len(lesion.axes)) == (State.AXIS, 2)
    card = hands.dock.panel.card
    assert (card.volume.text(), card.lengths["long_axis_mm"].text()) == ("axis only", "\N{EN DASH}")
    assert float(card.lengths["drawn_short_axis_mm"].text()[:-3]) == pytest.approx(20, abs=0.3)
    assert not hands.room.layers.lesions.data.any()


@pytest.mark.known_failure("napari#9207")
def test_scrolling_during_a_drag_leaves_it_on_its_slice(hands, viewer):
    first = viewer.dims.current_step[0]
    hands.press((-30, 0, 0))
    hands.move((-20, 0, 0))
    hands.wheel(1)
    hands.wheel(1, modifiers=CONTROL)
    viewer.dims.set_current_step(0, first + 3)
    assert viewer.dims.current_step[0] == first
    hands.move((-10, 0, 0))
    hands.release((-10, 0, 0))
    hands.settle()
    hands.wheel(2)
    assert viewer.dims.current_step[0] == first + 2
    hands.drag(*ON_RIGHT)
    ends = [lesion.axes[0].ends for lesion in hands.lesions]
    assert np.array(ends) == pytest.approx(np.array([ON_LEFT, ON_RIGHT]), abs=0.3)


def test_clicks_escape_and_the_other_buttons_draw_nothing(hands, viewer):
    hands.click((12, -7, 0))
    assert hands.room.scan.study.grid.to_world(hands.room.view.point) == pytest.approx((12, -7, 0))
    assert [pane.slice for pane in hands.room.panes] == list(hands.room.view.point)

    hands.press((-30, 0, 0))
    hands.move((-10, 0, 0))
    hands.key("Escape", settle=False)
    hands.release((-10, 0, 0))

    width = np.ptp(viewer.layers[0].contrast_limits)
    hands.drag(*ON_RIGHT[::-1], button=RIGHT)
    assert np.ptp(viewer.layers[0].contrast_limits) > width
    assert hands.pane("coronal").model.layers[0].contrast_limits == viewer.layers[0].contrast_limits

    target = hands.pixel((30, 0, 0))
    hands.press((10, 0, 0), modifiers=SHIFT)
    hands.release((30, 0, 0), modifiers=SHIFT)
    assert hands.pixel((10, 0, 0)).x() == pytest.approx(target.x(), abs=2)
    hands.settle()
    assert not hands.lesions


def test_lines_refine_or_start_lesions_as_the_reader_chooses(hands, viewer):
    hands.drag(*ON_LEFT)
    hands.drag((-20, 0, -10), (-20, 0, 10), "sagittal")
    hands.drag((-10, 0, 0), (-9, 3, 0))
    (lesion,) = hands.lesions
    assert [axis.plane for axis in lesion.axes] == ["axial", "sagittal"]
    assert lesion.axes[0].end == pytest.approx((-9, 3, 0), abs=0.3)
    assert len(viewer.layers["Axes"].data) == 2

    hands.press((-20, -12, 0))
    hands.move((-20, 12, 0))
    assert (hands.room.view.preview.is_new, hands.room.view.preview.aim.role) == (False, "short axis")
    hands.key("N", settle=False)
    assert hands.room.view.preview.is_new
    hands.release((-20, 12, 0))
    hands.settle()
    assert len(hands.lesions) == 2
    assert hands.dock.panel.tools.choices.buttons["auto"].isChecked()


def test_control_turns_snapping_off_also_in_mid_drag(hands, monkeypatch):
    asked, real = [], drag_preview.live_outline
    monkeypatch.setattr(
        drag_preview, "live_outline", lambda *given: (asked.append(given[-1]), real(*given))[1]
    )
    hands.press((-30, 0, 0))
    hands.move((-10, 0, 0))
    wait_until(lambda: asked and asked[-1])
    QTest.keyPress(hands.pane("axial").canvas, Qt.Key.Key_Control, CONTROL)
    wait_until(lambda: not asked[-1], 5)
    hands.release((-10, 0, 0), modifiers=CONTROL)
    QTest.keyRelease(hands.pane("axial").canvas, Qt.Key.Key_Control)
    hands.drag(*ON_RIGHT)
    assert [lesion.request.snap for lesion in hands.lesions] == [False, True]


@pytest.mark.known_failure("napari-nninteractive#2", "napari#1448")
def test_undo_and_redo_restore_masks_and_numbers_from_any_view(hands, viewer):
    def shown():
        return viewer.layers["Lesions"].data.copy(), hands.dock.panel.table.item(0, 3).text()

    hands.drag(*ON_LEFT)
    hands.drag(*ON_RIGHT)
    before = shown()
    hands.key("A")
    hands.drag((-31, 0, -2), (-31, 0, 2), "coronal")
    after = shown()
    assert (after[0] != before[0]).any(axis=(1, 2)).sum() >= 3
    assert np.array_equal(after[0] == 2, before[0] == 2)
    assert float(after[1]) > float(before[1])
    hands.wheel(5)
    for modifiers, plane, (labels, volume) in (
        (CONTROL, "sagittal", before),
        (CONTROL | SHIFT, "axial", after),
    ):
        hands.key("Z", modifiers, plane)
        assert np.array_equal(shown()[0], labels)
        assert shown()[1] == volume


def test_every_edit_of_the_seeds_layer_is_a_stroke_in_the_one_history(hands, viewer):
    grid, seeds = hands.room.scan.study.grid, viewer.layers["Seeds"]
    hands.key("S")
    hands.drag((16, 0, 0), (24, 0, 0))
    (started,) = hands.lesions
    assert started.mask.count > 5 * started.seeds.inside.count
    assert hands.room.scan.autosave.flush()

    hands.push(hands.dock.panel.tools.seeds.buttons[2])
    corners = grid.to_index([(18, 4, 0), (22, 4, 0), (22, 8, 0), (18, 8, 0)])
    seeds.paint_polygon(corners, seeds.selected_label)
    hands.settle()
    assert not Mask.at(grid, (20, 6, 0)) & hands.lesions[0].mask

    seeds.fill(np.rint(grid.to_index((20, 6, 0))), 1)
    hands.settle()
    assert Mask.at(grid, (20, 6, 0)) & hands.lesions[0].mask
    seeds.fill(np.rint(grid.to_index((20, 6, 0))), 0)
    hands.settle()
    assert len(hands.lesions[0].strokes) == 1

    for _ in range(3):
        hands.key("Z", CONTROL)
    assert hands.lesions == (started,)
    assert np.array_equal(seeds.data, started.seeds.inside.full())
    hands.key("L")
    assert (hands.room.view.tool, viewer.layers.selection.active.name) == (Tool.AXIS, "Axes")


def test_seeds_are_painted_and_rubbed_out_in_the_side_views_too(hands):
    hands.drag(*ON_LEFT)
    hands.key("S")
    hands.push(hands.dock.panel.tools.seeds.buttons[2])
    hands.drag((-20, 2, -6), (-20, 2, 6), "coronal")
    erased = hands.lesions[0].seeds.outside
    assert set(erased.points()[:, 1]) == {2}
    assert np.ptp(erased.points()[:, 2]) >= 12
    assert not erased & hands.lesions[0].mask
    hands.push(hands.dock.panel.tools.seed_modes.buttons["erase"])
    hands.drag((-20, 2, -6), (-20, 2, 6), "coronal")
    assert not hands.lesions[0].strokes


@pytest.mark.parametrize(("key", "plane"), [("A", "axial"), ("E", "coronal"), ("S", "axial")])
def test_every_position_of_a_quick_stroke_counts_while_the_window_is_busy(hands, key, plane):
    hands.drag(*ON_LEFT)
    hands.key(key)
    hands.room.view.set(ball_mm=2.0)
    angles = np.linspace(0, 1.5 * np.pi, 40)
    arc = (-20, 0, 0) + 8 * np.outer(np.cos(angles), (1, 0, 0))
    arc[:, 1 if plane == "axial" else 2] = 8 * np.sin(angles)
    hands.look_at(arc[0])
    canvas = hands.pane(plane).canvas
    pixels = [canvas.mapToGlobal(hands.pixel(point, plane).toPoint()) for point in arc]
    QCursor.setPos(pixels[0])
    pause(50)
    hands.press(arc[0], plane)
    # The display server's own events, which queue up since the event loop does not turn.
    for pixel in pixels[1:]:
        QCursor.setPos(pixel)
    time.sleep(0.1)
    pause(50)
    hands.release(arc[-1], plane)
    QCursor.setPos(0, 0)
    hands.settle()
    seeds = hands.lesions[0].seeds
    stroked, grid = seeds.outside if key == "E" else seeds.inside, hands.room.scan.study.grid
    assert not Mask.at(grid, arc) - stroked
    assert np.linalg.norm(stroked.points() - (-20, 0, 0), axis=1).min() > 5


def test_the_views_stay_where_the_reader_went_while_a_line_was_solved(hands):
    solving = threading.Event()
    hands.room.session.do(lambda _: solving.wait())
    hands.drag(*ON_LEFT, settle=False)
    hands.wheel(3)
    at = hands.pane("axial").slice
    wait_until(lambda: hands.dock.panel.tools.hint.text() == "Working…")
    solving.set()
    hands.settle()
    assert (len(hands.lesions), hands.pane("axial").slice) == (1, at)


def test_a_line_that_a_script_adds_is_a_lesion(hands, viewer):
    viewer.layers["Axes"].add_lines([hands.room.scan.study.grid.to_index(ON_LEFT)])
    hands.settle()
    assert hands.lesions[0].axes[0].ends == pytest.approx(np.array(ON_LEFT))
    viewer.layers["Axes"].data = []
    assert len(viewer.layers["Axes"].data) == 1
