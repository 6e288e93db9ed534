"""What to do next, in one line."""

from __future__ import annotations

from napari_sambas.case.aim import Choice
from napari_sambas.ui.state.session import Session
from napari_sambas.ui.state.view_state import Tool, ViewState


def hint(session: Session, view: ViewState, is_slow: bool) -> str:
    current = session.case.current
    if view.notice:
        return view.notice
    if not session.is_warm:
        return "Loading the networks…"
    if is_slow:
        return "Working…"
    if view.tool is Tool.NONE:
        return "Another layer is selected. Press L to draw."
    if not view.shows_lesions:
        return "Lesions are hidden. Press H to show them."
    if view.choice is Choice.NEW:
        return "The next drag starts a new lesion."
    if view.tool is not Tool.AXIS:
        return {
            Tool.ADD: "Roll the ball over what is missing.",
            Tool.ERASE: "Roll the ball over what is not lesion.",
            Tool.SEEDS: "Paint in any view; fill in the main one.",
        }[view.tool]
    if current is None:
        return "Drag across a lesion, from edge to edge."
    if not current.is_draft:
        return "Drag across the next lesion, or export."
    if view.choice is Choice.REFINE:
        return "Every line now refines the selected lesion."
    return "Enter confirms. A line across it refines it."
