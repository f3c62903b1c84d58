import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from sdcli.errors import InputError, check_choice
from sdcli.files.outputs import atomic_write, name_part, plan_output
from sdcli.places import StrPath
from sdcli.stages.sweep.rows import MEASURES, SweepRow, merge_rows, read_rows, write_rows
from sdcli.stages.sweep.summary import SweepSummary, summarise
from sdcli.stages.sweep.tables import DEFAULT_METRICS, LEGEND, latex, markdown, tables_of

if TYPE_CHECKING:
    from sdcli.stages.sweep.execution import Execution


@dataclass(frozen=True)
class SweepStep:
    stage: str
    name: str
    state: str
    """done (before this sweep), ran, failed, blocked (by a failure), or in a dry run, todo."""
    path: Path | None
    """The file that it writes, if any."""
    error: str | None


@dataclass(frozen=True)
class SweepResult:
    path: Path | None
    """The CSV of rows. It and the two tables are None in a dry run, or if there are no rows."""
    markdown: Path | None
    latex: Path | None
    rows: list[SweepRow]
    summary: list[SweepSummary]
    steps: list[SweepStep]
    failures: list[SweepStep]


def sweep(
    files: StrPath | Sequence[StrPath],
    *,
    dry_run: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    metrics: Sequence[str] = DEFAULT_METRICS,
    out: StrPath | None = None,
    out_dir: StrPath = "runs",
    device: str = "auto",
    threads: int = 1,
) -> SweepResult:
    """Run what is missing of the studies in `files`, and write their rows and tables.

    A `.csv` among `files` holds an earlier sweep's rows, which are merged in. A step that fails
    raises nothing: see `failures`. `workers=0` runs in this process, without Dask.
    """
    paths = [Path(it) for it in ([files] if isinstance(files, str | os.PathLike) else files)]
    metrics = [metrics] if isinstance(metrics, str) else metrics
    _check(paths, workers, scheduler, metrics)
    studies = [path for path in paths if path.suffix.lower() != ".csv"]
    earlier = [row for path in paths if path not in studies for row in read_rows(path)]
    folder = Path(out_dir).expanduser()
    execution = None
    if studies:
        from sdcli.stages.sweep.execution import Execution  # Merging needs no torch.

        execution = Execution(studies, folder.resolve())

    def rows() -> list[SweepRow]:
        return merge_rows([*earlier, *(execution.rows() if execution else ())])

    outputs: list[Path] = []
    if not dry_run:
        inputs = [*paths, *(execution.plan.runs.files if execution else ())]
        outputs = _plan_outputs(studies, out, folder, inputs)
    if execution and dry_run:
        execution.foresee()
    elif execution:
        execution.run(workers, scheduler, device, threads, lambda: write_rows(outputs[0], rows()))

    final = rows()
    summary = summarise(final)
    steps = _steps(execution) if execution else []
    failures = [step for step in steps if step.state == "failed"]
    if dry_run or not final:
        return SweepResult(None, None, None, final, summary, steps, failures)
    write_rows(outputs[0], final)
    tables = tables_of(summary, metrics)
    _write_text(outputs[1], "\n".join([*map(markdown, tables), f"{LEGEND}\n"]))
    _write_text(outputs[2], "\n".join([f"% Needs booktabs. {LEGEND}", *map(latex, tables)]))
    return SweepResult(outputs[0], outputs[1], outputs[2], final, summary, steps, failures)


def _check(
    paths: Sequence[Path], workers: int | None, scheduler: str | None, metrics: Sequence[str]
) -> None:
    if not paths:
        raise InputError("No study file was given.")
    if workers is not None and scheduler is not None:
        raise InputError("--workers starts local workers and --scheduler uses others: give one.")
    if workers is not None and workers < 0:
        raise InputError(f"--workers must be 0 or more, not {workers}.")
    if scheduler is not None and not scheduler.strip():
        raise InputError("--scheduler is empty. Give the address that `dask scheduler` prints.")
    for metric in metrics:
        check_choice("metric", metric, MEASURES)


def _plan_outputs(
    studies: Sequence[Path], out: StrPath | None, folder: Path, inputs: Sequence[Path]
) -> list[Path]:
    """The rows, and the tables in Markdown and LaTeX."""
    name = "+".join(path.stem for path in studies)[:100] or "merged"
    name = name_part(name if out is None else Path(out).stem)
    rows = plan_output(out, folder if out is None else None, f"{name}.csv", inputs)
    tables = [plan_output(None, folder, name + it, inputs) for it in (".md", ".tex")]
    if rows.resolve() in map(Path.resolve, tables):
        raise InputError(f"{rows}: a table goes there. Give --out a name that ends in .csv.")
    return [rows, *tables]


def _steps(execution: "Execution") -> list[SweepStep]:
    steps = []
    for name, step in execution.plan.steps.items():
        ending = execution.endings.get(name)
        state, error = (ending.state, ending.error) if ending else ("todo", None)
        steps.append(SweepStep(step.stage, step.name, state, step.output, error))
    return steps


def _write_text(path: Path, text: str) -> None:
    with atomic_write(path) as temporary:
        temporary.write_text(text, encoding="utf-8", errors="replace")
