"""Compares the operator with PyTorch's own, on the CPU and on a GPU if there is one."""

import torch

from . import swiglu

for device in ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]:
    gate, value = torch.randn(2, 1000, 37, device=device).transpose(1, 2)
    torch.testing.assert_close(swiglu(gate, value), torch.nn.functional.silu(gate) * value)
    print(f"swiglu is right on {device}")
