from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Unpack

from sdcli.core.device import computing_on
from sdcli.data.flags import ReadFlags
from sdcli.data.source import DataSource
from sdcli.errors import InputError, check_choice, import_extra
from sdcli.feedback import warn
from sdcli.figures.cases import Case
from sdcli.figures.charts import Chart
from sdcli.figures.drawing import readable
from sdcli.figures.page import Page, render_page
from sdcli.files.outputs import atomic_write, name_part, number_part, plan_output, stem_of
from sdcli.places import StrPath
from sdcli.settings import ETA_GRID
from sdcli.stages.model_source import UserModel
from sdcli.stages.probing import runner_of
from sdcli.stages.report_cases import MOST_CASES, case_at, most_changed, named_rows
from sdcli.stages.report_content import denoising_content, scores_content
from sdcli.stages.subject import Subject, eta_grid, open_subject

FORMATS = ("png", "svg", "pdf")
_DEFAULT_CASES = _CASES_TO_A_SHEET = 6


@dataclass(frozen=True)
class ReportResult:
    path: Path
    figures: list[Path]
    graphs: int
    cases: list[int]
    """The graph ids of those that were drawn."""
    rule: str | None
    eta: float | None


def report(
    masks: StrPath | None = None,
    *,
    ckpt: StrPath | None = None,
    data: DataSource | None = None,
    split: str | None = None,
    eta: float | None = None,
    rule: str | None = None,
    grid: Sequence[float] = ETA_GRID,
    graph_ids: Sequence[int] = (),
    ids: str | Sequence[str] = (),
    cases: int | None = None,
    figures: str | None = None,
    model: UserModel | None = None,
    out: StrPath | None = None,
    out_dir: StrPath | None = None,
    device: str = "auto",
    threads: int | None = None,
    **flags: Unpack[ReadFlags],
) -> ReportResult:
    """Write one HTML page on a mask file or a checkpoint; with `figures`, each figure beside it.

    It draws the graphs named by `graph_ids` and by the user's own `ids`, then the `cases` that
    changed most: by default six, or none if any graph is named.
    """
    if figures is not None:
        check_choice("--figures", figures, FORMATS)
    if cases is not None and cases < 0:
        raise InputError(f"--cases must be 0 or more, not {cases}.")
    lacks_plots = _lacks("matplotlib", "plot", "Drawing plots", needed=figures is not None)
    with computing_on(device, threads) as chosen:
        subject = open_subject(masks, ckpt, model, data, split, flags, threads)
        rows = named_rows(subject, graph_ids, [ids] if isinstance(ids, str) else ids)
        count = cases if cases is not None else 0 if rows else _DEFAULT_CASES
        if len(rows) + count > MOST_CASES:
            raise InputError(f"A report draws at most {MOST_CASES} graphs. Ask for fewer.")
        rule, eta = _calibration(subject, rule, eta)
        path = plan_output(out, out_dir, _default_name(subject, rule, eta), subject.files)
        if subject.has_two_passes:
            assert rule is not None and eta is not None
            etas = eta_grid(grid, eta)
            content = denoising_content(subject, runner_of(subject, chosen), rule, eta, etas)
        else:
            content = scores_content(subject)

    shown = content.shown
    ranked = most_changed(shown, subject.masks.edge_ptr, count, rows)
    drawn = [case_at(subject, shown, row) for row in rows + ranked]
    charts = {} if lacks_plots else content.charts()
    chosen_by = ["those that you named"] * bool(rows)
    chosen_by += [f"those with the largest mean {shown.interest_name}"] * bool(ranked)
    page = Page(
        title=_title(subject),
        facts=_facts(subject, rule, eta),
        cautions=_cautions(subject, lacks_plots),
        verdict=content.verdict,
        metrics=content.metrics,
        cases=drawn,
        cases_note=f"The graphs drawn are {', then '.join(chosen_by)}.",
        charts=charts,
        tables=content.tables,
    )
    outputs = {path: partial(render_page, page)} | _figures(path, figures, charts, drawn, subject)
    # All are drawn before any is written, so that a failure leaves no half of a new report.
    for target, made in {target: make() for target, make in outputs.items()}.items():
        with atomic_write(target) as temporary:
            temporary.write_bytes(made)
    graph_id = subject.masks.graph_id[rows + ranked].tolist()
    return ReportResult(path, list(outputs)[1:], len(subject.masks), graph_id, rule, eta)


