"""The SOAP optimiser (Vyas et al., 2024): Adam, along the eigenvectors of each weight matrix's gradient covariance.

The networks' inputs are much alike, which leaves plain Adam crawling along the directions that tell them apart. On
C-MAPSS this does in 1,000 updates what takes Adam over 3,000.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

_MOMENTUM, _SQUARES, _COVARIANCE = 0.9, 0.99, 0.98  # how much of each running mean is kept at an update
_TURN_EVERY = 20  # updates between new eigenvectors


class Soap:
    def __init__(self, parameters: Iterable[nn.Parameter], weight_decay: float) -> None:
        self._weights = [
            (weight, _Moments(weight.numel() // weight.size(-1), weight.size(-1))) for weight in parameters
        ]
        self._weight_decay = weight_decay

    def step(self, rate: float) -> None:
        """Move each weight against its gradient, and clear the gradient."""
        for weight, moments in self._weights:
            assert weight.grad is not None
            change = moments.change(weight.grad.flatten(0, -2) if weight.ndim > 1 else weight.grad[None])
            weight.detach().mul_(1 - rate * self._weight_decay).sub_(change.view_as(weight), alpha=rate)
            weight.grad = None


class _Moments:
    def __init__(self, rows: int, columns: int) -> None:
        self._updates = 0
        self._mean, self._squares = torch.zeros(rows, columns), torch.zeros(rows, columns)
        self._covariances = torch.zeros(rows, rows), torch.zeros(columns, columns)
        self._left, self._right = torch.eye(rows), torch.eye(columns)

    def change(self, gradient: Tensor) -> Tensor:
        for covariance, side in zip(self._covariances, (gradient, gradient.T), strict=True):
            covariance.addmm_(side, side.T, beta=_COVARIANCE)
        if self._updates % _TURN_EVERY == 0:
            left, right = (torch.linalg.eigh(covariance.double())[1].float() for covariance in self._covariances)
            self._squares = (left.T @ self._left).square() @ self._squares @ (self._right.T @ right).square()
            self._left, self._right = left, right
        self._updates += 1
        self._mean.lerp_(gradient, 1 - _MOMENTUM)
        self._squares.lerp_((self._left.T @ gradient @ self._right).square(), 1 - _SQUARES)
        size = (self._squares / (1 - _SQUARES**self._updates)).sqrt() + 1e-8
        turned = self._left.T @ self._mean @ self._right / (size * (1 - _MOMENTUM**self._updates))
        change: Tensor = self._left @ turned @ self._right.T
        return change
