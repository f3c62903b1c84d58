"""Between a model's tensors and a checkpoint's arrays."""

from collections.abc import Mapping

import torch
from torch import nn

from sdcli.errors import InputError
from sdcli.files.checkpoint import Checkpoint
from sdcli.graphs import Array
from sdcli.models.model import Model


def weights_of(module: nn.Module) -> dict[str, Array]:
    return {name: it.detach().cpu().numpy().copy() for name, it in module.state_dict().items()}


def set_weights(module: nn.Module, weights: Mapping[str, Array]) -> None:
    module.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})


def build_model(checkpoint: Checkpoint, device: torch.device) -> Model:
    """The checkpoint's network, in evaluation mode."""
    with torch.random.fork_rng([]):
        model = Model(checkpoint.header.architecture, checkpoint.header.schema)
    wanted = {name: tuple(tensor.shape) for name, tensor in model.state_dict().items()}
    found = {name: array.shape for name, array in checkpoint.weights.items()}
    for name in sorted(wanted.keys() | found.keys()):
        if wanted.get(name) != found.get(name):
            raise InputError(
                f"{checkpoint.path}: the weights do not fit the model's settings: {name} is "
                f"{found.get(name, 'missing')}, and should be {wanted.get(name, 'absent')}."
            )
    set_weights(model, checkpoint.weights)
    return model.to(device).eval()
