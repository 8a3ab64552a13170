"""A bearing training run as a bundle."""

from pathlib import Path

from wearwatch.bundle import Bundle
from wearwatch.monitors.bearing.spec import LIFE_GRAPH, LIFE_INPUTS, LIFE_STEPS, ONSET_GRAPH, ONSET_STEPS
from wearwatch_export.graph import export_graph
from wearwatch_training.bearing.model import Model
from wearwatch_training.runs import WEIGHTS


def export(run: Path, name: str) -> Bundle:
    return to_bundle(Model.from_run(run), name)


def to_bundle(model: Model, name: str) -> Bundle:
    record = model.record
    watched = len(record.spec.watched)
    files = {
        ONSET_GRAPH: export_graph(
            model.onset, {"rises": ("windows", ONSET_STEPS, watched)}, {"errors": ("windows", watched)}
        ),
        WEIGHTS: model.packed_weights(),  # for `train --from`
    }
    if model.life:
        files[LIFE_GRAPH] = export_graph(
            model.life, {"trends": ("windows", LIFE_STEPS, LIFE_INPUTS)}, {"log_life": ("windows",)}
        )
    return Bundle.create("bearing", name, record.spec, files, record.credit, record.metrics)
