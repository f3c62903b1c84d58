from torch import Tensor

from sdcli.core.rules.base import Passes, Rule, blend


class SecondPass(Rule):
    """A control: the second pass as it is."""

    def score(self, passes: Passes, eta: float) -> Tensor:
        return blend(passes["first"], passes["second"], eta)
