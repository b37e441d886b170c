import base64
import json
import re
import shutil
import subprocess
from html import unescape
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest

from rarekin import FRNN, RarekinClassifier, evaluate
from tests.comparison.data import make_rows

MARKUP = "</td><script>alert(1)</script>"
NAMES = [MARKUP, r"$\oops$ & 金額", "bell\a-->"]
TITLES = ["Precision and recall", "Gains", "Calibration", "Importance", "Drift"]
# The page may run no script, so this one inspects it from a frame around it.
INSPECTOR = """<!doctype html><iframe src="report.html" width="400"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, all = selector => [...page.querySelectorAll(selector)];
  document.querySelector("pre").textContent = JSON.stringify({
    title: page.title,
    tags: all("*").map(own => own.localName),
    cells: all("td, th").map(own => own.textContent),
    drawn: all("img").filter(own => own.naturalWidth > 0).map(own => own.alt),
    requests: frames[0].performance.getEntriesByType("resource").map(own => own.name),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  });
};
</script>"""


@pytest.fixture(scope="module")
def report():
    def rows(seed):
        X, y = make_rows([300, 60], seed)
        frame = pd.DataFrame(X, columns=NAMES).assign(kind=["<b>", "<i>"][seed])
        frame.loc[::4, "kind"] = "<u>" if seed == 0 else "<b>"
        return frame, np.array(["<hr>", "$x_$"])[y]

    with pytest.warns(UserWarning, match="training did not see"):
        return evaluate(RarekinClassifier(random_state=0).fit(*rows(0)), *rows(1))


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_a_browser_draws_every_chart_and_shows_users_text_as_text(report, tmp_path):
    report.to_html(tmp_path / "report.html", title=f"</title>{MARKUP}")
    (tmp_path / "inspector.html").write_text(INSPECTOR)
    command = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--dump-dom"]
    command += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command += ["--allow-file-access-from-files", f"--user-data-dir={tmp_path / 'profile'}"]
    command += [(tmp_path / "inspector.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, encoding="utf-8", timeout=120)
    seen = json.loads(unescape(re.search("<pre>(.*?)</pre>", dom.stdout, re.DOTALL)[1]))
    assert seen["title"] == f"</title>{MARKUP}"
    assert seen["drawn"] == TITLES
    assert {*NAMES, "<hr>", "$x_$"} <= set(seen["cells"])
    assert not {"script", "hr", "b", "i", "u"} & set(seen["tags"])
    assert seen["requests"] == []
    assert seen["overflow"] == 0


@pytest.mark.filterwarnings("error")
def test_charts_spell_the_columns_names(report):
    *_, drift = re.findall('base64,(.*?)"', report.to_html())
    texts = set(ElementTree.fromstring(base64.b64decode(drift)).itertext())
    assert {MARKUP, NAMES[1], "bell -->"} <= texts


@pytest.mark.filterwarnings("ignore:Glyph")
def test_plot_has_the_same_charts(report):
    mpl.use("agg")
    figure = report.plot()
    figure.draw_without_rendering()
    assert [ax.get_title() for ax in figure.axes] == TITLES
    assert [bar.get_width() for bar in figure.axes[3].patches] == list(report.importances.values())
    mpl.pyplot.close(figure)


def test_a_drift_chart_without_bars_says_why():
    X, y = make_rows([60, 20])
    (picture,) = re.findall('base64,(.*?)"', evaluate(FRNN().fit(X, y), X).to_html())
    assert b"No column has" in base64.b64decode(picture)
