"""When the window is painted."""

from itertools import pairwise

from qtpy.QtWidgets import QWidget
from ui.hands import pause, turn_loop

from napari_sambas.ui.views.frames import Frames
from napari_sambas.ui.workers.timers import Steps


def test_the_window_takes_its_events_between_a_step_and_its_frame(qtbot):
    turns = [[]]

    class Window(QWidget):
        def paintEvent(self, event):
            turns[-1].append("frame")

    def three_changes():
        for _ in range(3):
            turns[-1].append("step")
            window.update()
            yield

    window = Window()
    qtbot.addWidget(window)
    with qtbot.waitExposed(window):
        window.show()
    pause(50)
    steps, frames = Steps(window), Frames(window)
    turns.clear()

    steps.start(frames.paced(three_changes()))
    while steps.is_running:
        turns.append([])
        turn_loop()

    assert [turn for turn in turns if turn] == [["step"], ["frame"]] * 3
    # Qt may do a turn's own work before it looks at the mouse, so an empty turn must lie between.
    assert not any(first and second for first, second in pairwise(turns))