def _lacks(module: str, extra: str, purpose: str, needed: bool = False) -> str | None:
    """The page makes do without an extra, and this is what to tell the user then."""
    try:
        import_extra(module, extra, purpose)
    except InputError as error:
        if needed:
            raise
        warn(f"{error} The page is written without.")
        return str(error)
    return None


def _calibration(
    subject: Subject, rule: str | None, eta: float | None
) -> tuple[str | None, float | None]:
    header = subject.masks.header
    if subject.has_two_passes:
        return subject.choose(rule, eta)
    if rule not in (None, header.rule) or eta not in (None, header.eta):
        raise InputError(
            f"{subject.masks.path}: it cannot be denoised, as it holds no second pass and "
            f"{subject.why_not}. Drop --eta and --rule."
        )
    return header.rule, header.eta


def _default_name(subject: Subject, rule: str | None, eta: float | None) -> str:
    """`gsat.3mr-test.sd-eta0.5.report.html`."""
    header, variant = subject.masks.header, f".{rule}-eta{number_part(eta or 0)}"
    if subject.masks.path is None:
        assert header.model and header.data
        stem = f"{header.model.name}.{header.data.name}-{header.split}"
    else:
        stem = stem_of(subject.masks.path)
    as_it_is = (rule, eta) == (header.rule, header.eta)
    return name_part(f"{stem}{'' if as_it_is else variant}.report.html")


def _title(subject: Subject) -> str:
    header = subject.masks.header
    if header.members:
        maker = f"Ensemble of {len(header.members)} models"
    else:
        maker = header.model.name if header.model else stem_of(subject.masks.path or "")
    return readable(maker) + (f" on {readable(header.data.name)}" if header.data else "")


def _facts(subject: Subject, rule: str | None, eta: float | None) -> list[str]:
    masks = subject.masks
    facts = [
        f"split: {masks.header.split}",
        f"{len(masks):,} graphs",
        f"{len(masks.score):,} edges",
    ]
    if subject.source and subject.source.checkpoint:
        shape = subject.source.checkpoint.header.architecture
        facts.append(f"{shape.method} on {shape.backbone}")
    if rule:
        facts.append(f"rule {rule}" + ("" if eta is None else f" at η = {eta:g}"))
    return list(map(readable, facts))


def _cautions(subject: Subject, lacks_plots: str | None) -> list[str]:
    cautions = [lacks_plots]
    if subject.selection and subject.selection.graphs.chemistry:
        cautions.append(_lacks("rdkit", "chem", "Drawing molecules as molecules"))
    if subject.trained_graphs:
        cautions.append(
            f"{subject.trained_graphs:,} of these graphs trained the model, "
            "so the figures flatter it."
        )
    if not subject.has_two_passes and not subject.masks.header.members:
        cautions.append(f"Only one pass is shown: {subject.why_not}.")
    return [caution for caution in cautions if caution]


def _figures(
    page: Path,
    kind: str | None,
    charts: Mapping[str, Chart],
    cases: Sequence[Case],
    subject: Subject,
) -> dict[Path, Callable[[], bytes]]:
    if kind is None:
        return {}
    from sdcli.figures.render import render_cases, render_chart

    makers = {name: partial(render_chart, chart, kind) for name, chart in charts.items()}
    for sheet, start in enumerate(range(0, len(cases), _CASES_TO_A_SHEET), 1):
        name = "cases" if sheet == 1 else f"cases-{sheet}"
        makers[name] = partial(render_cases, cases[start : start + _CASES_TO_A_SHEET], kind)
    stem = page.name.removesuffix(".html")
    return {
        plan_output(None, page.parent, f"{stem}.{name}.{kind}", subject.files): make
        for name, make in makers.items()
    }
