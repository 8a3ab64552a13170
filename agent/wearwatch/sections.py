"""The building blocks of the configuration file."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo

from wearwatch.errors import quote

_UNITS_S = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


class Section(BaseModel):
    """A table of settings. An unknown key is an error, since it is most often a misspelt limit."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True, hide_input_in_errors=True
    )


def seconds(value: object) -> object:
    """Turn "90s", "10m", "2h" or "1d" into seconds; a bare number already is."""
    if isinstance(value, bool):
        raise ValueError('expected a duration such as "90s"')
    if not isinstance(value, str):
        return value
    match = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*(ms|s|min|m|h|d)?\s*", value.lower())
    if not match:
        raise ValueError(f'{quote(value)} is not a duration; write one like "90s", "10m", "2h" or "1d"')
    return float(match[1]) * _UNITS_S[match[2] or "s"]


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / path.expanduser()


def is_shipped_name(model: str) -> bool:
    """A model is named by a bare word if it is shipped, and otherwise by its path."""
    return re.fullmatch(r"[\w-]+", model) is not None


def _model(model: str, info: ValidationInfo) -> str:
    return model if is_shipped_name(model) else str(_beside_config(Path(model), info).absolute())


def _name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise ValueError(f"{quote(name)} goes into topics: use up to 64 letters, digits, '.', '_' or '-'")
    return name


Duration = Annotated[float, Field(gt=0), BeforeValidator(seconds, json_schema_input_type=float | str)]
"""Seconds, written as a number or as "90s", "10m", "2h", "1d"."""

FilePath = Annotated[Path, AfterValidator(_beside_config)]
"""A relative path starts at the configuration file's folder."""

ModelName = Annotated[str, AfterValidator(_model)]
"""A shipped bundle's name, or a bundle's path."""

Name = Annotated[str, AfterValidator(_name)]
"""One topic level."""
