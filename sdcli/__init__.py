"""Calibrate the explanations of self-interpretable graph neural networks.

`__all__` is the public interface. Each name is imported at first use, since torch is slow to load.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_PUBLIC = {
    "calibration": "self_denoise",
    "core.edge_weights": "weighted_messages",
    "core.protocol": "ExplainingModel PredictingModel",
    "data.flags": "ReadFlags",
    "data.reading": "Skipped",
    "errors": "InputError SdError SdWarning",
    "files.checkpoint": "Checkpoint load_checkpoint",
    "files.masks": "Masks load_masks",
    "files.pack": "load_pack",
    "graphs": "Graphs",
    "stages.adapt": "AdaptResult GridPoint adapt select_eta",
    "stages.demo": "DemoResult demo",
    "stages.denoise": "denoise",
    "stages.diagnose": "DiagnoseResult diagnose",
    "stages.ensemble": "EnsembleResult ensemble",
    "stages.evaluate": "EvaluateResult Failure FileMetrics evaluate",
    "stages.explain": "explain",
    "stages.export": "ExportResult export",
    "stages.finetune": "finetune",
    "stages.fitting": "TrainResult",
    "stages.import_checkpoint": "Imported ImportResult import_checkpoint",
    "stages.inspect": "InspectResult inspect",
    "stages.load_pyg": "load_pyg",
    "stages.pack": "PackResult pack",
    "stages.pyg_explainer": "PygModel SelfDenoisingExplainer",
    "stages.report": "ReportResult report",
    "stages.results": "MasksResult",
    "stages.sweep": "SweepResult SweepRow SweepStatistic SweepStep SweepSummary sweep",
    "stages.train": "train",
}
_HOMES = {name: module for module, names in _PUBLIC.items() for name in names.split()}

if TYPE_CHECKING:
    from sdcli.calibration import self_denoise as self_denoise
    from sdcli.core.edge_weights import weighted_messages as weighted_messages
    from sdcli.core.protocol import ExplainingModel as ExplainingModel
    from sdcli.core.protocol import PredictingModel as PredictingModel
    from sdcli.data.flags import ReadFlags as ReadFlags
    from sdcli.data.reading import Skipped as Skipped
    from sdcli.errors import InputError as InputError
    from sdcli.errors import SdError as SdError
    from sdcli.errors import SdWarning as SdWarning
    from sdcli.files.checkpoint import Checkpoint as Checkpoint
    from sdcli.files.checkpoint import load_checkpoint as load_checkpoint
    from sdcli.files.masks import Masks as Masks
    from sdcli.files.masks import load_masks as load_masks
    from sdcli.files.pack import load_pack as load_pack
    from sdcli.graphs import Graphs as Graphs
    from sdcli.stages.adapt import AdaptResult as AdaptResult
    from sdcli.stages.adapt import GridPoint as GridPoint
    from sdcli.stages.adapt import adapt as adapt
    from sdcli.stages.adapt import select_eta as select_eta
    from sdcli.stages.demo import DemoResult as DemoResult
    from sdcli.stages.demo import demo as demo
    from sdcli.stages.denoise import denoise as denoise
    from sdcli.stages.diagnose import DiagnoseResult as DiagnoseResult
    from sdcli.stages.diagnose import diagnose as diagnose
    from sdcli.stages.ensemble import EnsembleResult as EnsembleResult
    from sdcli.stages.ensemble import ensemble as ensemble
    from sdcli.stages.evaluate import EvaluateResult as EvaluateResult
    from sdcli.stages.evaluate import Failure as Failure
    from sdcli.stages.evaluate import FileMetrics as FileMetrics
    from sdcli.stages.evaluate import evaluate as evaluate
    from sdcli.stages.explain import explain as explain
    from sdcli.stages.export import ExportResult as ExportResult
    from sdcli.stages.export import export as export
    from sdcli.stages.finetune import finetune as finetune
    from sdcli.stages.fitting import TrainResult as TrainResult
    from sdcli.stages.import_checkpoint import Imported as Imported
    from sdcli.stages.import_checkpoint import ImportResult as ImportResult
    from sdcli.stages.import_checkpoint import import_checkpoint as import_checkpoint
    from sdcli.stages.inspect import InspectResult as InspectResult
    from sdcli.stages.inspect import inspect as inspect
    from sdcli.stages.load_pyg import load_pyg as load_pyg
    from sdcli.stages.pack import PackResult as PackResult
    from sdcli.stages.pack import pack as pack
    from sdcli.stages.pyg_explainer import PygModel as PygModel
    from sdcli.stages.pyg_explainer import SelfDenoisingExplainer as SelfDenoisingExplainer
    from sdcli.stages.report import ReportResult as ReportResult
    from sdcli.stages.report import report as report
    from sdcli.stages.results import MasksResult as MasksResult
    from sdcli.stages.sweep import SweepResult as SweepResult
    from sdcli.stages.sweep import SweepRow as SweepRow
    from sdcli.stages.sweep import SweepStatistic as SweepStatistic
    from sdcli.stages.sweep import SweepStep as SweepStep
    from sdcli.stages.sweep import SweepSummary as SweepSummary
    from sdcli.stages.sweep import sweep as sweep
    from sdcli.stages.train import train as train
else:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'sdcli' has no attribute {name!r}")
        return getattr(import_module(f"sdcli.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
