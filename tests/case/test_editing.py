"""Redrawn slices and the exact tools, on two balls of radius 10 at x = -20 and x = 20."""

from dataclasses import replace

import numpy as np
import pytest
from phantoms import ellipsoid

import napari_sambas as sambas
from napari_sambas import Axis, Contour, InputError, Reshape, Stroke
from napari_sambas.case.aim import Choice, lesion_at
from napari_sambas.case.merging import merged
from napari_sambas.case.notes import Expected
from napari_sambas.case.reading import Reading
from napari_sambas.case.record import Look
from napari_sambas.case.rescale import rescaled
from napari_sambas.case.saves.store import Store
from napari_sambas.case.table import flags_of
from napari_sambas.core.contour import on_slices
from napari_sambas.core.mask import Mask
from napari_sambas.core.stroke import Paint
from napari_sambas.imaging.redraw import traced
from napari_sambas.io.finding import TISSUE, Finding, StructureType
from napari_sambas.io.open import study_from_array

LEFT = Axis((-30, 0, 0), (-10, 0, 0))
NEAR_MM = 2.0


def ball(study, radius, centre):
    return Mask.of(study.grid, ellipsoid(study.grid, radius, centre))


def circle(radius, centre):
    angles = np.linspace(0, 2 * np.pi, 60)
    return Contour([centre + radius * np.transpose([np.cos(angles), np.sin(angles), 0 * angles])])


def same(one, other):
    return np.array_equal(one.full(), other.full())


def section(record, line):
    return on_slices(record.mask, [line.slice_on(record.mask.grid)])


def restored(reading):
    store, again = Store(reading.study), Reading(reading.study)
    store.save(reading.case)
    again.restore(store.load(store.path))
    return again


def test_a_traced_slice_has_exactly_the_masks_voxels(study):
    rng = np.random.default_rng(0)
    mask = Mask.of(study.grid, rng.random((9, 10, 11)) < 0.5)
    for place in ((0, 0), (0, 4), (1, 9), (2, 5), (2, 30)):
        contour = traced(mask, *place)
        assert contour.slice_on(study.grid) == place
        assert same(contour.voxels(study.grid), on_slices(mask, [place]))


def test_drawn_slices_never_change_again_also_after_restoring_and_a_later_line(reading, study):
    reading.draw(LEFT)
    drawn, cleared, accepted = circle(13, (-20, 0, 3)), circle(1, (-20, 0, -8)), circle(1, (-20, 0, -2))
    reading.redraw(drawn, NEAR_MM)
    reading.clear_slice(*cleared.slice_on(study.grid))
    reading.accept_slice(*accepted.slice_on(study.grid))
    kept = section(reading.case.current, accepted)
    for each in (reading, restored(reading)):
        each.stroke(Stroke([(-20, 9, 1)], 4, inside=False))
        each.redraw(circle(5, (-20, 0, -5)), NEAR_MM)
        before = each.case.current.mask
        each.draw(Axis((-20, -4, 0), (-20, 4, 0)))
        (record,) = each.case.lesions
        assert (record.mask, len(record.axes)) == (before, 2)
        assert section(record, drawn).count == pytest.approx(drawn.voxels(study.grid).count, abs=8)
        assert not section(record, cleared)
        assert same(section(record, accepted), kept)


def test_a_lesion_goes_with_the_last_contour_or_stroke_that_marks_it(reading, study):
    first, second = circle(9, (-20, 0, 0)), circle(8, (-20, 0, 4))
    for line in (first, second):
        reading.redraw(line, NEAR_MM)
    reading.clear_slice(*first.slice_on(study.grid))
    assert reading.case.current.mask
    for each in (restored(reading), reading):
        each.select(reading.case.current_id)
        each.clear_slice(*second.slice_on(study.grid))
        assert not each.case.lesions

    reading.stroke(stroke := Stroke([(20, 0, 0)], 3))
    reading.clear_slice(*circle(1, (20, 0, 8)).slice_on(study.grid))
    reading.withdraw(stroke.voxels(study.grid))
    assert not reading.case.lesions


def test_contours_alone_start_a_lesion_and_one_beside_it_starts_another(reading):
    for z in (-16, 16):
        reading.redraw(circle(6, (0, 18, z)), NEAR_MM)
    (first,) = reading.case.lesions
    assert len(first.seeds.slices) == 2
    reading.redraw(circle(10, (20, 0, 0)), NEAR_MM)
    assert reading.case.lesions[0] is first
    assert reading.case.lesions[1].measures.volume_ml == pytest.approx(4.19, rel=0.3)


