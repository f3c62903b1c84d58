"""Write the pages that are made from the committed rows: `python -m tests.studies.generate`."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from tests.studies import own_tables
from tests.studies.cells import METRIC_NAMES, number
from tests.studies.paper_tables import Paper
from tests.studies.selection import Rows

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
STUDIES = ROOT / "docs" / "studies"
PUBLISHED = STUDIES / "published.csv"
PAGES = {"docs/results.md": "results.md.j2", "checkpoints/README.md": "checkpoints.md.j2"}


def committed_rows():
    return Rows.read(path for path in sorted(STUDIES.glob("*.csv")) if path != PUBLISHED)


def render(rows):
    """Each page's text, by its path in the repository."""
    templates = Environment(
        loader=FileSystemLoader(HERE),
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["number"] = number
    names = {"rows": rows, "paper": Paper(PUBLISHED, rows), "tables": own_tables}
    return {
        page: templates.get_template(template).render(**names, metric_names=METRIC_NAMES)
        for page, template in PAGES.items()
    }


if __name__ == "__main__":
    for page, text in render(committed_rows()).items():
        (ROOT / page).write_text(text, encoding="utf-8")
        print(f"Wrote {page}")
