"""How the results that several commands share are shown to a person."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from sdcli.cli.terminal import number, say, table

if TYPE_CHECKING:
    from sdcli.stages.adapt import AdaptResult
    from sdcli.stages.evaluate import FileMetrics
    from sdcli.stages.fitting import TrainResult
    from sdcli.stages.results import MasksResult


def show_masks(result: "MasksResult") -> None:
    origin = f" of {result.data} ({result.split})" if result.data else ""
    how = "" if result.eta is None else f", rule {result.rule} at η = {result.eta:g}"
    say(f"Wrote {result.path}: {result.graphs:,} graphs{origin}, {result.edges:,} edges{how}")


def show_trained(result: "TrainResult") -> None:
    say(
        f"Wrote {result.path}: epoch {result.kept_epoch} of 0 to {result.epochs - 1}, "
        f"validation accuracy {number(result.valid_acc)}"
    )


def show_adapted(result: "AdaptResult") -> None:
    say(
        f"Wrote {result.path}: rule {result.rule} at η = {result.eta:g}, "
        f"validation accuracy {number(result.valid_acc)}"
    )


def show_metrics(
    files: Sequence[tuple[str, "FileMetrics"]], footer: Mapping[str, str] | None = None
) -> None:
    """A row for each named file, then why any metric is missing."""
    from sdcli.stages.evaluate import METRICS

    rows = [[name, *(number(getattr(file, key)) for key in METRICS)] for name, file in files]
    if footer:
        rows.append(["mean ± std", *(footer[key] for key in METRICS)])
    table(["", *METRICS], rows)
    missing: dict[str, dict[str, None]] = {}
    for _, file in files:
        for key, reason in file.reasons.items():
            missing.setdefault(reason, {})[key] = None
    for reason, keys in missing.items():
        say(f"No {', '.join(keys)}: {reason}")
