"""What the engine tells whoever keeps its history."""

from typing import TYPE_CHECKING

from wearwatch.engine.asset import Asset, LifeOutcome

if TYPE_CHECKING:
    from wearwatch.engine.fleet import Fleet


class Recorder:
    """This one keeps nothing, as `replay` needs; the store overrides each method."""

    def __init__(self) -> None:
        self.last_life = 0

    def begin_life(self, fleet: "Fleet", asset: Asset) -> None:
        """Give the asset a new life number."""
        self.last_life += 1
        asset.life = self.last_life

    def end_life(self, life: int, outcome: LifeOutcome) -> None:
        """A life is over, or the outcome of one that was already over is now known."""

    def frames(self, fleet: "Fleet", assets: list[Asset], records: list[bytes]) -> None:
        """These frames have been applied."""

    def changed(self, fleet: "Fleet", asset: Asset) -> None:
        """The asset changed in a way that its frames do not account for."""

    def retired(self, fleet: "Fleet", name: str) -> None:
        """The asset is no longer watched."""
