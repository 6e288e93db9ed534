import json

import numpy as np
import pytest
from phantoms import centred_grid, ellipsoid, scan_of, write_nifti

from napari_sambas.core.errors import InputError
from napari_sambas.core.maps import NECROSIS, OEDEMA
from napari_sambas.training.cases import find_cases

GRID = centred_grid((40, 44, 48))
NECROTIC, CORE, WHOLE = (ellipsoid(GRID, (radius,) * 3) for radius in (5, 9, 14))
DECATHLON = {"0": "background", "1": "edema", "2": "non-enhancing tumor", "3": "enhancing tumour"}


def write_case(image_file, label_file, necrosis=1, oedema=2, enhancing=4):
    for file in (image_file, label_file):
        file.parent.mkdir(exist_ok=True)
    write_nifti(image_file, scan_of(CORE), GRID)
    write_nifti(
        label_file, np.select([NECROTIC, CORE, WHOLE], [necrosis, enhancing, oedema]).astype("u1"), GRID
    )


@pytest.fixture
def decathlon(tmp_path):
    write_case(tmp_path / "imagesTr/a.nii.gz", tmp_path / "labelsTr/a.nii.gz", 2, 1, 3)
    (tmp_path / "dataset.json").write_text(json.dumps({"modality": {"0": "t1gd"}, "labels": DECATHLON}))
    return tmp_path


@pytest.mark.known_failure("MONAI#8779", "tutorials#1355")
def test_three_label_schemes_give_the_same_parts(decathlon):
    for name, enhancing in (("old", 4), ("new", 3)):
        write_case(decathlon / name / "a_t1ce.nii.gz", decathlon / name / "a_seg.nii.gz", enhancing=enhancing)
    cases = find_cases(decathlon)
    assert len(cases) == 3
    for case in cases:
        labels = case.labels.array
        counts = [part.sum() for part in (labels == NECROSIS, labels > OEDEMA, labels == OEDEMA)]
        assert counts == [NECROTIC.sum(), (CORE & ~NECROTIC).sum(), (WHOLE & ~CORE).sum()]


def test_the_hidden_files_of_macos_are_no_cases(decathlon):
    for name in ("labelsTr/._a.nii.gz", "._a_seg.nii.gz"):
        (decathlon / name).write_bytes(b"\0\5\x16\7")
    assert [case.name for case in find_cases(decathlon)] == ["a"]


@pytest.mark.parametrize("text", ["[]", '{"lesions": [1]}', '{"patient": "a'])
def test_a_damaged_provenance_file_is_named(decathlon, text):
    (decathlon / "provenance").mkdir()
    (decathlon / "provenance/a.json").write_text(text)
    with pytest.raises(InputError, match=r"provenance/a\.json"):
        _ = find_cases(decathlon)[0].patient


def test_on_mr_of_the_body_label_2_is_a_lesion_like_any_other(tmp_path):
    first, second = (ellipsoid(GRID, 6, (x, 0, 0)) for x in (-10, 10))
    write_nifti(tmp_path / "thigh_t1.nii.gz", scan_of(first | second), GRID)
    write_nifti(tmp_path / "thigh_seg.nii.gz", (first + 2 * second).astype("u1"), GRID)
    assert [lesion.count for lesion in find_cases(tmp_path)[0].lesions] == [first.sum(), second.sum()]
