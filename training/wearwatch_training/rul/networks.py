"""The Elman RNN and the LSTM. Both carry their state, and both can hold several members side by side."""

import math
from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor, nn

from wearwatch_training.rul.record import Shape

Kind = Literal["rnn", "lstm"]
KINDS: tuple[Kind, ...] = ("rnn", "lstm")

_TYPICAL = (0.7, -2.5, -2.5)  # where the outputs start: the value, and the interval's two reaches before softplus


class Dense(nn.Module):
    """A linear layer for each member: `([members,] rows, inputs)` to `(members, rows, outputs)`."""

    def __init__(self, members: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(members, inputs, outputs).uniform_(-1, 1) / math.sqrt(inputs))
        self.bias = nn.Parameter(torch.zeros(members, 1, outputs))

    def forward(self, x: Tensor) -> Tensor:
        return x @ self.weight + self.bias


def power_sigmoid(x: Tensor) -> Tensor:
    """The bipolar sigmoid scaled to meet x³ at ±1, and x³ beyond. It is held at ±1.5³, or the state would explode."""
    x = x.clamp(-1.5, 1.5)
    return torch.where(x.abs() < 1, torch.tanh(1.25 * x) / math.tanh(1.25), x * x * x)


# Scripted for export, since a trace would unroll the loop and fix the number of steps.
@torch.jit.script_if_tracing  # type: ignore[untyped-decorator]
def _power_steps(drive: Tensor, hidden: Tensor, feedback: Tensor) -> Tensor:
    outputs = []
    for step in drive.unbind(0):
        hidden = power_sigmoid(step + hidden @ feedback)
        outputs.append(hidden)
    return torch.stack(outputs)


def _bipolar_steps(drive: Tensor, hidden: Tensor, feedback: Tensor) -> Tensor:
    """The bipolar sigmoid (1 - e^-εx) / (1 + e^-εx), with ε = 2.5, is tanh(1.25 x): torch and ONNX have that layer."""
    weights = [1.25 * torch.eye(int(feedback.size(0))), 1.25 * feedback.T]
    return torch.rnn_tanh(drive, hidden[None], weights, False, 1, 0.0, False, False, False)[0]


