"""Every example in the README, the docs and examples/ runs."""

import re
import runpy
import shlex
import shutil
import sys
import types
from pathlib import Path

import pytest

from qwise.cli import run

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    p
    for p in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if BLOCK.search(p.read_text("utf-8"))
]


@pytest.fixture(autouse=True)
def _beside_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_runs_from_top_to_bottom(page, monkeypatch):
    script = types.ModuleType("page")
    monkeypatch.setitem(sys.modules, "page", script)
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, page.name, "exec"), vars(script))
            continue
        for command in re.findall(r"^\$ qwise (.*)", code.replace("\\\n", " "), re.MULTILINE):
            assert run(shlex.split(command, comments=True)) == 0, command


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_example_script_runs(script, monkeypatch):
    monkeypatch.setattr(sys, "argv", [script.name])
    runpy.run_path(f"examples/{script.name}", run_name="__main__")
