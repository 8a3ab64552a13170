import numpy as np
import onnx
import pytest
import torch

from wearwatch.bundle import open_graph
from wearwatch.errors import WearwatchError
from wearwatch_export.graph import IR_VERSION, OPSET, check_graph, export_graph

INPUTS = {"x": ("steps", "assets", 3)}
OUTPUTS = {"y": ("steps", "assets", 4)}


class Recurrent(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = torch.nn.LSTM(3, 4)

    def forward(self, x):
        return self.lstm(x)[0]


class TracedLoop(torch.nn.Module):
    def forward(self, x):
        total = x[0]
        for step in range(1, len(x)):
            total = total + x[step]
        return total


def test_the_graph_runs_at_any_size_with_pinned_versions():
    module = Recurrent()
    graph = export_graph(module, INPUTS, OUTPUTS)
    x = torch.randn(50, 11, 3)
    np.testing.assert_allclose(open_graph(graph).run(None, {"x": x.numpy()})[0], module(x).detach(), atol=1e-5)
    model = onnx.load_from_string(graph)
    assert (model.ir_version, model.opset_import[0].version) == (IR_VERSION, OPSET)


def test_a_loop_frozen_at_the_example_length_is_refused():
    with pytest.raises(WearwatchError, match="export refused"):
        export_graph(TracedLoop(), INPUTS, {"y": ("assets", 3)})


def test_a_graph_of_other_weights_is_refused():
    with pytest.raises(WearwatchError, match="differs from the trained network"):
        check_graph(export_graph(Recurrent(), INPUTS, OUTPUTS), Recurrent(), INPUTS)


def test_a_diverged_network_is_refused():
    module = torch.nn.Linear(3, 4)
    module.weight.data[0, 0] = np.nan
    with pytest.raises(WearwatchError, match="not finite"):
        export_graph(module, INPUTS, OUTPUTS)
