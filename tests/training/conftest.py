import numpy as np
import pytest
from phantoms import centred_grid, ellipsoid, scan_of, write_nifti


@pytest.fixture(scope="session")
def cases(tmp_path_factory):
    """A brain, two nodules of one patient, one of another, and a body with a lung, an organ and fat."""
    root, grid = tmp_path_factory.mktemp("cases"), centred_grid()
    lesion = ellipsoid(grid, (10, 7, 6), (3, -2, 1))
    for name in ("brain", "lung7_1", "lung7_2", "lung8_1"):
        (root / name).mkdir()
        if name == "brain":
            image, ending = scan_of(lesion) * ellipsoid(grid, (25, 29, 21)), "t1ce"
        else:
            image, ending = scan_of(lesion, 20, -850), "image"
        write_nifti(root / name / f"{name}_{ending}.nii.gz", image, grid)
        write_nifti(root / name / f"{name}_seg.nii.gz", lesion.astype(np.uint8), grid)
    grid = centred_grid((90, 60, 60), (3, 3, 3))
    parts = [((50, 60, 70), (-60, 0, 0)), ((20, 20, 20), (60, 0, 0)), ((115, 70, 200),), ((130, 85, 200),)]
    body = np.select([ellipsoid(grid, *part) for part in parts], [-850, 200, 100, -100], -1000)
    write_nifti(root / "chest.nii.gz", body.astype(np.int16), grid)
    return root
