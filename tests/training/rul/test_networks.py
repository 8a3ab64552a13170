import numpy as np
import pytest
import torch

from wearwatch_export.graph import export_graph
from wearwatch_training.rul.fitting import loss
from wearwatch_training.rul.networks import Elman, Ensemble, blend, power_sigmoid
from wearwatch_training.rul.record import Shape
from wearwatch_training.rul.weighing import pareto_front

ACTIVATIONS = ["bipolar", "power"]


def bipolar(x):
    return (1 - np.exp(-2.5 * x)) / (1 + np.exp(-2.5 * x))


def ensemble(activation):
    torch.manual_seed(0)
    return Ensemble(Shape(inputs=6, projection=5, rnn=4, lstm=3, head=7, activation=activation), members=3)


def test_the_power_sigmoid_is_the_papers_until_it_is_held():
    found = power_sigmoid(torch.tensor([-9, -1.2, 0.5, 0.99999, 1]))
    np.testing.assert_allclose(found, [-(1.5**3), -(1.2**3), bipolar(0.5) / bipolar(1), 1, 1], atol=1e-4)


@torch.no_grad()
def test_each_elman_member_follows_the_textbook_recurrence():
    torch.manual_seed(0)
    layer, x = Elman(2, Shape(inputs=1, projection=3, rnn=4)), torch.randn(2, 5, 1, 3)
    outputs, _ = layer(x, torch.zeros(2, 1, 4))
    hidden = np.zeros((1, 4))
    for step in range(5):
        hidden = bipolar((x[1, step] @ layer.drive.weight[1]).numpy() + hidden @ layer.feedback[1].numpy())
        np.testing.assert_allclose(outputs[1, step], hidden, atol=1e-5)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@torch.no_grad()
def test_a_members_vote_alone_gives_that_members_estimate_and_state_carries_over(activation):
    model = ensemble(activation)
    features, votes = torch.randn(9, 2, 6), torch.tensor([0.0, 1, 0])
    first, state = model(features[:4], torch.zeros(2, model.state_size), votes)
    rnn, lstm = (network(features)[0][0] for network in model.member(1))
    torch.testing.assert_close(torch.cat([first, model(features[4:], state, votes)[0]]), (rnn + lstm) / 2)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_both_activations_export(activation):
    model = ensemble(activation)
    state = ("assets", model.state_size)
    inputs = {"features": ("steps", "assets", 6), "state": state, "votes": (3,)}
    assert export_graph(model, inputs, {"life": ("steps", "assets", 3), "next_state": state})  # or it refuses


def test_an_estimate_above_a_lower_bound_costs_nothing():
    def cost(value, target, known):
        return loss(torch.tensor([[value, 0, 0]]), torch.tensor([target]), torch.tensor([known]), torch.ones(1)).item()

    assert cost(0.9, 0.3, known=False) == cost(1.4, 1.0, known=True) == 0
    assert cost(0.7, 0.5, known=True) > cost(0.3, 0.5, known=True) > 0.04  # too much life is the worse error
    assert cost(0.1, 0.3, known=False) == pytest.approx(0.04)


def test_nsga2_finds_weights_that_differ_for_short_and_long_life():
    rng = np.random.default_rng(0)
    rnn, lstm = (rng.uniform(0.1, 0.9, (500, 1)) + rng.normal(0, 0.05, (2, 500, 1))).astype(np.float32)
    target = blend(torch.from_numpy(rnn), torch.from_numpy(lstm), torch.tensor([0.8, 0.1])).numpy()[:, 0]
    front = pareto_front(rnn, lstm, target + rng.laplace(0, 0.003, 500), cap=100, seed=0)
    assert front[0][:2] == pytest.approx((0.8, 0.1), abs=0.03)
    assert [point.mae for point in front] == sorted((point.mae for point in front), reverse=True)
