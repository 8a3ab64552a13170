"""The LSTM autoencoder, and the four kinds of LSTM that estimate life.

They are tiny on purpose: a dozen bearings are a dozen examples, however many frames they have.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from wearwatch.monitors.bearing.spec import LIFE_INPUTS

_HIDDEN = 8
_CODE = 2


class Autoencoder(nn.Module):
    """`(windows, steps, features)` to each feature's mean absolute reconstruction error."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.encoder = nn.LSTM(features, _HIDDEN, batch_first=True)
        self.code = nn.Linear(_HIDDEN, _CODE)
        self.decoder = nn.LSTM(_CODE, _HIDDEN, batch_first=True)
        self.output = nn.Linear(_HIDDEN, features)

    def forward(self, rises: Tensor) -> Tensor:
        code = self.code(self.encoder(rises)[0][:, -1:])
        rebuilt: Tensor = self.output(self.decoder(code.repeat(1, rises.shape[1], 1))[0])
        return (rebuilt - rises).abs().mean(1)


class Vanilla(nn.Module):
    width = _HIDDEN

    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(LIFE_INPUTS, _HIDDEN, batch_first=True)

    def forward(self, trends: Tensor) -> Tensor:
        outputs: Tensor = self.lstm(trends)[0]
        return outputs[:, -1]


class Bidirectional(nn.Module):
    """Reads the window both ways. The window ends at the present, so nothing comes from the future."""

    width = 2 * _HIDDEN

    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(LIFE_INPUTS, _HIDDEN, batch_first=True, bidirectional=True)

    def forward(self, trends: Tensor) -> Tensor:
        outputs = self.lstm(trends)[0]
        return torch.cat((outputs[:, -1, :_HIDDEN], outputs[:, 0, _HIDDEN:]), 1)


class ConvLSTM(nn.Module):
    """The gates are convolutions along the inputs, and the state keeps that axis."""

    _CHANNELS = 3
    width = _CHANNELS * LIFE_INPUTS

    def __init__(self) -> None:
        super().__init__()
        self.gates = nn.Conv1d(1 + self._CHANNELS, 4 * self._CHANNELS, 3, padding=1)

    def forward(self, trends: Tensor) -> Tensor:
        hidden = cell = torch.zeros_like(trends[:, :1]).repeat(1, self._CHANNELS, 1)
        for step in trends.split(1, 1):  # type: ignore[no-untyped-call]
            admit, keep, show, fresh = self.gates(torch.cat((step, hidden), 1)).split(self._CHANNELS, 1)
            cell = keep.sigmoid() * cell + admit.sigmoid() * fresh.tanh()
            hidden = show.sigmoid() * cell.tanh()
        return hidden.flatten(1)


class EncoderDecoder(nn.Module):
    """One LSTM sums the window up; a second starts from its state and decodes the summary."""

    width = _HIDDEN

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.LSTM(LIFE_INPUTS, _HIDDEN, batch_first=True)
        self.decoder = nn.LSTM(_HIDDEN, _HIDDEN, batch_first=True)

    def forward(self, trends: Tensor) -> Tensor:
        encoded, state = self.encoder(trends)
        decoded: Tensor = self.decoder(encoded[:, -1:].repeat(1, 2, 1), state)[0]
        return decoded[:, -1]


VARIANTS: dict[str, type[Vanilla | Bidirectional | ConvLSTM | EncoderDecoder]] = {
    "vanilla": Vanilla,
    "bidirectional": Bidirectional,
    "convlstm": ConvLSTM,
    "encoder-decoder": EncoderDecoder,
}


class LifeNetwork(nn.Module):
    """`(windows, steps, inputs)` to the logarithm of life."""

    centre: Tensor
    shown: Tensor
    typical: Tensor

    def __init__(self, variant: str) -> None:
        super().__init__()
        self.body = VARIANTS[variant]()
        self.output = nn.Linear(self.body.width, 1)
        self.register_buffer("centre", torch.zeros(LIFE_INPUTS))
        self.register_buffer("shown", torch.ones(LIFE_INPUTS))
        self.register_buffer("typical", torch.zeros(()))

    def forward(self, trends: Tensor) -> Tensor:
        return torch.add(self.typical, 3 * self.output(self.body((trends - self.centre) * self.shown))[:, 0])


class LifeEnsemble(nn.Module):
    """All four variants, of which those in `chosen` are averaged."""

    def __init__(self, chosen: Sequence[str]) -> None:
        super().__init__()
        self.chosen = tuple(chosen)
        self.members = nn.ModuleDict({variant: LifeNetwork(variant) for variant in VARIANTS})

    def forward(self, trends: Tensor) -> Tensor:
        return torch.stack([self.members[variant](trends) for variant in self.chosen]).mean(0)


def descend(network: nn.Module, loss: Callable[[], Tensor], steps: int, decay: float, keep_start: bool) -> None:
    """Minimise a loss, with the weights drawn towards zero or, to fine-tune, towards where they start."""
    weights = [value for name, value in network.named_parameters() if "weight" in name]
    anchor = nn.utils.parameters_to_vector(weights).detach() * keep_start
    optimiser = torch.optim.Adam(network.parameters(), 0.03, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        optimiser.zero_grad()
        total = loss() + decay * (nn.utils.parameters_to_vector(weights) - anchor).square().sum()
        total.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        schedule.step()
