"""Which calibration rule a stage uses, and at what η."""

from sdcli.calibration import DEFAULT_ETA, check_eta
from sdcli.core.passes import Runner
from sdcli.core.rules.base import Rule
from sdcli.errors import InputError
from sdcli.registry import RULES
from sdcli.stages.model_source import ModelSource


def choose_rule(source: ModelSource, rule: str | None, eta: float | None) -> tuple[str, float]:
    """What was asked for, else what the checkpoint was adapted to, else Equation 16 at η = 1.

    `best` becomes the name of the recommended rule for this model.
    """
    header = source.checkpoint.header if source.checkpoint else None
    own_rule, own_eta = (header.rule, header.eta) if header else (None, None)
    rule = rule or own_rule or "sd"
    RULES.check(rule)
    has_statistics = bool(source.checkpoint and source.checkpoint.statistics)
    if rule == "best":
        rule = "population" if has_statistics else "mean"
    if RULES.load(rule).needs_statistics and not has_statistics:
        raise InputError(
            f"{source}: rule {rule} needs a checkpoint that sd trained, or imported with its "
            "data. Use --rule mean."
        )
    if eta is None:
        eta = own_eta if own_eta is not None and rule == own_rule else DEFAULT_ETA
    return rule, check_eta(eta)


def build_rule(name: str, source: ModelSource, runner: Runner) -> Rule:
    return RULES.load(name)(runner, source.checkpoint.statistics if source.checkpoint else {})
