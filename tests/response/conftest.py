import datetime

import pytest

from napari_sambas.response.category import assess
from napari_sambas.response.criteria import criteria_named
from napari_sambas.response.table import read_patients

START = datetime.date(2024, 1, 15)


@pytest.fixture
def patient(tmp_path):
    """Types visits such as 'A liver 20x10, B node 25x18' into a table, and reads it."""

    def patient(criteria, *visits, weeks=8, **columns):
        lines = [",".join(["patient,date,lesion,organ,long_mm,short_mm,volume_ml", *columns])]
        for number, visit in enumerate(visits):
            date = START + datetime.timedelta(weeks=weeks * number)
            for lesion in visit.split(", "):
                name, organ, size = lesion.split(" ", 2)
                cells = [*size.split("x"), "", ""][:3]
                more = [each.get(name, "") if isinstance(each, dict) else each for each in columns.values()]
                lines.append(",".join(map(str, ["P1", date, name, organ, *cells, *more])))
        (tmp_path / "table.csv").write_text("\n".join(lines))
        return read_patients(tmp_path / "table.csv", criteria_named(criteria))[0]

    return patient


@pytest.fixture
def results(patient):
    def results(*arguments, **columns):
        found = patient(*arguments, **columns)
        return assess(found.course, found.radiotherapy_end)

    return results


@pytest.fixture
def categories(results):
    return lambda *arguments, **columns: " ".join(each.category for each in results(*arguments, **columns))
