"""A training run's folder: `run.json`, which describes it, and `weights.npz`. Neither can carry code."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError

from wearwatch.errors import WearwatchError, explain

if TYPE_CHECKING:
    import torch

RECORD = "run.json"
WEIGHTS = "weights.npz"

Record = TypeVar("Record", bound=BaseModel)


def save_record(run: Path, record: BaseModel) -> None:
    """Write `run.json`. Do it last: a folder without it is a run that did not finish."""
    partial = run / f".{RECORD}.partial"
    partial.write_text(json.dumps(record.model_dump(mode="json"), indent=1, allow_nan=False) + "\n", encoding="utf-8")
    partial.replace(run / RECORD)


def load_record(run: Path, model: type[Record]) -> Record:
    try:
        return model.model_validate_json((run / RECORD).read_bytes())
    except OSError as error:
        raise WearwatchError(
            f"{run / RECORD}: {error.strerror}; give the --out folder of a `wearwatch train` that finished"
        ) from None
    except ValidationError as error:
        raise WearwatchError(f"{run / RECORD} is damaged ({explain(error)}); train again") from None


def save_weights(run: Path, module: "torch.nn.Module", name: str = WEIGHTS) -> None:
    np.savez(run / name, **{key: value.numpy() for key, value in module.state_dict().items()})


def load_weights(run: Path, module: "torch.nn.Module", name: str = WEIGHTS) -> None:
    """Fill a module of the right shape with what `save_weights` wrote."""
    read_weights(run / name, module, str(run / name))


def read_weights(source: Path | IO[bytes], module: "torch.nn.Module", where: str) -> None:
    try:
        with np.load(source, allow_pickle=False) as arrays:
            set_weights(module, arrays)
    except (OSError, EOFError, ValueError, TypeError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        reason = " ".join(str(error).split())[:200]
        raise WearwatchError(f"{where}: missing or damaged ({reason}); train again") from None


def set_weights(module: "torch.nn.Module", arrays: Mapping[str, np.ndarray]) -> None:
    import torch

    module.load_state_dict({key: torch.tensor(value) for key, value in arrays.items()})
