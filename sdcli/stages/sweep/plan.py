"""Turn grids into steps, each after those that it needs, and into the rows that they fill."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from msgspec import structs

from sdcli.errors import InputError
from sdcli.feedback import warn
from sdcli.files.outputs import SUFFIX, name_part, stem_of
from sdcli.files.references import content_hash
from sdcli.stages.sweep.rows import CELL, SweepRow, merge_rows, pairs_text
from sdcli.stages.sweep.runs import Run, Runs, Source
from sdcli.stages.sweep.steps import MASKS, MODELS, Record, Step
from sdcli.stages.sweep.study import Grid
from sdcli.stages.sweep.variants import Variant

_ADAPTING = ("eta_grid", "adapt_epochs")
_TUNING = ("finetune_epochs", "finetune_weight")


@dataclass(frozen=True)
class _Wanted:
    """Rows that wait for a step's numbers."""

    members: list[SweepRow]
    step: Step
    diagnosis: Step | None = None


class Plan:
    def __init__(self, folder: Path, grids: Iterable[Grid]) -> None:
        self.folder = folder
        self.runs = Runs(folder)
        self.steps: dict[str, Step] = {}
        self._makers: dict[Path, Step] = {}
        self._wanted: list[_Wanted] = []
        for grid in grids:
            try:
                self._add_grid(grid)
            except InputError as error:
                raise InputError(f"{grid.place}: {error}") from error

    def needs(self, step: Step) -> list[Step]:
        return [self._makers[path] for path in step.inputs if path in self._makers]

    def rows(self, records: Mapping[str, Record]) -> list[SweepRow]:
        """Those whose steps are finished, in the study's order."""
        return merge_rows(row for wanted in self._wanted for row in _filled(wanted, records))

    def _add_grid(self, grid: Grid) -> None:
        cells: dict[tuple[str, ...], dict[str, Run]] = {}
        for run in map(self.runs.of, grid.points):
            if known := cells.get(run.row.cells(*CELL), {}).get(run.name):
                _check_same(run.name, known.shown.hash, run.shown.hash)
            cells.setdefault(run.row.cells(*CELL), {})[run.name] = run
        for named in cells.values():
            runs = list(named.values())
            together = [it for it in grid.variants if it.is_ensemble or it.name == "distilled"]
            for run in runs:
                for variant in grid.variants:
                    if variant not in together:
                        self._add_single(run, variant, runs)
            # In any order, the same seeds give the same bytes.
            runs.sort(key=lambda run: (int(run.row.seed), run.name))
            for variant in together:
                if len(runs) < 2:
                    warn(f"{grid.place}: {variant.name} needs two seeds or more, and is left out.")
                elif variant.is_ensemble:
                    self._add_ensemble(runs, variant)
                else:
                    for run in runs:
                        self._add_single(run, variant, runs)

    def _add_single(self, run: Run, variant: Variant, cell: Sequence[Run]) -> None:
        start = self.runs.with_size_penalty(run) if variant.name == "sc*" else run
        if start is None:
            return
        ckpt = self._model(start)
        options = variant.unusual(*_ADAPTING, *_TUNING)
        if variant.name in ("sc", "sc*", "distilled"):
            teachers = cell if variant.name == "distilled" else ()
            options |= {"teachers": str(len(teachers))} if teachers else {}
            ckpt, masks = self._tuned_masks(start, variant, teachers)
        else:
            ckpt, masks = self._masks(run, variant)
        step = self._measuring("evaluate", run, masks, ckpt)
        diagnosis = None
        if variant.diagnose:
            _, passes = self._masks(run, Variant(name="sd", split=variant.split, eta=1.0))
            diagnosis = self._measuring("diagnose", run, passes, ckpt)
        self._wanted.append(_Wanted([_described(run, variant, options)], step, diagnosis))

    def _add_ensemble(self, runs: Sequence[Run], variant: Variant) -> None:
        if len(runs) < variant.ensemble_size:
            variant = structs.replace(variant, ensemble_size=len(runs))
        masks = [self._masks(run, variant)[1] for run in runs]
        first, size = runs[0].row, variant.ensemble_size
        which = content_hash([size, *(path.name for path in masks)])[:6]
        cell = name_part(f"{first.method}-{first.backbone}-{first.data}")
        name = f"{cell}.ensemble{len(runs)}-{which}{stem_of(masks[0]).removeprefix(runs[0].name)}"
        step = self._making("ensemble", MASKS, name, masks, {"size": size}, runs[0].shown)
        options = variant.unusual(*_ADAPTING, "ensemble_size")
        self._wanted.append(_Wanted([_described(run, variant, options) for run in runs], step))

    def _model(self, run: Run) -> Path:
        if run.training:
            self._add(run.training)
        return run.path

    def _masks(self, run: Run, variant: Variant) -> tuple[Path, Path]:
        """The checkpoint that predicts, and the mask file."""
        ckpt = self._model(run)
        if not variant.calibrates:
            return ckpt, self._explained(run, run.name, ckpt, variant)
        name, inputs = run.name, [ckpt]
        strength = "selected" if variant.eta is None else f"eta{variant.eta_text}"
        if variant.adapts:
            inputs = [ckpt := self._adapted(run, variant)]
            name = stem_of(ckpt)
        elif variant.eta is None:
            inputs.append(self._adapted(run, variant))
            strength += _suffix(variant.unusual(*_ADAPTING))
        name += f".{_graphs(run, variant)}.{variant.rule}-{strength}"
        options = {"split": variant.split, "rule": variant.rule, "eta": variant.eta}
        return ckpt, _made(self._making("denoise", MASKS, name, inputs, options, run.shown))

    def _explained(self, run: Run, model: str, ckpt: Path, variant: Variant) -> Path:
        name, options = f"{model}.{_graphs(run, variant)}.raw", {"split": variant.split}
        return _made(self._making("explain", MASKS, name, [ckpt], options, run.shown))

    def _adapted(self, run: Run, variant: Variant) -> Path:
        options: dict[str, Any] = {"rule": variant.rule, "epochs": variant.adapt_epochs}
        if variant.eta is None:
            stage, kind = "select-eta", f"selected-{variant.rule}"
            options["grid"] = variant.eta_grid
        else:
            stage, kind = "adapt", f"adapted-{variant.rule}-eta{variant.eta_text}"
            options["eta"] = variant.eta
        name = f"{run.name}.{kind}{_suffix(variant.unusual(*_ADAPTING))}"
        return _made(self._making(stage, MODELS, name, [run.path], options, run.learned))

    def _tuned_masks(
        self, run: Run, variant: Variant, teachers: Sequence[Run]
    ) -> tuple[Path, Path]:
        which = content_hash(it.name for it in teachers)[:6]
        kind = f"distilled{len(teachers)}-{which}" if teachers else "sc"
        name = f"{run.name}.{kind}{_suffix(variant.unusual(*_TUNING)).replace('finetune_', '')}"
        options = {"epochs": variant.finetune_epochs, "weight": variant.finetune_weight}
        inputs = [run.path, *map(self._model, teachers)]
        ckpt = _made(self._making("finetune", MODELS, name, inputs, options, run.learned))
        return ckpt, self._explained(run, name, ckpt, variant)

    def _making(
        self,
        stage: str,
        subfolder: str,
        name: str,
        inputs: Sequence[Path],
        options: dict[str, Any],
        source: Source,
    ) -> Step:
        output = self.folder / subfolder / f"{name}{SUFFIX}"
        step = Step(stage, name, tuple(inputs), output, options, source.hash, source.arguments)
        return self._add(step)

    def _measuring(self, stage: str, run: Run, masks: Path, ckpt: Path) -> Step:
        data = run.shown
        return self._add(
            Step(stage, stem_of(masks), (masks, ckpt), None, {}, data.hash, data.arguments)
        )

    def _add(self, step: Step) -> Step:
        known = self.steps.setdefault(step.id, step)
        _check_same(step.name, (known.options, known.data_hash), (step.options, step.data_hash))
        if known is step and step.output:
            if step.output in self.runs.files:
                raise InputError(
                    f"{step.output}: the study would write over this input. Use another --out-dir."
                )
            self._makers[step.output] = step
        return known


