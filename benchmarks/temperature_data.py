"""The series that the temperature benchmarks run on, from the folder of public data, and how they are scored."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from wearwatch.monitors.temperature.config import TemperatureConfig
from wearwatch.monitors.temperature.tuning import skill
from wearwatch.offline import run_frames

HORIZONS = (5, 10, 15, 20)
WARM_UP = 300  # samples that are not scored


def config(**settings):
    defaults = {"name": "bench", "kind": "temperature", "topic": "{asset}", "channels": ["value"]}
    return TemperatureConfig.model_validate(defaults | settings)


def reported(folder: Path):
    """The eight series that are scored."""
    return {path.stem: pd.read_csv(path)["value"].to_numpy() for path in sorted(folder.glob("series/*.csv"))}


def wheel(folder: Path):
    return pd.read_csv(folder / "lasp_wheel_temperature_2004_2013.csv.gz", header=None)[1].to_numpy()


def iss(folder: Path, name: str):
    """Times in seconds and values, as they were reported: on change."""
    hours, values = pd.read_csv(folder / "iss_cmg" / f"{name}.csv").to_numpy().T
    return hours * 3600, values


def held(times, values, at):
    return values[np.maximum(np.searchsorted(times, at, side="right") - 1, 0)]


def femto(folder: Path, bearing: str):
    """A PRONOSTIA bearing's temperature, once a second."""
    return np.load(folder.parent / "bearings" / "pronostia" / f"Bearing{bearing}.npz")["temp_c"].astype(float).round(3)


def paderborn(folder: Path, name: str):
    """`name` is a bearing and a probe, such as "B02 temp1"."""
    bearing, probe = name.split()
    return pd.read_csv(folder.parent / "bearings" / "paderborn" / f"{bearing}.csv")[f"{probe}_c"].to_numpy()


def tuning(folder: Path):
    """What the defaults were tuned on: other columns and rows of the same files, other bearings, synthetic series."""
    short = {}
    for gyroscope in (1, 2):
        times, values = iss(folder, f"cmg{gyroscope}_bearing_temp_hall_side")
        short[f"hall{gyroscope}"] = held(times, values, np.arange(times[0], times[-1], 60))
    rows = wheel(folder)
    uguisu, loads = pd.read_csv(folder / "birds_uguisu.csv"), pd.read_csv(folder / "ETTh1.csv.gz")
    water = pd.read_csv(folder / "skab_anomaly_free.csv.gz", sep=";")["Thermocouple"]
    short |= {f"wheel{start}k": rows[start * 1000 :] for start in (20, 60, 200, 300, 450, 500)}
    short |= {
        "battery": uguisu["Tbatt (℃)"][1:],
        "panel1": uguisu["Tpy (°C)"],
        "panel2": pd.read_csv(folder / "birds_nepalisat.csv")["Tmz (°C)"],
        "panel3": uguisu["Tmx (°C)"],
        "panel4": pd.read_csv(folder / "birds_nepalisat.csv")["Tpx (°C)"],
        "water": water,
        "motor": pd.read_csv(folder / "skab_hot_water.csv", sep=";")["Temperature"],
        "load1": loads["HUFL"],
        "load2": loads["LUFL"][6000:],
    }
    for bearing, every in (("1_1", 10), ("1_5", 10), ("1_7", 10), ("2_1", 5), ("3_1", 3), ("1_2", 10), ("1_6", 10)):
        short[f"femto{bearing}"] = femto(folder, bearing)[::every]
    for name in ("B02 temp1", "B02 room", "B03 temp1", "B04 temp2", "B05 temp1", "B09 temp1", "B11 temp2"):
        short[name] = paderborn(folder, name)

    long = {f"wheel{start}k": rows[start * 1000 :] for start in (160, 250, 380)}
    long |= {column: loads[column] for column in ("HULL", "MUFL", "LULL")}
    long |= {"all water": water, "femto1_1 fine": femto(folder, "1_1")[::2]}
    groups = ((short | _synthetic(), 4500), (long | _long_synthetic(12_000), 12_000))
    return {name: np.asarray(values[:length]) for group, length in groups for name, values in group.items()}


