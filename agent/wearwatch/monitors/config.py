"""The settings that every `[[monitor]]` table has."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, ClassVar, Self

from pydantic import AfterValidator, Field, model_validator

from wearwatch.frames.config import PayloadConfig
from wearwatch.frames.topics import TopicPattern
from wearwatch.sections import Duration, Name, Section

if TYPE_CHECKING:
    from wearwatch.monitors.protocol import Monitor


class MonitorConfig(Section):
    """Each kind subclasses this in its own `config.py`, which imports neither numpy nor onnxruntime."""

    warm_frames: ClassVar[int | None] = None
    """How many of a life's latest frames a new monitor is warmed on. None: the whole life."""

    can_be_flat: ClassVar[bool] = False
    """Whether all its readings may stay exactly the same for long. If not, that is taken for a frozen source."""

    name: Name
    kind: str
    topic: Annotated[str, AfterValidator(lambda text: TopicPattern(text).text)] = Field(
        description="Where frames arrive. {asset} and {field} each stand for one level; + and # are wildcards."
    )
    payload: PayloadConfig = Field(default_factory=PayloadConfig)
    stale_after: Duration | None = Field(None, description="Silence that raises `stale`. Default: by cadence.")
    publish_every: Duration | None = Field(None, description="Least time between an asset's estimates.")
    max_assets: int = Field(20_000, ge=1, description="Frames from further assets are refused.")

    @model_validator(mode="after")
    def _asset_has_a_source(self) -> Self:
        self.payload.check_against(TopicPattern(self.topic))
        if self.payload.format == "binary" and not self.waveforms:
            raise ValueError("binary payloads are waveforms, which only a bearing monitor with channels takes")
        return self

    @property
    def waveforms(self) -> tuple[str, ...]:
        """The fields that hold samples rather than one number."""
        return getattr(self, "channels", ()) if self.kind == "bearing" else ()

    @abstractmethod
    def build(self) -> "Monitor":
        """Load the model, if there is one, and return a monitor with no assets yet."""
