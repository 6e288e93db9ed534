"""The tools for corrections, with the real mouse, on a ball of radius 10 at x = -20."""

import threading
from types import SimpleNamespace

import numpy as np
import pytest
from phantoms import ellipsoid
from qtpy.QtWidgets import QInputDialog
from ui.hands import CONTROL, NO_BUTTON, SHIFT, arc, on_screen, painted, pause, wait_until

from napari_sambas.core.contour import on_slices
from napari_sambas.core.lesion import Outline
from napari_sambas.core.mask import Mask
from napari_sambas.io.finding import Finding
from napari_sambas.ui.state.view_state import Tool
from napari_sambas.ui.views import drag_preview

CENTRE = np.array([-20, 0, 0])
YELLOW = "#ffc83d"


@pytest.fixture
def drawn(hands):
    hands.drag((-30, 0, 0), (-10, 0, 0))
    return hands


def section(hands, plane):
    pane = hands.pane(plane)
    return on_slices(hands.lesions[0].mask, [(pane.across, pane.slice)])


def holds(hands, point):
    mask = hands.lesions[0].mask
    return bool(Mask.at(mask.grid, point) & mask)


def test_closed_and_open_lines_redraw_a_slice_of_any_plane(drawn):
    hands, view = drawn, drawn.room.view
    hands.key("D")
    hands.hover("coronal")
    hands.key("V")
    hands.hover(None)
    main, point = hands.room.panes[0], hands.pixel
    assert main is hands.pane("coronal")
    assert point((0, 0, 9), "coronal").y() < point((0, 0, 0), "coronal").y()
    shown = {}
    view.redrawn.connect(lambda: shown.update(view.overlays))
    hands.trace(arc(CENTRE, 13, "coronal"), "coronal")
    assert section(hands, "coronal").count == pytest.approx(np.pi * 13**2, rel=0.04)
    (change,) = shown.values()
    assert all(change.section(*place).any() for place in enumerate(view.point))

    # Right across it, from outside to outside.
    hands.trace(np.linspace((-35, 0, 7.5), (-5, 0, 7.5), 8), "coronal")
    assert section(hands, "coronal").points()[:, 2].max() == 7
    assert holds(hands, (-20, 0, -12))
    hands.trace(arc(CENTRE, 4, "coronal"), "coronal", modifiers=CONTROL)
    assert (holds(hands, CENTRE), holds(hands, (-20, 0, -12))) == (False, True)

    assert len(hands.lesions[0].strokes) == 1

    before = hands.lesions
    hands.trace(np.linspace((-20, 18, 0), (10, 25, 0), 4))
    assert (hands.lesions, hands.dock.panel.tools.hint.text()[:14]) == (before, "Close the line")
    wait_until(lambda: not view.overlays, 5)


def test_keys_accept_and_clear_the_slice_under_the_mouse_and_other_views_mark_it(drawn):
    hands, before = drawn, drawn.lesions[0].mask
    hands.look_at((-20, 0, 5))
    hands.hover("axial")
    hands.key("K")
    assert np.array_equal(hands.lesions[0].mask.full(), before.full())
    marked = painted(hands.pane("sagittal"), YELLOW, tolerance=60)
    level, edge = hands.pixel((-20, 0, 5), "sagittal"), hands.pixel((-20, -11.5, 5), "sagittal")
    ticks = marked[(marked[:, 0] > edge.x() + 2) & (marked[:, 1] > 45)]
    assert ticks[:, 1].mean() == pytest.approx(level.y(), abs=1.5)

    hands.look_at((-20, 8, 0))
    hands.hover("coronal")
    hands.key("X")
    hands.hover(None)
    assert not section(hands, "coronal")
    assert len(hands.lesions[0].seeds.slices) == 2


def test_clearing_a_lesions_only_contour_deletes_it_until_that_is_undone(hands):
    hands.key("D")
    hands.trace(arc(CENTRE, 10))
    drawn = hands.lesions
    hands.key("X")
    assert (len(drawn), hands.lesions, hands.room.view.notice) == (1, (), "")
    hands.key("Z", CONTROL)
    assert hands.lesions == drawn


