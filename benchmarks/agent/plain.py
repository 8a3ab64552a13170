"""The plain stack: what a user would write instead, a frame at a time and with nothing stored.

Its network is one two-layer LSTM of 64 units on a window. The weights are random, which costs the same as trained ones.
It checks no input, gives no interval and keeps no alarms.
"""

import json
import sys
from collections import defaultdict, deque

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from benchmarks.agent.floor import serve
from wearwatch.bundle import load_bundle, open_graph

WINDOW, UNITS = 30, 64
RNG = np.random.default_rng(0)
FIELDS = ["setting1", "setting2", "setting3", *(f"s{n}" for n in range(1, 22))]


def lstm(width):
    shapes = {"w0": (1, 4 * UNITS, width), "r0": (1, 4 * UNITS, UNITS), "head": (UNITS, 1)}
    shapes |= {"w1": shapes["r0"], "r1": shapes["r0"]}
    weights = [numpy_helper.from_array(RNG.normal(0, 0.1, shape).astype("f4"), name) for name, shape in shapes.items()]
    nodes = [
        helper.make_node("LSTM", ["x", "w0", "r0"], ["steps"], hidden_size=UNITS),
        helper.make_node("Squeeze", ["steps"], ["first"], axes=[1]),
        helper.make_node("LSTM", ["first", "w1", "r1"], ["", "last"], hidden_size=UNITS),
        helper.make_node("MatMul", ["last", "head"], ["y"]),
    ]
    ports = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, None)] for name in "xy"]
    graph = helper.make_graph(nodes, "plain", *ports, weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 11)], ir_version=8)
    session = open_graph(model.SerializeToString())
    return lambda window: session.run(None, {"x": np.array(window, np.float32)[:, None]})[0].item()


def windows(width, length=WINDOW):
    return defaultdict(lambda: deque(RNG.normal(size=(length, width)), maxlen=length))


def turbofan(extra=lambda asset, scaled: (), extra_width=0):
    width = 4 * 21 + 1 + extra_width
    centres, means, spreads = RNG.normal(size=(6, 3)), RNG.normal(size=(6, 21)), RNG.uniform(500, 900, (6, 21))
    model, past, trends = lstm(width), windows(width), defaultdict(lambda: np.zeros((3, 21)))
    rates = np.array([[0.4], [0.15], [0.05]])

    def estimate(asset, payload):
        frame = json.loads(payload)
        values = np.array([frame[name] for name in FIELDS])
        regime = ((centres - values[:3]) ** 2).sum(axis=1).argmin()
        scaled = (values[3:] - means[regime]) / spreads[regime]
        trends[asset] += rates * (scaled - trends[asset])
        past[asset].append(
            np.concatenate([scaled, trends[asset].ravel(), [frame["cycle"] / 300], extra(asset, scaled)])
        )
        return {"cycle": frame["cycle"], "rul": round(model(past[asset]), 1)}

    return estimate


def turbofan_ceemd():
    from benchmarks.ceemd import plain_features
    from wearwatch.monitors.rul.spec import RulSpec

    features = load_bundle("turbofan-ceemd").spec(RulSpec).inputs.features
    settings, channels = features.decomposition, features.decomposed_channels
    recent, mixing = windows(channels, settings.window), RNG.normal(size=(21, channels))

    def decomposed(asset, scaled):
        recent[asset].append(scaled @ mixing)
        return plain_features(np.array(recent[asset]).T, settings)

    return turbofan(decomposed, settings.feature_count(channels))


def bearing():
    from benchmarks.bearing_statistics import scipy_statistics

    model, past = lstm(10), windows(10)

    def estimate(asset, payload):
        past[asset].append(scipy_statistics(np.frombuffer(payload, "<f4").reshape(2, -1))[:, :5].ravel())
        return {"anomaly": round(model(past[asset]), 3)}

    return estimate


def temperature():
    from river import linear_model, optim, time_series

    def learner():
        model = time_series.SNARIMAX(8, 1, 0, regressor=linear_model.LinearRegression(optim.SGD(0.001)))
        for change in RNG.normal(0, 0.1, 10).tolist():  # fills its lags, as the agent's assets are past learning too
            model.learn_one(change)
        return model

    learners, firsts = defaultdict(learner), {}

    def estimate(asset, payload):
        value = json.loads(payload)["bearing"]
        first = firsts.setdefault(asset, value)
        learners[asset].learn_one(value - first)
        ahead = learners[asset].forecast(20)
        return {"value": value, "forecast": [round(first + change, 3) for change in ahead[4::5]]}

    return estimate


if __name__ == "__main__":
    stacks = {"turbofan": turbofan, "turbofan-ceemd": turbofan_ceemd, "bearing": bearing, "temperature": temperature}
    compute = stacks[sys.argv[4]]()
    serve(*sys.argv[1:4], lambda asset, payload: json.dumps({"asset": asset, **compute(asset, payload)}))