class Elman(nn.Module):
    """The members run as one wide layer whose feedback is block-diagonal, which makes them one ONNX operator."""

    def __init__(self, members: int, shape: Shape) -> None:
        super().__init__()
        self.members = members
        self.size = self.state_size = shape.rnn
        self._steps = _power_steps if shape.activation == "power" else _bipolar_steps
        self.drive = Dense(members, shape.projection, self.size)
        noise = torch.randn(members, self.size, self.size) * 0.1 / math.sqrt(self.size)
        self.feedback = nn.Parameter(0.5 * torch.eye(self.size) + noise)

    def forward(self, x: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Take `x: (members, steps, assets, inputs)` and `state: (members, assets, state_size)`."""
        members, steps, width = self.members, x.size(1), self.members * self.size
        feedback = (torch.eye(members)[:, None, :, None] * self.feedback[:, :, None]).reshape(width, width)
        drive = self.drive(x.flatten(1, 2)).transpose(0, 1).reshape(steps, -1, width)
        outputs = self._steps(drive, state.transpose(0, 1).reshape(-1, width), feedback)
        outputs = outputs.reshape(steps, -1, members, self.size).permute(2, 0, 1, 3)
        return outputs, outputs[:, -1]


class Lstm(nn.Module):
    def __init__(self, members: int, shape: Shape) -> None:
        super().__init__()
        self.size, self.state_size = shape.lstm, 2 * shape.lstm
        self.cells = nn.ModuleList(nn.LSTM(shape.projection, self.size) for _ in range(members))

    def forward(self, x: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """As `Elman.forward`."""
        hidden, memory = (torch.split(half.contiguous(), 1) for half in torch.split(state, self.size, dim=2))
        results = [cell(x[member], (hidden[member], memory[member])) for member, cell in enumerate(self.cells)]
        halves = [torch.cat([after[half] for _, after in results]) for half in range(2)]
        return torch.stack([outputs for outputs, _ in results]), torch.cat(halves, dim=2)


class Network(nn.Module):
    """Inputs, a linear bottleneck, a recurrent layer, and a small head that sees both."""

    mean: Tensor
    scale: Tensor

    def __init__(self, kind: Kind, shape: Shape, members: int = 1) -> None:
        super().__init__()
        self.kind, self.members = kind, members
        self.register_buffer("mean", torch.zeros(shape.inputs))
        self.register_buffer("scale", torch.ones(shape.inputs))
        self.project = Dense(members, shape.inputs, shape.projection)
        self.recurrent = (Elman if kind == "rnn" else Lstm)(members, shape)
        self.hidden = Dense(members, shape.projection + self.recurrent.size, shape.head)
        self.output = Dense(members, shape.head, 3)
        with torch.no_grad():
            self.output.bias.add_(torch.tensor(_TYPICAL))

    def forward(self, features: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Turn `features: (steps, assets, inputs)` into `(members, steps, assets, 3)`, and the state afterwards.

        The three are the remaining life and how far its interval reaches below and above, as shares of the cap.
        """
        steps, assets = features.size(0), features.size(1)
        if state is None:
            state = torch.zeros(self.members, assets, self.recurrent.state_size)
        projected = self.project(((features - self.mean) / self.scale).flatten(0, 1))
        remembered, state = self.recurrent(projected.reshape(self.members, steps, assets, -1), state)
        seen = torch.cat([projected, remembered.flatten(1, 2)], dim=2)
        value, reach = self.output(nn.functional.silu(self.hidden(seen))).split([1, 2], dim=2)
        return torch.cat([value, nn.functional.softplus(reach)], dim=2).reshape(self.members, steps, assets, 3), state


def _own_weights(network: Network, member: int) -> dict[str, Tensor]:
    """Views of one member's weights, named as in a network of one."""
    weights = {}
    for name, tensor in network.state_dict().items():
        if ".cells." not in name:
            weights[name] = tensor if name in ("mean", "scale") else tensor[member : member + 1]
        elif f".cells.{member}." in name:
            weights[name.replace(f".cells.{member}.", ".cells.0.")] = tensor
    return weights


class Ensemble(nn.Module):
    """What is exported: every fold's RNN and LSTM, weighed together."""

    rnn_share: Tensor

    def __init__(self, shape: Shape, members: int) -> None:
        super().__init__()
        self.shape, self.members = shape, members
        self.rnn, self.lstm = (Network(kind, shape, members) for kind in KINDS)
        self.register_buffer("rnn_share", torch.full((2,), 0.5))
        self._sizes = [self.rnn.recurrent.state_size, self.lstm.recurrent.state_size]
        self.state_size = members * sum(self._sizes)

    def forward(self, features: Tensor, state: Tensor, votes: Tensor) -> tuple[Tensor, Tensor]:
        """Return `(steps, assets, 3)` and the new `state: (assets, state_size)`. `votes` weighs the members."""
        by_member = state.reshape(-1, self.members, sum(self._sizes)).transpose(0, 1)
        rnn_state, lstm_state = torch.split(by_member, self._sizes, dim=2)
        rnn, rnn_state = self.rnn(features, rnn_state)
        lstm, lstm_state = self.lstm(features, lstm_state)
        life = (blend(rnn, lstm, self.rnn_share) * votes.reshape(-1, 1, 1, 1)).sum(dim=0)
        return life, torch.cat([rnn_state, lstm_state], dim=2).transpose(0, 1).flatten(1)

    def member(self, index: int) -> list[Network]:
        """Copies of one fold's RNN and LSTM."""
        pair = [Network(kind, self.shape) for kind in KINDS]
        for own, stacked in zip(pair, (self.rnn, self.lstm), strict=True):
            own.load_state_dict(_own_weights(stacked, index))
        return pair

    def set_member(self, index: int, pair: Sequence[Network]) -> None:
        for own, stacked in zip(pair, (self.rnn, self.lstm), strict=True):
            for name, view in _own_weights(stacked, index).items():
                view.copy_(own.state_dict()[name])


def blend(rnn: Tensor, lstm: Tensor, rnn_share: Tensor) -> Tensor:
    """Weigh two outputs. The RNN's share goes from `rnn_share[0]` at no life left to `rnn_share[1]` at the cap."""
    share = rnn_share[0] + (rnn_share[1] - rnn_share[0]) * lstm[..., :1].clamp(0, 1)
    return lstm + share * (rnn - lstm)
