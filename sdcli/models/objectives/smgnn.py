from torch import Tensor

from sdcli.models.objectives.base import Objective, Sample, size_penalty


class Smgnn(Objective):
    """Cross-entropy + β · mean(a) (Eq. 4), with β reached in ten equal steps."""

    default_beta = 0.05

    def regularise(self, sample: Sample, beta: float, epoch: int) -> Tensor:
        return size_penalty(sample, beta, epoch)
