"""The report as one HTML page, which needs no other file, no network and no script."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from sdcli import __version__
from sdcli.diagnostics.verdict import Verdict
from sdcli.figures import drawing
from sdcli.figures.cases import Case
from sdcli.figures.charts import MOST_POINTS, Chart
from sdcli.figures.tables import Table


@dataclass(frozen=True)
class Page:
    title: str
    facts: list[str]
    cautions: list[str]
    verdict: Verdict | None
    metrics: Table
    cases: Sequence[Case]
    cases_note: str
    charts: Mapping[str, Chart]
    """Empty without matplotlib."""
    tables: Mapping[str, Table]


def render_page(page: Page) -> bytes:
    folder = files("sdcli.figures")
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string(folder.joinpath("page.html.jinja").read_text("utf-8"))
    html = template.render(
        page=page,
        css=folder.joinpath("page.css").read_text("utf-8"),
        images={name: _images(chart) for name, chart in page.charts.items()},
        drawing=drawing,
        most_points=MOST_POINTS,
        version=__version__,
    )
    return html.encode()


def _images(chart: Chart) -> list[tuple[str, str]]:
    """Each panel is an image of its own, so that they can stack on a narrow screen."""
    from sdcli.figures.render import render_chart

    return [
        (panel.title, b64encode(render_chart(replace(chart, panels=[panel]), "svg")).decode())
        for panel in chart.panels
    ]