def test_the_exact_brush_and_rubber_change_only_their_own_voxels_on_one_slice(drawn):
    hands, before = drawn, drawn.lesions[0].mask
    hands.key("B")
    hands.drag((-20, 11, 0), (-20, 14, 0))
    hands.key("E")
    hands.drag((-20, -9, 0), (-20, -6, 0))
    after = hands.lesions[0].mask
    for changed, centre in ((after - before, (-20, 12.5, 0)), (before - after, (-20, -7.5, 0))):
        assert set(changed.points()[:, 2]) == {0}
        assert np.linalg.norm(changed.points() - centre, axis=1).max() < 4.8


def test_a_seed_polygon_clicked_round_the_lesion_is_its_contour(drawn):
    hands = drawn
    hands.key("S")
    hands.push(hands.dock.panel.tools.seed_modes.buttons["polygon"])
    for corner in ((-28.5, -8.5, 0), (-11.5, -8.5, 0), (-11.5, 8.5, 0), (-28.5, 8.5, 0)):
        hands.move(corner, button=NO_BUTTON)
        hands.click(corner)
    hands.key("Return")
    (lesion,) = hands.lesions
    assert (lesion.is_draft, len(lesion.seeds.slices)) == (True, 1)
    assert section(hands, "axial").count == pytest.approx(17**2, rel=0.13)
    assert not hands.room.layers.seeds.data.any()


def test_the_menu_splits_merges_reshapes_and_hides(drawn, monkeypatch):
    hands, whole = drawn, drawn.lesions[0].mask.count
    hands.use("Split by a line")
    hands.drag((-16.5, -12, 0), (-16.5, 12, 0))
    assert (sum(each.mask.count for each in hands.lesions), len(hands.lesions)) == (whole, 2)
    assert hands.room.view.tool is Tool.AXIS
    hands.use("Merge with", "Lesion 2")
    monkeypatch.setattr(QInputDialog, "getDouble", lambda *_: (3.0, True))
    hands.use("Margin…")
    (lesion,) = hands.lesions
    assert lesion.mask.count == pytest.approx(whole * 1.3**3, rel=0.12)

    layer = hands.room.layers.lesions
    hands.use("Outline only")
    assert (layer.colormap.map(1)[3], layer.colormap.map(2)[3], (layer.data == 1).sum()) == (
        0,
        1,
        lesion.mask.count,
    )
    assert len(painted(hands.pane("axial"), YELLOW))
    hands.key("H", SHIFT)
    assert not len(painted(hands.pane("axial"), YELLOW))
    assert not len(hands.room.layers.meshes.vertices)

    hands.key("Z", CONTROL)
    hands.push(hands.dock.panel.card.line_counts)
    hands.drag((-35, 0, 0), (-5, 0, 0))
    assert hands.lesions[0].mask is lesion.mask
    assert float(hands.dock.panel.table.item(0, 2).text().removeprefix("drawn")) == pytest.approx(30, abs=0.3)


def test_a_labels_layer_is_taken_in_where_it_shows(hands, viewer):
    labels = np.zeros((10, 10, 10), np.int64)
    labels[1:3, 2:5, 3:7], labels[6:9, 6:9, 6:9] = 7, 2**40
    viewer.add_labels(
        labels, name="Mine", scale=(2, 2, 2), translate=(10.5, 0.5, 20.5), units=viewer.layers[0].units
    )
    hands.use("Take in a Labels layer", "Mine")
    assert [(each.name, each.mask.count) for each in hands.lesions] == [
        ("Mine 7", 192),
        (f"Mine {2**40}", 216),
    ]
    assert hands.lesions[0].mask.box == (slice(12, 16), slice(4, 10), slice(26, 34))

    blue = Finding("Blue", Mask.at(hands.room.scan.study.grid, CENTRE), colour="#0000ff")
    hands.room.session.add(lambda reading: reading.add_findings([blue]))
    hands.settle()
    layers = hands.room.layers
    share = (layers.meshes.vertex_values[-1] + 0.5) / np.ptp(layers.meshes.contrast_limits)
    assert [*layers.lesions.colormap.map(3), *layers.meshes.colormap.map(share)[0]] == [0, 0, 1, 1] * 2


