"""The examples that networks are trained on."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from wearwatch.monitors.rul.spec import InputSpec
from wearwatch_training.rul.fitting import Draw
from wearwatch_training.rul.histories import Example, History, examples
from wearwatch_training.rul.variations import Peers, Variations

_KEPT_STEPS = 1_500_000  # with decomposition features; about 1 GB, and three minutes of sifting
_KEPT_PER_LIFE = 24


class Course:
    """Every draw is a new variation, unless features are decomposed: those cost too much to use only once."""

    def __init__(self, spec: InputSpec, histories: Sequence[History], folds: NDArray[np.intp]) -> None:
        self.spec, self.histories, self.folds = spec, histories, folds
        self.variations = Variations(spec, histories)
        steps = sum(len(history.time) for history in histories)
        self._per_life = int(np.clip(_KEPT_STEPS // steps, 1, _KEPT_PER_LIFE))
        self._kept: dict[tuple[int, int], Example] = {}
        self._fold_mates = {fold: self._peers(folds == fold) for fold in set(folds.tolist())}

    def without(self, fold: int) -> tuple[list[int], Draw]:
        """The lives for a member to learn from, and a source of examples that owe nothing to the fold it holds out."""
        peers = self._peers(self.folds != fold)
        # Failed units are repeated until they are half of the lives, since only they show what wear looks like.
        ended = [index for index in peers.lives if not self.histories[index].censored]
        lives = [*peers.lives, *ended * (len(peers.lives) // max(len(ended), 1) - 2)]
        if self.spec.features.decomposition:
            return lives, self._reuse
        return lives, lambda wanted, rng: examples(self.spec, [self.variations.draw(i, peers, rng) for i in wanted])

    def _peers(self, chosen: NDArray[np.bool_]) -> Peers:
        return self.variations.peers(np.flatnonzero(chosen & ~self.variations.set_back).tolist())

    def _reuse(self, wanted: Sequence[int], rng: Generator) -> list[Example]:
        keys = [(life, int(rng.integers(self._per_life))) for life in wanted]
        new = [key for key in dict.fromkeys(keys) if key not in self._kept]
        # All members share these, so a life borrows only from those that are held out whenever it is.
        varied = [self.variations.draw(life, self._fold_mates[self.folds[life]], rng) for life, _ in new]
        for key, example in zip(new, examples(self.spec, varied), strict=True):
            self._kept[key] = example._replace(features=example.features.copy())  # frees the padded block
        return [self._kept[key] for key in keys]
