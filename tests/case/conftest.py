import numpy as np
import pytest
from phantoms import centred_grid, ellipsoid, scan_of

from napari_sambas.case.reading import Reading
from napari_sambas.io.open import study_from_array


@pytest.fixture(autouse=True)
def cases(tmp_path, monkeypatch):
    monkeypatch.setenv("SAMBAS_CASES", str(tmp_path / "cases"))
    return tmp_path / "cases"


@pytest.fixture(scope="session")
def study():
    """Two bright balls, 20 mm across, at x = -20 and x = 20."""
    grid = centred_grid((88, 56, 40))
    balls = ellipsoid(grid, 10, (-20, 0, 0)) | ellipsoid(grid, 10, (20, 0, 0))
    return study_from_array(np.float32(scan_of(balls)), grid.affine)


@pytest.fixture
def reading(study):
    return Reading(study)
