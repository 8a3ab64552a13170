"""`wearwatch tune`: choose a temperature monitor's learner settings from a recording."""

import argparse
import json
from pathlib import Path

from wearwatch.errors import WearwatchError, quote
from wearwatch.tools.display import note
from wearwatch.tools.table_options import add_table_arguments

_TUNED = ("hidden", "forgetting", "embedding")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", metavar="INPUT", nargs="+", type=Path, help="tables, such as a `history` export")
    parser.add_argument("--config", metavar="FILE", type=Path, required=True)
    parser.add_argument("--monitor", metavar="NAME", help="the temperature monitor, if there are several")
    add_table_arguments(parser)


def main(args: argparse.Namespace) -> int:
    from wearwatch.config import load_config
    from wearwatch.monitors.temperature import tuning
    from wearwatch.monitors.temperature.config import TemperatureConfig
    from wearwatch.tools.message_log import is_recording
    from wearwatch.tools.recordings import files_frames

    config = load_config(args.config)
    named = [config.named(args.monitor)] if args.monitor else config.monitor
    chosen = [monitor for monitor in named if isinstance(monitor, TemperatureConfig)]
    if not chosen:
        what = f"monitor {quote(args.monitor)} is not" if args.monitor else "no monitor is"
        raise WearwatchError(f'{args.config}: {what} of kind "temperature", the only kind that `tune` is for')
    if len(chosen) > 1:
        raise WearwatchError(f"add --monitor with one of {', '.join(monitor.name for monitor in chosen)}")
    if logs := [path for path in args.inputs if is_recording(path)]:
        raise WearwatchError(f"{logs[0]}: `tune` reads tables; `wearwatch history` exports the agent's readings as one")
    (settings,) = chosen

    series = tuning.sample_series(settings, files_frames(args.inputs, settings, settings.build(), args))
    lags, dimension = tuning.embedding(series)
    note(f"{sum(map(len, series)):,} periods in {len(series)} series; correlation dimension {dimension:.1f}")
    note("RMSE ÷ RMSE of repeating the last value. The first two thirds choose, and the last third checks.")
    note("hidden  forgetting  embedding  choosing  checking")
    trials = []
    for trial in tuning.search(settings, series, lags):
        trials.append(trial)
        learner = trial.learner
        note(f"{learner.hidden:6}{learner.forgetting:12}{learner.embedding:11}{trial.score:10.3f}{trial.check:10.3f}")

    present, best = trials[0], [trial for trial in trials if trial.best][-1]
    if best.check < present.check:
        print(f"# Put this after the [[monitor]] table of {settings.name}, in place of any [monitor.learner] there.")
        print(f"# It scored {best.check:.3f} on the last third, and the present settings {present.check:.3f}.")
    else:
        best = present
        print(f"# Nothing did clearly better than the present settings of {settings.name}, which are these.")
    print("[monitor.learner]")
    for key, value in best.learner.model_dump(mode="json").items():
        if key in _TUNED or key in best.learner.model_fields_set:
            print(f"{key} = {json.dumps(value)}")
    return 0
