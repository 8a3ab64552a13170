"""The examples that networks are trained on."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from wearwatch.monitors.rul.spec import InputSpec
from wearwatch_training.rul.fitting import Draw
from wearwatch_training.rul.histories import Example, History, examples
from wearwatch_training.rul.variations import Variations

_KEPT_STEPS = 1_200_000  # with decomposition features; about 1 GB, and three minutes of sifting
_KEPT_PER_LIFE = 24


class Course:
    """Every draw is a new variation, unless features are decomposed: those cost too much to use only once."""

    def __init__(self, spec: InputSpec, histories: Sequence[History]) -> None:
        self.spec, self.histories = spec, histories
        self.variations = Variations(spec, histories)
        steps = sum(len(history.time) for history in histories)
        self._per_life = int(np.clip(_KEPT_STEPS // steps, 1, _KEPT_PER_LIFE))
        self._kept: dict[tuple[int, int], Example] = {}

    def draw_from(self, lives: Sequence[int]) -> Draw:
        """Examples that owe nothing to any life but `lives`."""
        if self.spec.features.decomposition:
            return self._reuse
        return lambda wanted, rng: examples(self.spec, [self.variations.draw(life, lives, rng) for life in wanted])

    def _reuse(self, wanted: Sequence[int], rng: Generator) -> list[Example]:
        keys = [(life, int(rng.integers(self._per_life))) for life in wanted]
        new = [key for key in dict.fromkeys(keys) if key not in self._kept]
        # All folds share these, so a life is varied without borrowing from another.
        made = examples(self.spec, [self.variations.draw(life, [life], rng) for life, _ in new])
        for key, example in zip(new, made, strict=True):
            self._kept[key] = example._replace(features=example.features.copy())  # frees the padded block
        return [self._kept[key] for key in keys]