def test_the_other_views_follow_the_drag_and_the_release_gives_what_they_showed(hands):
    view, meshes = hands.room.view, hands.room.meshes
    hands.press((-30, 0, 0))
    # vispy would drop the second move.
    hands.move((-15, 0, 0), rest=0)
    hands.move((-10, 0, 0))
    wait_until(lambda: view.previewed_lesion and view.previewed_lesion.axes[0].length_mm > 19, 10)
    pause(50)
    wait_until(lambda: on_screen(meshes.sketch).max() > 100, 5)
    shown = view.previewed_lesion
    for plane in ("coronal", "sagittal"):
        top = hands.pixel((-20, 0, 10), plane)
        assert np.linalg.norm(painted(hands.pane(plane), YELLOW) - (top.x(), top.y()), axis=1).min() < 6
    assert not (hands.lesions or hands.room.session.undoable)
    hands.release((-10, 0, 0))
    hands.settle()
    assert hands.lesions[0].axes == shown.axes
    assert np.array_equal(hands.lesions[0].mask.full(), shown.mask.full())
    assert not meshes.sketch.isVisible()

    hands.press((10, 0, 0))
    hands.move((30, 0, 0))
    wait_until(lambda: on_screen(meshes.sketch).argmax() == 2, 5)  # The second lesion is blue.
    hands.key("Escape")
    hands.release((30, 0, 0))
    assert (len(hands.lesions), meshes.sketch.isVisible()) == (1, False)


def test_a_previewed_lesion_lies_in_the_turned_3d_view_as_its_mesh_does(hands):
    grid, meshes = hands.room.scan.study.grid, hands.room.meshes
    rods = np.linspace((0, 0, 0), [(20, 0, 0), (0, 12, 0), (0, 0, 6)], 40).reshape(-1, 3)
    thick = Mask.at(grid, rods[:, None] + np.argwhere(np.ones((4, 4, 4))))
    hands.room.session.add(lambda reading: reading.add_findings([Finding("Rods", thick)]))
    camera = meshes.model.scene.camera
    hands.room.session.cleanup.callback(setattr, camera, "angles", camera.angles)
    camera.set_view_direction((1, -0.5, 0.7), (0.2, 1, 0.3))
    hands.settle()
    view = SimpleNamespace(canvas=meshes.sketch.parentWidget())

    def silhouette():
        pixels = painted(view, "#905010", tolerance=112)
        return set(map(tuple, pixels)) - set(map(tuple, painted(view, "#000000")))

    of_mesh = silhouette()
    meshes.sketch.draw(hands.lesions[0])
    wait_until(meshes.sketch.isVisible)
    assert 0.7 < len(of_mesh & silhouette()) / len(of_mesh | silhouette()) < 1


def test_many_lesions_share_the_3d_views_vertices_and_the_selected_one_keeps_its_own(hands):
    grid, layer = hands.room.scan.study.grid, hands.room.layers.meshes
    ball = Mask.of(grid, ellipsoid(grid, 18))
    hands.room.session.add(lambda reading: reading.add_findings([Finding("Alone", ball)]))
    hands.settle()
    alone = len(layer.vertices)
    hands.room.session.add(lambda reading: reading.add_findings([Finding("", ball)] * 29))
    hands.settle()
    assert len(layer.vertices) < 6 * alone
    assert np.count_nonzero(np.diff(layer.vertex_values)) == 29
    assert len(set(layer.vertex_values[-alone:])) == 1


def test_the_line_follows_the_mouse_while_its_contour_takes_long(hands, monkeypatch):
    slow = threading.Event()
    monkeypatch.setattr(drag_preview, "live_outline", lambda *_: slow.wait(10) and Outline([]))
    canvas = hands.pane("axial").canvas
    middle = hands.room.scan.study.grid.to_world((np.array(hands.room.scan.study.grid.shape) - 1) / 2)
    before = on_screen(canvas).max()
    hands.press(middle - (8, 0, 0))
    hands.move(middle)
    wait_until(lambda: on_screen(canvas).max() != before, 5)
    slow.set()
    hands.key("Escape")
    hands.release(middle)