def unseen(folder: Path):
    """Other probes and years of the same machines, by which no setting was chosen."""
    series = {name: paderborn(folder, name) for name in ("B04 temp1", "B11 temp1", "B04 room", "B09 room")}
    for name, column in (("nepalisat", "Tpy (°C)"), ("uguisu", "Tpx (°C)")):
        series[f"{name} {column[:3]}"] = pd.read_csv(folder / f"birds_{name}.csv")[column].dropna().to_numpy()
    rows = wheel(folder)
    return series | {f"wheel{start}k": rows[start * 1000 :][:15_000] for start in (340, 410)}


def _long_synthetic(length):
    random = np.random.default_rng(1)
    switched = np.repeat(np.arange(400) % 2, random.normal(40, 4, 400).astype(int))[:length]
    heater = lfilter([0.2], [1, -0.6], switched) + random.normal(0, 0.13, length)
    spell = np.cumsum(random.random(length) < 0.02)
    loads, rates = 4 * random.standard_t(2.5, length)[spell], random.choice([0.05, 0.15, 0.4], length)[spell]
    plant = np.zeros(length)
    for at in range(1, length):
        plant[at] = plant[at - 1] + rates[at] * (loads[at] - plant[at - 1])
    plant = lfilter([0.4], [1, -0.6], plant) + lfilter([1], [1, -0.99], random.normal(0, 0.3, length))
    return {"heater": heater, "plant": plant + random.normal(0, 0.6, length)}


def _synthetic():
    random, time = np.random.default_rng(0), np.arange(1500)
    runaway = 40 + 1.5 * np.sin(time / 14.8) + 0.25 * np.maximum(time - 1380, 0) + random.normal(0, 0.05, 1500)
    load = random.uniform(0, 30, 4000)[np.cumsum(random.random(4000) < 0.008)]
    drift = np.cumsum(lfilter([0.01], [1, -0.99], random.normal(0, 0.15, 1500)))
    switched = np.repeat(np.arange(80) % 2, random.normal(70, 9, 80).astype(int))[:4000]
    return {
        "thermostat": 60 + lfilter([0.2], [1, -0.7], switched) + lfilter([1], [1, -0.5], random.normal(0, 0.12, 4000)),
        "runaway": np.round(runaway / 0.04) * 0.04,
        "duty": np.round(20 + lfilter([0.025], [1, -0.975], load) + random.normal(0, 0.05, 4000), 1),
        "walk": np.cumsum(random.normal(0, 0.1, 4000)),
        "warm-up": np.round(100 - 40 * np.exp(-time / 150) + drift + random.normal(0, 0.03, 1500), 2),
    }


def estimates(settings, columns):
    """Send an evenly spaced table through the engine, and return each row's forecasts for the field "value".

    The result is (rows, horizons, 3): value, low and high; NaN where the forecast was withheld.
    """
    rows = zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True)
    frames = (("a", dict(zip(columns, row, strict=True), ts=at * settings.period)) for at, row in enumerate(rows))
    found = np.full((len(columns["value"]), len(settings.horizons), 3), np.nan)
    payloads = (message.payload for message in run_frames(settings, frames) if message.kind == "estimate")
    for row, payload in zip(found, payloads, strict=True):
        if forecast := payload["channels"]["value"]["forecast"]:
            row[:] = [(ahead["value"], ahead["low"], ahead["high"]) for ahead in forecast]
    return found


def judged(values, forecasts, start=WARM_UP):
    """From `start` on: the last value, the forecasts and what came true. A withheld forecast repeats the last value."""
    times = np.arange(start, len(values) - HORIZONS[-1])
    last, made = values[times, None], forecasts[times]
    return last, np.where(np.isnan(made), last[..., None], made), values[times[:, None] + HORIZONS]


def score_and_coverage(values, forecasts, start=WARM_UP):
    last, made, truth = judged(values, forecasts, start)
    return skill(made[..., 0] - last, truth - last), np.mean((made[..., 1] <= truth) & (truth <= made[..., 2]))


def snarimax():
    """river's online forecaster. It is given each series less its first value."""
    from river import linear_model, optim, preprocessing, time_series

    regressor = preprocessing.StandardScaler() | linear_model.LinearRegression(optim.SGD(0.001))
    return time_series.SNARIMAX(p=8, d=1, q=0, regressor=regressor)
