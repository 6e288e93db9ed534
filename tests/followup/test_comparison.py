from dataclasses import replace

import numpy as np
import pytest
from nibabel.affines import apply_affine, from_matvec
from visits import CENTRES, MOVE, RADII, axis, scan

from napari_sambas.case.reading import Reading
from napari_sambas.core.errors import InputError
from napari_sambas.core.maps import ENHANCING, Maps
from napari_sambas.core.stroke import Stroke
from napari_sambas.core.volume import Volume
from napari_sambas.followup import steps
from napari_sambas.followup.comparison import OTHER_PATIENT, POOR, OtherPatientError, compare, link
from napari_sambas.followup.finding.alignment import align
from napari_sambas.followup.finding.proposal import ABSENT, CORRECTED, FAINT, OUTSIDE, THIN
from napari_sambas.followup.visit import Visit
from napari_sambas.imaging.regrid import moved
from napari_sambas.io.open import open_study


def with_image(study, image):
    return replace(study, images={next(iter(study.images)): image})


def test_lesions_are_proposed_at_their_new_place_and_size(baseline, comparison, later):
    assert np.allclose(apply_affine(comparison.alignment.pose, CENTRES), apply_affine(MOVE, CENTRES), atol=1)
    assert later.case.visit.doubts == ()
    pairs = zip(baseline.case.lesions, later.case.lesions, strict=True)
    for number, ((before, after), radius) in enumerate(zip(pairs, (8.3, 7.0), strict=True)):
        assert (after.id, after.name, after.number, after.is_draft) == (
            before.id,
            before.name,
            before.number,
            True,
        )
        assert np.linalg.norm(after.mask.points().mean(axis=0) - apply_affine(MOVE, CENTRES[number])) < 1
        ratio = after.measures.volume_ml / before.measures.volume_ml
        assert ratio == pytest.approx((radius / RADII[number]) ** 3, abs=0.1)
        assert later.case.visit.note(after.id).doubt == ""


def test_a_vanished_lesion_and_one_outside_the_scan_are_doubted(baseline):
    study = scan((0, 8, 0), day=30)
    # The last array axis runs to the patient's left, so this cuts off the second lesion.
    study = with_image(study, study.reference.crop((slice(None), slice(None), slice(32, None))))
    found = compare(baseline.study, baseline.case, study, Visit())
    assert [note.doubt for note in found.visit.notes.values()] == [ABSENT, OUTSIDE]
    assert not any(proposal.record for proposal in found.proposals.values())


def test_other_anatomy_is_a_poor_registration(baseline):
    found = compare(baseline.study, baseline.case, scan(day=30, anatomy=5), Visit())
    assert found.visit.doubts == (POOR,)


def test_another_patient_is_refused_unless_the_reader_insists(baseline):
    other = scan(day=30, patient="0815")
    with pytest.raises(OtherPatientError):
        compare(baseline.study, baseline.case, other, Visit())
    assert link(baseline.study, baseline.case, other, Visit(), insist=True).doubts == (OTHER_PATIENT,)


def test_what_cannot_be_a_follow_up(baseline, later_scan):
    with pytest.raises(InputError, match="already one of the earlier visits"):
        link(baseline.study, baseline.case, scan(), Visit())
    with pytest.raises(InputError, match="out of order: 2024-01-15, then 2024-01-05"):
        link(baseline.study, baseline.case, scan(day=-10), Visit())
    unfinished = Reading(baseline.study)
    unfinished.draw(axis(0, 12))
    with pytest.raises(InputError, match="Choose the response criteria"):
        link(unfinished.study, unfinished.case, later_scan, Visit())
    steps.choose_criteria(unfinished, "who")
    with pytest.raises(InputError, match="Confirm or delete Lesion 1"):
        link(unfinished.study, unfinished.case, later_scan, Visit())


def test_ct_of_another_length_at_another_table_position(data):
    chest = open_study(data / "ct" / "whole" / "chest.nii.gz")
    move = from_matvec(np.eye(3), (15, -40, 700))
    earlier = with_image(chest, chest.reference.crop((slice(30, None), slice(None), slice(None))))
    later = with_image(chest, moved(chest.reference, move))
    found, middle = align(earlier, later), earlier.grid.corners.mean(axis=0)
    assert not found.is_poor
    assert np.linalg.norm(apply_affine(found.pose, middle) - apply_affine(move, middle)) < 2
    assert align(earlier, open_study(data / "ct" / "whole" / "abdomen.nii.gz")).is_poor


def test_a_faded_lesion_is_doubted_and_a_darker_scan_is_not(baseline):
    image = scan(day=30).reference
    faded = np.where(image.array > 150, 150, image.array)
    for values, doubt in ((faded, FAINT), (image.array / 3, "")):
        later = with_image(scan(day=30), Volume(values, image.grid))
        assert (
            compare(baseline.study, baseline.case, later, Visit())
            .visit.note(baseline.case.lesions[0].id)
            .doubt
            == doubt
        )


def test_what_else_makes_a_proposal_doubtful():
    before = Reading(scan())
    before.draw(axis(0, 12))
    before.stroke(Stroke([(-20, 11, 0)], 1.5, inside=False))
    before.confirm()
    before.draw(axis(1, 8))
    before.confirm()
    steps.choose_criteria(before, "recist")
    found = compare(before.study, before.case, scan(day=30, slice_mm=9), Visit())
    assert [note.doubt for note in found.visit.notes.values()] == [CORRECTED, THIN]


def maps_of(study, radius, pose):
    """A finding that is wider than the first lesion, so that only a snap gives its volume."""
    where = study.grid.to_world(np.moveaxis(np.indices(study.grid.shape), 0, -1))
    core = np.uint8(np.linalg.norm(where - apply_affine(pose, CENTRES[0]), axis=-1) < radius)
    return Maps(*(Volume(core * np.uint8(value), study.grid) for value in (ENHANCING, 255, 6)), ("T1c",))


@pytest.mark.parametrize("snap", [True, False])
def test_a_proposal_snaps_if_and_only_if_the_earlier_contour_did(later_scan, snap):
    before, maps = Reading(scan()), maps_of(later_scan, 8.3 * 1.1, MOVE)
    before.maps = maps_of(before.study, 12 * 1.1, np.eye(4))
    before.draw(axis(0, 12.6), snap=snap)
    before.confirm()
    steps.choose_criteria(before, "recist")
    (proposal,) = compare(
        before.study, before.case, later_scan, Visit(), maps=lambda: maps
    ).proposals.values()
    assert (before.case.current.snapped, proposal.record.snapped, proposal.doubt) == (snap, snap, "")
    if snap:
        growth = proposal.record.measures.volume_ml / before.case.current.measures.volume_ml
        assert growth == pytest.approx((8.3 / 12) ** 3, abs=0.015)
        (without,) = compare(before.study, before.case, later_scan, Visit()).proposals.values()
        assert without.doubt


def test_another_contrast_is_said(baseline, later_scan):
    earlier = replace(baseline.study, images={"T1c": baseline.study.reference})
    doubts = {
        name: link(
            earlier, baseline.case, replace(later_scan, images={name: later_scan.reference}), Visit()
        ).doubts
        for name in ("T1c", "unknown", "FLAIR")
    }
    assert doubts["T1c"] == doubts["unknown"] == ()
    assert doubts["FLAIR"][0].startswith("The earlier scan is T1c and this one FLAIR")
