"""Adam on torch's fused kernel. `torch.optim.Adam` would first import the whole compiler stack."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from sdcli.graphs import Array


class Adam:
    def __init__(self, module: nn.Module, learning_rate: float) -> None:
        self.parameters: list[Tensor] = [it for it in module.parameters() if it.requires_grad]
        self.learning_rate = learning_rate
        self.moments = {
            "mean": [torch.zeros_like(it) for it in self.parameters],
            "square": [torch.zeros_like(it) for it in self.parameters],
            "steps": [it.new_zeros(()) for it in self.parameters],
        }

    def step(self, loss: Tensor) -> None:
        gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        with torch.no_grad():
            adam(
                self.parameters,
                [gradient.contiguous() for gradient in gradients],
                self.moments["mean"],
                self.moments["square"],
                [],
                self.moments["steps"],
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self.learning_rate,
                weight_decay=0.0,
                eps=1e-8,
                maximize=False,
            )

    def state(self) -> dict[str, Array]:
        return {name: tensor.cpu().numpy() for name, tensor in self._named().items()}

    def restore(self, state: Mapping[str, Array]) -> None:
        for name, tensor in self._named().items():
            tensor.copy_(torch.tensor(state[name]))

    def _named(self) -> dict[str, Tensor]:
        return {
            f"{kind}.{index}": tensor
            for kind, tensors in self.moments.items()
            for index, tensor in enumerate(tensors)
        }
