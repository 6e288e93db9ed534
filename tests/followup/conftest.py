import pytest
from visits import MOVE, RADII, axis, scan

from napari_sambas.case.reading import Reading
from napari_sambas.followup import steps
from napari_sambas.followup.comparison import compare


@pytest.fixture(autouse=True)
def cases(tmp_path, monkeypatch):
    monkeypatch.setenv("SAMBAS_CASES", str(tmp_path / "cases"))


@pytest.fixture(scope="session")
def baseline():
    """Both lesions confirmed, under RECIST. Tests leave it as it is."""
    reading = Reading(scan())
    for number in (0, 1):
        reading.draw(axis(number, RADII[number]))
        reading.confirm()
    steps.choose_criteria(reading, "recist")
    return reading


@pytest.fixture(scope="session")
def later_scan():
    """90 days on: the first lesion has lost two thirds, the second a little, and a third is new."""
    return scan((8.3, 7.0, 5.0), MOVE, day=90)


@pytest.fixture(scope="session")
def comparison(baseline, later_scan):
    return compare(baseline.study, baseline.case, later_scan, Reading(later_scan).case.visit)


@pytest.fixture
def later(later_scan, comparison):
    reading = Reading(later_scan)
    steps.follow(reading, comparison)
    return reading
