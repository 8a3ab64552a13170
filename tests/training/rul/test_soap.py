import torch

from wearwatch_training.rul.soap import Soap


def test_it_fits_inputs_that_are_much_alike_far_better_than_adam():
    generator = torch.Generator().manual_seed(0)
    x = torch.randn(200, 1, generator=generator) + 0.03 * torch.randn(200, 12, generator=generator)
    y = (x[:, :6] - x[:, 6:]) * 3

    def error(optimiser):
        weight, unused = torch.nn.Parameter(torch.zeros(1, 12, 6)), torch.nn.Parameter(torch.ones(3))
        step = optimiser([weight, unused])
        for update in range(200):
            loss = (x @ weight - y).square().mean() + 0 * unused.sum()
            loss.backward()
            step(0.05 * (1 - update / 200))
        assert unused.tolist() == [1, 1, 1]
        return loss.item()

    def adam(weights):
        optimiser = torch.optim.Adam(weights)

        def step(rate):
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
            optimiser.zero_grad()

        return step

    assert error(lambda weights: Soap(weights, weight_decay=0).step) < error(adam) / 10
