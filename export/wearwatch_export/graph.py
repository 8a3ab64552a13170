"""A torch module as an ONNX graph that is known to compute the same thing."""

import io
import warnings
from collections.abc import Mapping, Sequence

import numpy as np
import onnx
import torch

from wearwatch.bundle import open_graph
from wearwatch.errors import WearwatchError

# Pinned, since onnx's defaults run ahead of the onnxruntime releases that gateways have.
OPSET = 17
IR_VERSION = 8

Shape = Sequence[int | str]
"""A tensor's axes: a number for a fixed size, a name for a size that the caller chooses."""

_EXAMPLE_SIZES = (2, 3, 4)  # never 1, which the exporter takes for a fixed size
_CHECK_SIZES = ((1, 1, 1), (7, 1, 5), (1, 9, 2), (37, 13, 6))
_TOLERANCE = 1e-4  # of an output's largest value; float32 rounding stays below 1e-5


def export_graph(module: torch.nn.Module, inputs: Mapping[str, Shape], outputs: Mapping[str, Shape]) -> bytes:
    """Export a module of float32 tensors, or refuse if onnxruntime disagrees with it at any other size.

    `inputs` names the arguments of `forward` in order, and `outputs` its results, each with its shape:
    `{"features": ("steps", "assets", 40)}`. Up to three axis names may be used.
    """
    module.eval()
    packed = io.BytesIO()
    with warnings.catch_warnings():
        # The TorchScript exporter is the one that keeps a recurrent layer's time axis free. It warns that it is
        # old, and that a trace may not hold at other sizes, which `check_graph` tests.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module,
            _samples(inputs, _EXAMPLE_SIZES),
            packed,  # type: ignore[arg-type]  # this exporter takes a buffer too
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes={
                name: {axis: size for axis, size in enumerate(shape) if isinstance(size, str)}
                for name, shape in {**inputs, **outputs}.items()
            },
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(packed.getvalue())
    model.ir_version = IR_VERSION
    onnx.checker.check_model(model)
    graph: bytes = model.SerializeToString()
    check_graph(graph, module, inputs)
    return graph


def check_graph(graph: bytes, module: torch.nn.Module, inputs: Mapping[str, Shape]) -> None:
    """Raise unless the graph, opened as the agent opens it, gives the module's results at several sizes."""
    session = open_graph(graph)
    for sizes in _CHECK_SIZES:
        samples = _samples(inputs, sizes)
        refusal = f"export refused: on inputs of shape {[tuple(sample.shape) for sample in samples]}, the ONNX graph"
        with torch.no_grad():
            result = module(*samples)
        try:
            found = session.run(None, {name: sample.numpy() for name, sample in zip(inputs, samples, strict=True)})
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise WearwatchError(f"{refusal} fails: {error}") from None
        for ours, theirs in zip(found, result if isinstance(result, tuple) else (result,), strict=True):
            expected = theirs.numpy()
            if not np.isfinite(expected).all():
                raise WearwatchError("export refused: the network's output is not finite; train it again")
            limit = _TOLERANCE * max(1.0, float(np.abs(expected).max()))
            if ours.shape != expected.shape or not np.allclose(ours, expected, rtol=0, atol=limit):
                raise WearwatchError(f"{refusal} differs from the trained network")


def _samples(inputs: Mapping[str, Shape], sizes: Sequence[int]) -> tuple[torch.Tensor, ...]:
    names = dict.fromkeys(axis for shape in inputs.values() for axis in shape if isinstance(axis, str))
    chosen = dict(zip(names, sizes, strict=False))
    generator = torch.Generator().manual_seed(0)
    return tuple(
        torch.randn([chosen[axis] if isinstance(axis, str) else axis for axis in shape], generator=generator)
        for shape in inputs.values()
    )
