"""The operations under the models: C kernels for float32 on the CPU, plain torch elsewhere."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

import torch
from torch import Tensor

from sdcli.models.ops import native, plain
from sdcli.models.ops.compiler import kernels

Arguments = ParamSpec("Arguments")


def _fastest(definition: Callable[Arguments, Tensor]) -> Callable[Arguments, Tensor]:
    kernel = getattr(native, definition.__name__)

    @wraps(definition)
    def operation(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Tensor:
        rows: Any = args[0]
        if rows.is_cpu and rows.dtype == torch.float32 and kernels() is not None:
            return kernel(*args, **kwargs)
        return definition(*args, **kwargs)

    return operation


linear = _fastest(plain.linear)
linear_relu = _fastest(plain.linear_relu)
batch_norm_relu = _fastest(plain.batch_norm_relu)
graph_norm_relu = _fastest(plain.graph_norm_relu)
pair_norm_relu = _fastest(plain.pair_norm_relu)
aggregate = _fastest(plain.aggregate)
gated_aggregate = _fastest(plain.gated_aggregate)
pool = _fastest(plain.pool)
