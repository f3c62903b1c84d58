"""Find what a plan still needs, have it done, and report rows as they come."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from sdcli.core.device import computing_on
from sdcli.feedback import progress, warn
from sdcli.files.outputs import plan_output
from sdcli.stages.sweep.actions import is_adoptable
from sdcli.stages.sweep.cluster import in_process, on_workers
from sdcli.stages.sweep.plan import Plan
from sdcli.stages.sweep.rows import SweepRow
from sdcli.stages.sweep.steps import RECORDS, Ending, fresh_record
from sdcli.stages.sweep.study import read_study
from sdcli.stages.sweep.worker import Setup

_QUICK_SECONDS = 0.5


class Execution:
    def __init__(self, studies: Sequence[Path], folder: Path) -> None:
        self.plan = Plan(folder, [grid for path in studies for grid in read_study(path)])
        self.endings: dict[str, Ending] = {}
        for step in self.plan.steps.values():
            settled = all(it.id in self.endings for it in self.plan.needs(step))
            if settled and (record := fresh_record(folder, step)):
                self.endings[step.id] = Ending("done", record)

    def rows(self) -> list[SweepRow]:
        return self.plan.rows({name: it.record for name, it in self.endings.items() if it.record})

    def foresee(self) -> None:
        """For a dry run: count as done the models that a real one would adopt."""
        for step in self.plan.steps.values():
            settled = all(it.id in self.endings for it in self.plan.needs(step))
            if step.id not in self.endings and settled and is_adoptable(step):
                self.endings[step.id] = Ending("done")

    def run(
        self,
        workers: int | None,
        scheduler: str | None,
        device: str,
        threads: int,
        rows_came: Callable[[], None],
    ) -> None:
        with computing_on("cpu" if scheduler else device, threads):
            pass  # A wrong device or thread count should fail once, not in every step.
        for ending in self.endings.values():
            _pass_on_warnings(ending)
        work = {
            name: (step, [it.id for it in self.plan.needs(step) if it.id not in self.endings])
            for name, step in self.plan.steps.items()
            if name not in self.endings
        }
        if not work:
            return
        plan_output(None, self.plan.folder / RECORDS, "record")
        setup = Setup(self.plan.folder, device, threads)
        endings = (
            in_process(work, setup) if workers == 0 else on_workers(work, setup, workers, scheduler)
        )
        unwritten, next_write = False, 0.0
        with progress("Sweep", len(work)) as advance, closing(endings):
            for step, ending in endings:
                self.endings[step.id] = ending
                _pass_on_warnings(ending)
                if ending.error:
                    warn(f"{step.stage} of {step.name} failed. {ending.error}")
                unwritten |= bool(ending.record and ending.record.measured)
                if unwritten and time.monotonic() >= next_write:
                    unwritten, next_write = False, _call_sparingly(rows_came)
                advance(1, f"{step.stage} {step.name}")


def _call_sparingly(write: Callable[[], None]) -> float:
    """Return when to write next: rewriting a huge study's rows must not take a core of its own."""
    start = time.monotonic()
    write()
    took = time.monotonic() - start
    return start + (20 * took if took > _QUICK_SECONDS else 0)


def _pass_on_warnings(ending: Ending) -> None:
    for message in ending.record.warnings if ending.record else ():
        warn(message)