def _check_same(name: str, one: object, other: object) -> None:
    if one != other:
        raise InputError(f"two datasets would share the file name {name}. Rename one of them.")


def _made(step: Step) -> Path:
    assert step.output is not None
    return step.output


def _graphs(run: Run, variant: Variant) -> str:
    # A checkpoint's own name says nothing of how this study reads the graphs.
    flags = run.point.flags if run.training is None else None
    read = f"-read{content_hash([flags])[:6]}" if flags else ""
    return name_part(f"{run.shown.name}{read}-{variant.split}")


def _suffix(options: Mapping[str, str]) -> str:
    return "".join(f"-{key}{value}" for key, value in options.items())


def _described(run: Run, variant: Variant, options: Mapping[str, str]) -> SweepRow:
    row = replace(run.row, split=variant.split, variant=variant.name, options=pairs_text(options))
    return replace(row, rule=variant.rule, eta=variant.eta_text) if variant.calibrates else row


def _filled(wanted: _Wanted, records: Mapping[str, Record]) -> Iterator[SweepRow]:
    if wanted.step.id not in records:
        return
    diagnosis = records.get(wanted.diagnosis.id) if wanted.diagnosis else None
    for measured in records[wanted.step.id].measured:
        cells = measured | (diagnosis.measured[0] if diagnosis else {})
        members = [wanted.members[place] for place in cells.pop("members", [0])]
        cells["seed"] = "+".join(it.seed for it in members)
        cells["model"] = " ".join(it.model for it in members)
        yield replace(members[0], **cells)
