"""Choose the RNN's and the LSTM's weights with NSGA-II, on estimates for units that neither was trained on."""

import numpy as np
import torch
from numpy.typing import NDArray
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.config import Config
from pymoo.optimize import minimize
from pymoo.problems.functional import FunctionalProblem

from wearwatch.monitors.rul.intervals import estimate
from wearwatch_training.rul.networks import blend
from wearwatch_training.rul.record import Weighing

_POPULATION, _GENERATIONS = 24, 20  # two variables need no more


def weigh(rnn: NDArray[np.float32], lstm: NDArray[np.float32], weighing: Weighing) -> NDArray[np.float32]:
    """Combine two outputs of `(rows, outputs)` as the exported graph does."""
    return blend(torch.from_numpy(rnn), torch.from_numpy(lstm), torch.tensor(weighing[:2])).numpy()


def pareto_front(
    rnn: NDArray[np.float32], lstm: NDArray[np.float32], target: NDArray[np.float32], cap: float, seed: int
) -> list[Weighing]:
    """The weighings that no other beats on both RMSE and MAE, by rising RMSE. Inputs are shares of `cap`."""
    rnn, lstm = rnn[:, :1].copy(), lstm[:, :1].copy()

    def errors(shares: NDArray[np.float64]) -> NDArray[np.float64]:
        return cap * (estimate(weigh(rnn, lstm, Weighing(*shares.tolist(), 0, 0))) - target)  # type: ignore[call-arg]

    objectives = [lambda x: np.sqrt(np.square(errors(x)).mean()), lambda x: np.abs(errors(x)).mean()]
    Config.warnings["not_compiled"] = False  # it would be printed on stdout
    problem = FunctionalProblem(2, objectives, xl=0.0, xu=1.0)
    result = minimize(problem, NSGA2(pop_size=_POPULATION), ("n_gen", _GENERATIONS), seed=seed)
    front = [Weighing(*row) for row in np.c_[result.X, result.F].tolist()]
    return sorted(front, key=lambda weighing: weighing.rmse)
