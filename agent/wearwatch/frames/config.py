"""The `[monitor.payload]` table: how a device's messages become frames."""

from typing import Annotated, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import BeforeValidator, Field, field_validator

from wearwatch.errors import FrameError, quote
from wearwatch.frames.topics import TopicPattern, asset_name
from wearwatch.sections import Duration, Section

SampleType = Literal["float32", "float64", "int8", "int16", "int32", "uint8", "uint16"]


class FieldSource(Section):
    """Where a field comes from. The monitor sees value × scale + offset."""

    path: str | None = Field(None, description="Dotted path in the payload. Default: the field's own name.")
    scale: float = 1.0
    offset: float = 0.0


def _path_alone(value: object) -> object:
    return {"path": value} if isinstance(value, str) else value


class PayloadConfig(Section):
    format: Literal["json", "influx", "senml", "binary"] = Field(
        "json", description="Under a topic with {field}, a JSON payload is that field's bare value."
    )
    asset: str | None = Field(None, description="Path of the asset's name, where the topic has no {asset}.")
    asset_name: str | None = Field(None, description="The name of the only asset on this topic.")
    time: str = Field("ts", description="Path of the frame's time.")
    timezone: str | None = Field(None, description='Zone of times that name none, as "Europe/Paris". Default: UTC.')
    batch: str | None = Field(None, description="Path of a list of records. A top-level list needs no setting.")
    root: str | None = Field(None, description="Path of the object that holds the fields under their own names.")
    only: dict[str, str | int] = Field({}, description="Records whose paths have other values are passed over.")
    fields: dict[
        str, Annotated[FieldSource, BeforeValidator(_path_alone, json_schema_input_type=FieldSource | str)]
    ] = Field({}, description="For each field of the monitor: a path, or a table of path, scale and offset.")
    join_within: Duration | None = Field(
        None, description="Join an asset's messages into one frame over this long. Default: 2s under {field}, else off."
    )
    dtype: SampleType = Field("float32", description="Binary payloads: the little-endian sample type.")
    layout: Literal["planar", "interleaved"] = Field(
        "planar", description="Binary payloads: each channel whole in turn, or a sample of each in turn."
    )

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, zone: str) -> str:
        try:
            ZoneInfo(zone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f'{quote(zone)} is not a time zone; write one like "Europe/Paris"') from None
        return zone

    @field_validator("asset_name")
    @classmethod
    def _usable_name(cls, name: str) -> str:
        try:
            return asset_name(name)
        except FrameError as error:
            raise ValueError(str(error)) from None

    def check_against(self, topic: TopicPattern) -> None:
        sources = topic.has_asset + (self.asset is not None) + (self.asset_name is not None)
        if sources > 1 or (sources == 0 and self.format != "senml"):
            raise ValueError("name the asset in exactly one way: {asset} in topic, payload.asset or payload.asset_name")
        if topic.has_field and self.format in ("influx", "senml"):
            raise ValueError(f"{self.format} payloads name their own fields; write + in place of {{field}}")