def test_edits_go_to_the_selected_lesion_within_a_body_outline(reading, study):
    gtv, body = ball(study, 6, (-20, 0, 0)), ball(study, 38, (0, 0, 0))
    reading.add_findings([Finding("Body", body), Finding("GTV", gtv)])
    outline = reading.case.lesions[0]
    assert lesion_at(reading.case, np.array([-20, 0, 0])).name == "GTV"
    reading.stroke(dab := Stroke([(-20, 8, 0)], 1.5))
    assert not dab.voxels(study.grid) - reading.case.current.mask
    reading.stroke(Stroke([(-20, -8, 0)], 1.5, inside=False))
    reading.redraw(line := circle(10, (-20, 0, 2)), NEAR_MM)
    assert section(reading.case.current, line).count > 290
    reading.confirm()
    with pytest.raises(InputError, match="GTV is confirmed"):
        reading.stroke(dab)
    assert reading.case.lesions[0] is outline
    reading.reopen()
    reading.select(outline.id)
    reading.set_look(Look.HIDDEN)
    reading.stroke(dab)
    assert reading.case.current.name == "GTV"


def test_an_imported_organ_keeps_its_type_and_colour_and_leaves_its_voxels_to_lesions(reading, study):
    kind = StructureType("ORGAN", TISSUE, TISSUE)
    liver = Finding("Liver", ball(study, 18, (-20, 0, 0)), type=kind, colour="#123456", doubts=("moved",))
    reading.add_findings([Finding("Line", axes=[Axis((10, 0, 0), (30, 0, 0))], site="node"), liver])
    reading.draw(LEFT)
    node, organ, lesion = restored(reading).case.lesions
    assert (organ.type, organ.colour, organ.axes, flags_of(study, organ)) == (kind, "#123456", (), ("moved",))
    assert node.is_node
    assert [each.measures.volume_ml for each in (node, lesion)] == pytest.approx([4.19] * 2, rel=0.2)


def test_a_polygon_round_the_lesion_is_its_contour_and_a_small_one_adds(reading, study):
    reading.draw(LEFT)
    around, patch = circle(7.6, (-20, 0, 0)), circle(3, (-20, 9, 0))
    reading.enclose(around.voxels(study.grid))
    assert same(section(reading.case.current, around), around.voxels(study.grid))
    reading.enclose(patch.voxels(study.grid))
    assert same(section(reading.case.current, around), around.voxels(study.grid) | patch.voxels(study.grid))


def test_a_split_cuts_only_where_the_line_runs_and_a_merge_joins_the_parts_again(study):
    points = study.grid.to_world(np.moveaxis(np.indices(study.grid.shape), 0, -1))
    x, y, z = np.moveaxis(points, -1, 0)
    c = (np.abs(np.hypot(x, y) - 16) < 4) & (np.abs(z) < 5) & ~((x > 0) & (np.abs(y) < 4))
    lesion = sambas.segment(study, start=Mask.of(study.grid, c))
    for line in (Axis((5.5, 8, 0), (5.5, 24, 0)), Axis((5.5, 17, 3), (5.5, 14, 3))):
        larger, smaller = sambas.split(lesion, line)
        assert np.array_equal(smaller.mask.full(), c & (x > 5.5) & (y > 0))
        assert np.array_equal(larger.mask.full(), c & ~smaller.mask.full())
    assert same(sambas.merge([smaller, larger]).mask, lesion.mask)
    with pytest.raises(InputError, match="one side of the line"):
        sambas.split(lesion, Axis((30, -5, 0), (30, 5, 0)))


def test_a_part_that_was_split_off_and_deleted_never_comes_back(reading, study):
    reading.add_findings([Finding("Both", ball(study, 10, (-20, 0, 0)) | ball(study, 8, (-3, 0, 0)))])
    reading.accept_slice(*circle(1, (0, 0, 0)).slice_on(study.grid))
    reading.split(Axis((-10.5, -9, 0), (-10.5, 9, 0)))
    kept, cut = reading.case.lesions
    assert (kept is reading.case.current, cut.name, cut.seeds.slices) == (True, "Lesion 2", kept.seeds.slices)
    reading.delete(cut.id)
    reading.redraw(circle(7, (-20, 0, 8)), NEAR_MM)
    assert not reading.case.current.mask & cut.mask


