"""What to do next, in one line."""

from __future__ import annotations

from napari_sambas.case.aim import Choice
from napari_sambas.ui.room import Room
from napari_sambas.ui.state.desk import Tool


def hint(room: Room, is_slow: bool) -> str:
    desk, current = room.desk, room.current
    if desk.notice:
        return desk.notice
    if not room.session.is_warm:
        return "Loading the networks…"
    if is_slow:
        return "Working…"
    if desk.tool is Tool.NONE:
        return "Another layer is selected. Press L to draw."
    if not desk.shows_lesions:
        return "Lesions are hidden. Press H to show them."
    if desk.choice is Choice.NEW:
        return "The next drag starts a new lesion."
    if desk.tool is not Tool.AXIS:
        return {
            Tool.ADD: "Roll the ball over what is missing.",
            Tool.ERASE: "Roll the ball over what is not lesion.",
            Tool.SEEDS: "Paint in any view; fill in the main one.",
        }[desk.tool]
    if current is None:
        return "Drag across a lesion, from edge to edge."
    if not current.is_draft:
        return "Drag across the next lesion, or export."
    if desk.choice is Choice.REFINE:
        return "Every line now refines the selected lesion."
    return "Enter confirms. A line across it refines it."
