"""Makes the manual's pictures by reading the sample in a real window, with real mouse events.

xvfb-run -a -s '-screen 0 1600x1000x24' python scripts/make_pictures.py
"""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw, ImageQt
from qtpy.QtCore import QPointF
from qtpy.QtWidgets import QWidget

if TYPE_CHECKING:
    from ui.hands import Hands

ROOT = Path(__file__).parents[1]
IMAGES = ROOT / "docs/images"
sys.path.insert(0, str(ROOT / "tests"))

WINDOW = (1366, 768)
ANIMATION = (1024, 576)
LARGEST_ANIMATION_BYTES = 1_000_000
MOVES = 16
POINTER = np.array([(0, 0), (0, 17), (4, 13), (7, 20), (10, 19), (7, 12), (12, 12)])


def picture_of(window: QWidget) -> Image.Image:
    return ImageQt.fromqimage(window.screen().grabWindow(window.winId()).toImage()).convert("RGB")


def with_pointer(picture: Image.Image, at: QPointF) -> Image.Image:
    """A screenshot lacks the mouse pointer, so it is drawn where the event was sent."""
    ImageDraw.Draw(picture).polygon((POINTER + np.array([at.x(), at.y()])).ravel().tolist(), "white", "black")
    return picture


def palette_of(pictures: list[Image.Image]) -> Image.Image:
    """Greys for the scan, and the rest for whatever has colour, however few its pixels."""
    pixels = np.concatenate([np.asarray(each).reshape(-1, 3) for each in pictures])
    colours = Image.fromarray(pixels[np.ptp(pixels, axis=1) > 3][None]).quantize(
        190, Image.Quantize.MAXCOVERAGE, 3
    )
    palette = Image.new("P", (1, 1))
    palette.putpalette([*np.repeat(np.linspace(0, 255, 64).astype(int), 3), *colours.getpalette()[: 3 * 190]])
    return palette


def save(picture: Image.Image, name: str) -> None:
    picture.quantize(palette=palette_of([picture]), dither=Image.Dither.NONE).save(
        IMAGES / name, optimize=True
    )


def save_animation(frames: list[tuple[Image.Image, int]], path: Path) -> None:
    pictures = [picture.resize(ANIMATION, Image.Resampling.LANCZOS) for picture, _ in frames]
    palette = palette_of(pictures[-2:])
    first, *rest = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in pictures)
    first.save(path, save_all=True, append_images=rest, duration=[time for _, time in frames], loop=0)
    assert path.stat().st_size < LARGEST_ANIMATION_BYTES


def read_sample(name: str) -> Hands:
    """A window of the pictures' size, with a sample open and analysed."""
    import napari
    from ui.hands import Hands

    from napari_sambas.ui.launch import open_room

    viewer = napari.Viewer()
    viewer.window.resize(*WINDOW)
    dock = open_room(viewer)
    viewer.open_sample("napari-sambas", name)
    return Hands(dock)


def main() -> None:
    from ui.hands import CONTROL, NONE, pause

    from napari_sambas.core.axis import Axis
    from napari_sambas.sample.brain import LARGE_LESION_AXIS, SMALL_LESION_AXIS

    hands = read_sample("brain")
    dock, window = hands.dock, hands.dock.window()
    frames: list[tuple[Image.Image, int]] = []

    def record(point: np.ndarray, milliseconds: int) -> None:
        pause(150)
        at = hands.pane("axial").canvas.mapTo(window, hands.pixel(point))
        frames.append((with_pointer(picture_of(window), at), milliseconds))

    def read(axis: Axis, moves: int, modifiers: object) -> None:
        hands.look_at(axis.midpoint)
        record(axis.ends[0], 700)
        hands.press(axis.start, modifiers=modifiers)
        for point in np.linspace(*axis.ends, moves + 1)[1:]:
            hands.move(point, modifiers=modifiers)
            record(point, 90)
        record(axis.ends[1], 300)
        hands.release(axis.end, modifiers=modifiers)
        hands.settle()
        record(axis.ends[1], 1500)
        hands.key("Return")

    # Control keeps the first contour from snapping, so that it shows what one line alone gives.
    read(LARGE_LESION_AXIS, MOVES, CONTROL)
    read(SMALL_LESION_AXIS, MOVES // 2, NONE)
    record(SMALL_LESION_AXIS.ends[1], 2000)
    save_animation(frames, IMAGES / "drag.gif")

    hands.room.crosshair.go_to(hands.lesions[0])
    hands.key("R")
    pause(300)
    save(picture_of(window), "reading-room.png")
    hands.key("Z")
    for tab, name in ((dock.panel.why, "why.png"), (dock.panel.brain, "parts.png")):
        dock.panel.tabs.setCurrentWidget(tab)
        hands.settle()
        pause(300)
        save(picture_of(window), name)
    dock.viewer.close()


def run_apart(script: Callable[[], None]) -> None:
    """Run with settings, cases and a cache of its own, so that the user's neither show nor change."""
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(SAMBAS_CASES=folder, NAPARI_CONFIG=f"{folder}/napari.yaml", XDG_CACHE_HOME=folder)
        script()


if __name__ == "__main__":
    run_apart(main)
