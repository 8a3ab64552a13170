"""A `rul` training run as a bundle."""

from pathlib import Path

from wearwatch.bundle import Bundle
from wearwatch.monitors.rul.config import RulConfig
from wearwatch.monitors.rul.monitor import RulMonitor
from wearwatch.monitors.rul.spec import GRAPH
from wearwatch_export.graph import export_graph
from wearwatch_training import runs
from wearwatch_training.rul.networks import Ensemble
from wearwatch_training.rul.record import ORIGIN, Run


def export(run: Path, name: str) -> Bundle:
    record = runs.load_record(run, Run)
    spec, shape = record.spec, record.origin.shape
    ensemble = Ensemble(shape, spec.members)
    runs.load_weights(run, ensemble)
    state = ("assets", ensemble.state_size)
    graph = export_graph(
        ensemble,
        {"features": ("steps", "assets", shape.inputs), "state": state, "votes": (spec.members,)},
        {"life": ("steps", "assets", 3), "next_state": state},
    )
    files = {
        GRAPH: graph,
        ORIGIN: record.origin.model_dump_json().encode(),
        runs.WEIGHTS: (run / runs.WEIGHTS).read_bytes(),  # for `train --from`
    }
    bundle = Bundle.create("rul", name, spec, files, record.credit, record.metrics)
    RulMonitor(RulConfig(name="check", kind="rul", topic="{asset}", model="check"), bundle)  # the agent can load it
    return bundle
