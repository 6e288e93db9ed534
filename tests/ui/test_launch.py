import subprocess
import sys

import pytest

from napari_sambas import InputError, open_study
from napari_sambas.case.saves.store import Store

# The window is closed the moment the mouse is released, before the lesion is solved or saved.
DRAG_AND_CLOSE = """
import sys
sys.path.insert(0, "tests")
import napari
from qtpy.QtCore import QTimer
from napari_sambas.cli.app import main
from napari_sambas.ui.dock import dock_of
from ui.hands import Hands

def drag_and_close():
    dock = dock_of(napari.current_viewer())
    Hands(dock).drag((-30, 0, 0), (-10, 0, 0), settle=False)
    dock.window().windowHandle().close()

run = napari.run
napari.run = lambda: (QTimer.singleShot(0, drag_and_close), run())
main()
"""

CLOSE_AT_ONCE = """
import napari.qt
from qtpy.QtCore import QTimer
from napari_sambas.cli.app import main
from napari_sambas.ui.workers.waiting import front_window

def close_if_shown():
    if (window := front_window()) and window.isVisible() and not napari.current_viewer().window.dock_widgets:
        print("closed without a dock")
        window.close()

timer = QTimer(napari.qt.get_qapp(), timeout=close_if_shown)
timer.start(10)
main()
"""


@pytest.fixture
def view(balls, tmp_path, monkeypatch, pytestconfig):
    """Runs `sambas view` within a script, which must end cleanly, and gives what it printed."""
    settings = tmp_path / "napari.yaml"
    settings.write_text("application: {confirm_close_window: false}")
    monkeypatch.setenv("NAPARI_CONFIG", str(settings))

    def view(script):
        command = [sys.executable, "-c", script, "view", str(balls)]
        done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        assert "Traceback" not in done.stderr
        return done.stdout

    return view


def test_sambas_view_ends_quietly_if_closed_before_its_dock_is_there(view):
    assert "closed without a dock" in view(CLOSE_AT_ONCE)


def test_sambas_view_saves_a_lesion_drawn_just_before_closing(view, balls):
    view(DRAG_AND_CLOSE)
    (save,), _ = Store(open_study(balls)).offers()
    assert save.names == ("Lesion 1",)


def test_without_a_display_the_viewer_says_so(monkeypatch):
    from napari_sambas.ui import launch

    for name in launch.DISPLAYS:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(sys, "platform", "linux")
    with pytest.raises(InputError, match="needs a display"):
        launch.view(None)
