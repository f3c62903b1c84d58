"""`sweep`: a study file becomes steps, the steps become rows, and the rows become tables."""

from sdcli.stages.sweep.driver import SweepResult, SweepStep, sweep
from sdcli.stages.sweep.rows import SweepRow
from sdcli.stages.sweep.summary import SweepStatistic, SweepSummary

__all__ = ["SweepResult", "SweepRow", "SweepStatistic", "SweepStep", "SweepSummary", "sweep"]
