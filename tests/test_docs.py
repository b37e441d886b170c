"""The Python examples of the README and the manual run as written."""

import re
from pathlib import Path

import matplotlib as mpl
import pytest

import rarekin

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    # The walkthrough needs a data file, and has a test of its own.
    if BLOCK.search(page.read_text("utf-8")) and page.name != "walkthrough.md"
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    mpl.use("agg")
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for block in BLOCK.findall(page.read_text("utf-8")):
        exec(compile(block, str(page), "exec"), namespace)


def test_the_reference_lists_every_public_name():
    names = {*rarekin.__all__, *(f"explanations.{name}" for name in rarekin.explanations.__all__)}
    assert names <= set((ROOT / "docs/api.rst").read_text("utf-8").split())
