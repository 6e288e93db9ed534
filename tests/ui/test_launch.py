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


def test_sambas_view_saves_a_lesion_drawn_just_before_closing(balls, tmp_path, monkeypatch, pytestconfig):
    settings = tmp_path / "napari.yaml"
    settings.write_text("application: {confirm_close_window: false}")
    monkeypatch.setenv("NAPARI_CONFIG", str(settings))
    command = [sys.executable, "-c", DRAG_AND_CLOSE, "view", str(balls)]
    done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
    (save,), _ = Store(open_study(balls)).offers()
    assert save.names == ("Lesion 1",)


def test_without_a_display_the_viewer_says_so(monkeypatch):
    from napari_sambas.ui import launch

    for name in launch.DISPLAYS:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(sys, "platform", "linux")
    with pytest.raises(InputError, match="needs a display"):
        launch.view(None)
