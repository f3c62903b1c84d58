from torch import Tensor

from sdcli.calibration import self_denoise
from sdcli.core.rules.base import Passes, Rule


class SelfDenoising(Rule):
    """The paper's rule: lower each edge by how far a second pass moves it (Eq. 16)."""

    def score(self, passes: Passes, eta: float) -> Tensor:
        return self_denoise(passes["first"], passes["second"], eta)
