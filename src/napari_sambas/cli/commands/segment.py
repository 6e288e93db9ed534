import json
import re
import warnings
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

import typer

import napari_sambas as sambas
from napari_sambas.cli.options import (
    ContrastsOption,
    ModalityOption,
    SeriesOption,
    SiteOption,
    StudyArgument,
    WeightsOption,
    open_with_progress,
)
from napari_sambas.core.errors import InputError, InputWarning

FORMAT_HELP = "nifti, seg, rtstruct, sr, stl or ply. By default, that of the output's ending."


def segment(
    study: StudyArgument,
    axis: Annotated[
        list[str],
        typer.Option(metavar="X1,Y1,Z1,X2,Y2,Z2", help="An axial long axis in RAS mm; one for each lesion."),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write.")],
    format: Annotated[str | None, typer.Option(help=FORMAT_HELP)] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the measures as JSON.")] = False,
    learned: Annotated[bool, typer.Option(help="Use the trained networks.")] = True,
    analyze: Annotated[bool, typer.Option("--analyze", help="Run the brain analysis first.")] = False,
    weights: WeightsOption = None,
    site: SiteOption = None,
    series: SeriesOption = None,
    contrasts: ContrastsOption = None,
    modality: ModalityOption = None,
) -> None:
    """Segment and measure a lesion for each long axis. Lesion k gets label k."""
    from napari_sambas.core.request import Request
    from napari_sambas.io.export import check_output, export
    from napari_sambas.io.finding import Finding

    axes = [_parsed(text) for text in axis]
    request = Request(learned=learned, weights=weights, site=site)
    check_output(output, format)
    opened = open_with_progress(study, series, contrasts, modality)
    check_output(output, format, opened)
    for each in axes:
        each.placed_on(opened.grid)

    # Importing torch takes seconds, so it waits until the input is known to be good.
    from napari_sambas.segmentation.api import solve

    maps = sambas.analyze(opened) if analyze else None
    lesions: list[sambas.Lesion] = []
    for each in axes:
        taken = tuple(lesion.mask for lesion in lesions)
        lesions.append(solve(opened, replace(request, axes=(each,), maps=maps, taken=taken)))
    numbered = list(enumerate(lesions, start=1))
    export(
        opened, [Finding(f"Lesion {n}", one.mask, one.request.axes) for n, one in numbered], output, format
    )
    rows = [_row(label, lesion) for label, lesion in numbered]
    sentences = (_sentence(row, opened.grid.plane) for row in rows)
    typer.echo(json.dumps(rows, indent=2) if as_json else "\n".join(sentences))


def _parsed(text: str) -> "sambas.Axis":
    try:
        x1, y1, z1, x2, y2, z2 = map(float, re.split(r"\s*,\s*|\s+", text.strip()))
    except ValueError:
        raise InputError(f"An axis is six numbers, x1,y1,z1,x2,y2,z2 in RAS mm, not {text!r}.") from None
    return sambas.Axis((x1, y1, z1), (x2, y2, z2))


def _row(label: int, lesion: "sambas.Lesion") -> dict[str, Any]:
    for flag in lesion.flags:
        if flag not in lesion.study.doubts:  # Opening has warned of those.
            warnings.warn(f"Lesion {label}: {flag}.", InputWarning, stacklevel=1)
    return {
        "label": label,
        **asdict(lesion.measures),
        "snapped": bool(lesion.snapped),
        "crosses_gap": lesion.study.crosses_gap(lesion.mask),
        "flags": list(lesion.flags),
        "expected_dice": round(float(lesion.expected_dice), 6),
    }


def _sentence(row: dict[str, Any], plane: str) -> str:
    return (
        "Lesion {label}: {volume_ml:.3f} mL, {plane} {long_axis_mm:.1f} x {short_axis_mm:.1f} mm, "
        "3D diameter {diameter_3d_mm:.1f} mm"
    ).format(**row, plane=plane)