def test_an_edit_goes_on_from_the_voxels_that_a_neighbour_left(reading, study):
    reading.add_findings([Finding("Neighbour", ball(study, 6, (-20, 8, 0)))])
    reading.draw(LEFT, Choice.NEW)
    neighbour, before = reading.case.lesions
    reading.accept_slice(*circle(1, (0, 0, 0)).slice_on(study.grid))
    assert same(reading.case.current.mask, before.mask)
    reading.delete(neighbour.id)
    reading.stroke(dab := Stroke([(-20, -5, 4)], 1, inside=False, exact=True))
    assert same(reading.case.current.mask, before.mask - dab.voxels(study.grid))


def test_rubbing_out_seeds_spares_drawn_slices_and_the_volume_beside_a_line_that_counts(reading, study):
    reading.draw(LEFT)
    reading.redraw(line := circle(9, (-20, 0, 3)), NEAR_MM)
    reading.stroke(Stroke([(-20, 6, 1)], 4, inside=False))
    reading.withdraw(ball(study, 1, (-20, 6, 1)))
    before = reading.case.current
    assert same(section(before, line), line.voxels(study.grid))
    reading.count_line(True)
    reading.draw(Axis((-24, 0, 0), (-16, 0, 0)))
    reading.withdraw(before.seeds.outside)
    assert same(reading.case.current.mask, before.mask)


def test_a_contour_or_stroke_where_an_earlier_lesion_is_expected_is_that_lesion(reading):
    notes = reading.case.notes.noting("a", number=3, place=(-18, 2, 1), earlier=Expected("", "Old", "", 15))
    reading.history.case = replace(reading.case, notes=notes)
    reading.redraw(circle(10, (-20, 0, 0)), NEAR_MM)
    assert (reading.case.current.id, reading.case.current.name) == ("a", "Old")
    reading.history.undo()
    for x in (20, -20):
        reading.stroke(Stroke([(x, 0, 0)], exact=True))
    assert [each.name for each in reading.case.lesions] == ["Lesion 4", "Old"]


def test_the_readers_line_can_count_while_the_volume_stays(reading):
    reading.draw(LEFT)
    before = reading.case.current
    reading.count_line(True)
    reading.draw(Axis((-33, 0, 0), (-7, 0, 0)))
    record = reading.case.current
    assert (record.diameters, record.measures) == ((26, None), before.measures)
    reading.stroke(Stroke([(-20, 0, 0)], 0.4, inside=False, exact=True))
    assert reading.case.current.mask.count == before.mask.count - 1
    reading.mark_node(True)
    assert reading.case.current.diameters == (None, 26)


def test_hiding_a_lesion_in_one_window_does_not_undo_a_correction_in_another(reading, study):
    reading.add_findings([Finding("Ball", ball(study, 10, (-20, 0, 0)))])
    other = restored(reading)
    reading.reshape(Reshape("margin", 2))
    other.set_look(Look.HIDDEN)
    other.count_line(True)
    for cases in ((reading.case, other.case), (other.case, reading.case)):
        (record,) = merged(*cases).lesions
        assert (record.mask, record.line_counts) == (reading.case.current.mask, True)


def test_every_kind_of_edit_is_undone_saved_and_rescaled(reading, study):
    def contents(record):
        seeds, kinds = record.seeds, [getattr(each, "exact", type(each)) for each in record.strokes]
        voxels = [each.full().tobytes() for each in (record.mask, seeds.inside, seeds.outside)]
        return voxels, seeds.slices, kinds, record.look, record.line_counts

    steps = [
        lambda: reading.draw(LEFT),
        lambda: reading.split(Axis((-15.5, -9, 0), (-15.5, 9, 0))),
        lambda: reading.merge(reading.case.lesions[1].id),
        lambda: reading.reshape(Reshape("smooth", 1.5)),
        lambda: reading.redraw(circle(8, (-20, 0, 3)), NEAR_MM),
        lambda: reading.clear_slice(1, 19),
        lambda: reading.stroke(Paint(ball(study, 2, (-20, -10, 0)), exact=True)),
        lambda: reading.stroke(Stroke([(-20, 0, 0)], inside=False, exact=True)),
        lambda: reading.withdraw(ball(study, 1, (-20, 0, 0))),
        lambda: reading.count_line(True),
        lambda: reading.set_look(Look.OUTLINE),
    ]
    seen = [reading.case]
    for step in steps:
        step()
        seen.append(reading.case)
    last = contents(reading.case.current)
    assert contents(restored(reading).case.current) == last
    coarser = study_from_array(study.reference.array, np.diag([2, 1, 3, 1]) @ study.grid.affine)
    assert contents(rescaled(reading.case, coarser).current) == last
    for case in reversed(seen[:-1]):
        reading.history.undo()
        assert reading.case is case
