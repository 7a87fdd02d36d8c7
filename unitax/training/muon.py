"""Muon (Jordan et al.): momentum whose singular values are all set to about 1, so that weak directions learn too.

torch and timm have it as well, but compute in bfloat16, which many CPUs only emulate, and cannot skip a step without
waiting for the device.
"""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

_MOMENTUM = 0.9
_ITERATIONS = 5
_COEFFICIENTS = (3.4445, -4.775, 2.0315)  # the authors' Newton-Schulz polynomial
_ADAM_RMS = 0.2  # the size of Adam's usual update, so that rates of the two compare


class Muon(torch.optim.Optimizer):
    """For weights of linear layers and convolutions, by name. Its weight decay is decoupled."""

    def __init__(self, weights: Mapping[str, nn.Parameter], weight_decay: float) -> None:
        super().__init__([{"params": list(weights.values())}], {})  # so that a GradScaler finds them
        self.weights, self.weight_decay = weights, weight_decay
        self.momenta = {name: torch.zeros_like(weight) for name, weight in weights.items()}

    @torch.no_grad()
    def update(self, rate: float, finite: Tensor) -> None:
        """Changes nothing unless `finite`."""
        for name, weight in self.weights.items():
            if weight.grad is None:
                continue
            momentum = self.momenta[name]
            gradient = torch.where(finite, weight.grad, momentum)
            momentum.lerp_(gradient, 1 - _MOMENTUM)
            matrix = gradient.lerp_(momentum, _MOMENTUM).flatten(1)  # Nesterov's look ahead
            update = orthogonalise(matrix).reshape(weight.shape) * (_ADAM_RMS * max(matrix.shape) ** 0.5)
            weight.sub_(update.add_(weight, alpha=self.weight_decay).mul_(finite), alpha=rate)


def orthogonalise(matrix: Tensor) -> Tensor:
    """About U @ V.T of the matrix's singular value decomposition."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    a, b, c = _COEFFICIENTS
    matrix = matrix / matrix.norm().clamp(min=1e-12)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
