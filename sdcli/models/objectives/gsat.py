import math

import torch.nn.functional as F
from torch import Tensor

from sdcli.models.objectives.base import Objective, Sample, mean


class Gsat(Objective):
    """Cross-entropy + β · mean KL(Bernoulli(a) ‖ Bernoulli(r)) (Eq. 5), with r stepping down."""

    default_beta = 0.5

    @property
    def settled_epoch(self) -> int:
        steps = (self.training.r_start - self.training.r_final) / self.training.r_step
        return max(0, math.ceil(steps - 1e-9)) * self.training.r_every

    def prior(self, epoch: int) -> float:
        drop = epoch // self.training.r_every * self.training.r_step
        return max(self.training.r_final, self.training.r_start - drop)

    def regularise(self, sample: Sample, beta: float, epoch: int) -> Tensor:
        r = self.prior(epoch)
        # The divergence in terms of the logit, which stays finite where a rounds to 0 or 1.
        varying = sample.a * (sample.logit - math.log(r / (1 - r))) - F.softplus(sample.logit)
        return beta * mean(varying - math.log(1 - r))
