"""An evaluation as one HTML page, which loads nothing and runs nothing."""

import base64
import warnings
from collections.abc import Iterable, Mapping
from html import escape
from io import BytesIO

from rarekin.evaluation._charts import Chart
from rarekin.evaluation._sections import Table
from rarekin.model._extras import import_extra

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
  body { font: 15px/1.45 system-ui, sans-serif; color: #222; background: #fff;
         max-width: 66rem; margin: 2rem auto; padding: 0 1rem; }
  main { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr));
         gap: 1rem 3rem; }
  section { min-width: 0; overflow-x: auto; }
  section.wide { grid-column: 1 / -1; }
  h1 { font-size: 1.5rem; overflow-wrap: anywhere; }
  h2 { font-size: 1.05rem; margin-bottom: .4rem; }
  img { width: 100%; }
  table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
  th, td { padding: .25rem .6rem; text-align: right; border-bottom: 1px solid #ddd; }
  tr > :first-child { text-align: left; padding-left: 0; overflow-wrap: anywhere; }
  p { color: #555; }
</style>
"""


def render_page(
    title: str, tables: Iterable[Table], charts: Mapping[str, Chart], appendix: Iterable[Table]
) -> str:
    sections = [*map(_table, tables), *map(_chart, charts, charts.values())]
    sections += [_table(table, "wide") for table in appendix]
    heading = f"<title>{escape(title)}</title>\n<h1>{escape(title)}</h1>\n"
    return _HEAD + heading + "\n".join(["<main>", *sections, "</main>\n</html>\n"])


def _table(table: Table, style: str = "") -> str:
    rows = [
        "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>"
        for tag, row in zip(["th"] + ["td"] * len(table.rows), table.rows, strict=False)
    ]
    return (
        f'<section class="{style}"><h2>{escape(table.title)}</h2>'
        f"<table>{''.join(rows)}</table><p>{escape(table.note)}</p></section>"
    )


def _chart(title: str, draw: Chart) -> str:
    # A bare Figure leaves pyplot's state alone, and needs no display.
    figure = import_extra("matplotlib.figure", "plot").Figure((5.4, 3.9), layout="constrained")
    draw(figure.subplots())
    picture = BytesIO()
    # The browser draws the text, so it does not matter which letters matplotlib's font has.
    settings = {"svg.fonttype": "none", "svg.hashsalt": "rarekin"}
    with import_extra("matplotlib", "plot").rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(picture, format="svg", metadata={"Date": None})
    # As an image, an SVG cannot take part in the page, whatever text it holds.
    source = "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()
    return f'<section><h2>{escape(title)}</h2><img alt="{escape(title)}" src="{source}"></section>'
