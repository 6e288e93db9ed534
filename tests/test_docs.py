"""Runs the examples of the README and the manual, each page's in order, in an empty folder.

A block is left out only if the line before it says `<!-- not run: needs ... -->`.
"""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

import napari
import pytest
from docs_files import MAKERS
from typer.testing import CliRunner
from ui.hands import Hands, wait_until

from napari_sambas.case.record import State
from napari_sambas.cli.app import app
from napari_sambas.ui.dock import dock_of

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# test_reference.py runs these two, and checks their results.
OTHER_PAGES = [page for page in PAGES if page.stem not in ("reference", "api")]
BLOCK = re.compile(r"^(<!-- not run: needs .+? -->\n)?^ *```(\w*)\n((?s:.*?))^ *```$", re.MULTILINE)
CODE, TEXT = ("sh", "console", "python"), ("text", "csv", "json", "toml")
SHORTENED = {
    "train": {"--steps": "1", "--batch-size": "2"},
    "experiment": {"--steps": "1", "--slices": "8"},
}
# What a page takes as done, on the page that it follows from.
EARLIER = {"training.md": "sambas batch axes.csv -o results\nsambas view results"}


@dataclass(frozen=True)
class Block:
    left_out: str
    language: str
    text: str


def blocks_of(page):
    return [Block(*found) for found in BLOCK.findall(page.read_text("utf-8"))]


def examples_of(page):
    return [block for block in blocks_of(page) if block.language in CODE and not block.left_out]


def provide_files(text):
    for name in re.findall(r"[\w./]+", text):
        if name in MAKERS and not Path(name).exists():
            MAKERS[name](Path(name))


def run_command(line):
    """In this process, which saves each command the seconds that torch takes to load."""
    program, *arguments = shlex.split(line, comments=True)
    assert program == "sambas", f"Only sambas is run here. Mark the block with {line!r} as not run."
    provide_files(" ".join(arguments))
    for option, value in SHORTENED.get(arguments[0], {}).items():
        at = arguments.index(option) if option in arguments else len(arguments)
        arguments[at : at + 2] = option, value
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, f"{line}\n{result.output}"
    if "-o" in arguments:
        assert Path(arguments[arguments.index("-o") + 1]).exists(), line
    return result.stdout


def run_shell(text):
    for line in re.findall(r"^ *[^#\s].*", text.replace("\\\n", ""), re.MULTILINE):
        run_command(line)


def run_console(text):
    """A file that the page shows with `cat` is written. A command must print what the page shows."""
    for line, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
        if line.startswith("cat "):
            Path(line.removeprefix("cat ")).write_text(shown, "utf-8")
        else:
            assert run_command(line) == shown


@pytest.fixture
def reader(monkeypatch, qtbot):
    """The person at `sambas view`, who waits for the scan, confirms a batch's drafts, and closes."""

    def read():
        viewer = napari.current_viewer()
        try:
            hands = Hands(dock_of(viewer))
            for measures in Path().glob("results/measures.csv"):
                for _ in measures.read_text("utf-8").splitlines()[1:]:
                    wait_until(lambda: any(lesion.state is State.DRAFT for lesion in hands.lesions))
                    hands.settle()
                    hands.key("G")
        finally:
            viewer.close()

    monkeypatch.setattr(napari, "run", read)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_block_is_marked_as_code_or_text(page):
    blocks = blocks_of(page)
    assert 2 * len(blocks) == page.read_text("utf-8").count("```")
    assert {block.language for block in blocks} <= {*CODE, *TEXT}


@pytest.mark.parametrize("page", [*filter(examples_of, OTHER_PAGES)], ids=lambda page: page.stem)
def test_the_examples_run(page, reader, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SAMBAS_CASES", str(tmp_path / "saved"))
    for block in blocks_of(page):
        if block.language == "csv" and "x1,y1,z1" in block.text and not Path("axes.csv").exists():
            provide_files(block.text)
            Path("axes.csv").write_text(block.text, "utf-8")
    run_shell(EARLIER.get(page.name, ""))
    names = {"folder": "folder"}
    for block in examples_of(page):
        if block.language == "python":
            provide_files(block.text)
            exec(block.text, names)
        else:
            {"sh": run_shell, "console": run_console}[block.language](block.text)
