import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from napari_sambas.response.course import Course

TABLE_HELP = "Columns patient, date, lesion, organ, long_mm, short_mm, and optionally volume_ml and visit."
CRITERIA_HELP = "recist, rano, rano-volume, rano-bm, who or macdonald."
DATES_HELP = "dmy, mdy or ymd: how to read dates such as 01/02/2024."


def response(
    table: Annotated[Path, typer.Argument(help=TABLE_HELP)],
    criteria: Annotated[str, typer.Option(help=CRITERIA_HELP)] = "recist",
    as_json: Annotated[
        bool, typer.Option("--json", help="Print patient, date and category as JSON.")
    ] = False,
    details: Annotated[bool, typer.Option("--details", help="Add each lesion's role and growth.")] = False,
    dates: Annotated[str | None, typer.Option(help=DATES_HELP)] = None,
) -> None:
    """Give the imaging response at each visit after baseline, from a table of measurements."""
    from napari_sambas.response.category import IMAGING_ONLY, assess, date_of
    from napari_sambas.response.criteria import criteria_named
    from napari_sambas.response.table import read_patients

    chosen = criteria_named(criteria)
    rows: list[dict[str, Any]] = []
    lines = [f"{chosen.title}. {IMAGING_ONLY}"]
    for patient in read_patients(table, chosen, dates):
        course = patient.course
        if len(course.visits) == 1:
            lines.append(f"{patient.name}  {course.visits[0].date}  has only a baseline.")
        for at, result in enumerate(assess(course, patient.radiotherapy_end), start=1):
            row: dict[str, Any] = {
                "patient": patient.name,
                "date": str(date_of(course.visits[at], result.category)),
                "category": result.category.value,
            }
            lines.append("  ".join([*row.values(), result.why]))
            if details:
                row |= {"why": result.why, "sum": course.sums[at]}
                row |= {"preliminary": result.is_preliminary, "minor": result.is_minor}
                row["lesions"] = [_lesion(course, key, at) for key in course.lesions]
                lines += [
                    f"    {lesion.name}: {course.roles[key]}  {course.growth(key, at) or ''}".rstrip()
                    for key, lesion in course.lesions.items()
                ]
            rows.append(row)
    typer.echo(json.dumps(rows, indent=2) if as_json else "\n".join(lines))


def _lesion(course: "Course", key: str, at: int) -> dict[str, Any]:
    growth = course.growth(key, at)
    return {
        "lesion": course.lesions[key].name,
        "role": course.roles[key].value,
        "volume_change": growth and growth.change,
        "doubling_days": growth and growth.doubling_days,
        "halving_days": growth and growth.halving_days,
    }
