import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_unreleased_changes_never_measure_under_a_released_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    newest, *released = re.findall(r"^## (.+)", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.MULTILINE)
    assert newest == ("Unreleased" if ".dev" in version else version)
    assert version.split(".dev")[0] not in released
