"""A trained model: its record, and its networks with their weights."""

import io
import zipfile
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from torch import nn

from wearwatch.bundle import Bundle
from wearwatch.errors import WearwatchError
from wearwatch.monitors.bearing.spec import BearingSpec
from wearwatch.sections import Section
from wearwatch_training.bearing.networks import VARIANTS, Autoencoder, LifeEnsemble
from wearwatch_training.runs import WEIGHTS, load_record, load_weights, set_weights


class Record(Section):
    """What `run.json` holds."""

    kind: Literal["bearing"] = "bearing"
    spec: BearingSpec
    credit: str
    metrics: dict[str, Any]


class Model(nn.Module):
    def __init__(self, record: Record) -> None:
        super().__init__()
        spec = record.spec
        if spec.life and not (spec.life.networks and set(spec.life.networks) <= set(VARIANTS)):
            raise WearwatchError(f"the model's life networks must be among {', '.join(VARIANTS)}; train again")
        self.record = record
        self.onset = Autoencoder(len(spec.watched))
        self.life = LifeEnsemble(spec.life.networks) if spec.life else None

    @classmethod
    def from_run(cls, run: Path) -> Self:
        model = cls(load_record(run, Record))
        load_weights(run, model)
        return model

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        manifest = bundle.manifest
        model = cls(Record(spec=bundle.spec(BearingSpec), credit=manifest.credit, metrics=manifest.metrics))
        try:
            with np.load(io.BytesIO(bundle.files[WEIGHTS]), allow_pickle=False) as arrays:
                set_weights(model, arrays)
        except (KeyError, ValueError, RuntimeError, zipfile.BadZipFile):
            raise WearwatchError(f"model {bundle.label} has no weights to start from; train without --from") from None
        return model

    def packed_weights(self) -> bytes:
        """What `from_bundle` reads."""
        packed = io.BytesIO()
        arrays: dict[str, Any] = {name: value.numpy() for name, value in self.state_dict().items()}
        np.savez(packed, **arrays)
        return packed.getvalue()
