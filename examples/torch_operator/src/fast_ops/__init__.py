"""A fused gated activation for PyTorch."""

import torch

from . import _C  # noqa: F401


def swiglu(gate: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
    """Return silu(gate) * value, computed in one pass."""
    return torch.ops.fast_ops.swiglu(gate, value)
