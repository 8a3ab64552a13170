"""Files and folders as a fleet: waveform recordings, `history` exports and tables of ready-made features."""

import argparse
import fnmatch
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from wearwatch.errors import FrameError, WearwatchError, quote
from wearwatch.monitors.bearing.reader import CONTEXT, FeatureReader, Reader, WaveformReader, feature_columns
from wearwatch.monitors.bearing.spec import MAX_FEATURES, BearingSpec
from wearwatch.tables import Table
from wearwatch.tables.clock import find_clock, unknown_unit
from wearwatch.tables.names import key, listed, match_column, words
from wearwatch.tables.roles import find_unit, match_fields, open_table, split_units
from wearwatch.tools.display import note
from wearwatch.tools.table_options import SECONDS_IN, TableOptions
from wearwatch.tools.waveform_files import AXES, PRONOSTIA_SAMPLE_RATE, is_waveform_recording, read_waveforms
from wearwatch_training.bearing.fleet import Ending, Fleet, Recording
from wearwatch_training.progress import progress
from wearwatch_training.rul.answers import named_as_answer
from wearwatch_training.rul.outcomes import find_outcome, read_outcomes, split_at_repairs

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".parquet", ".xlsx")
_VIBRATION = re.compile(r"rms|peak|kurt|crest|fft|band|env|vel|acc|vib|std|p2p|energy")
_NOT_VIBRATION = {"load", "rpm", "speed", "temp", "temperature", "current", "torque"}


def read_fleet(paths: Sequence[Path], args: argparse.Namespace, like: Sequence[BearingSpec] = ()) -> Fleet:
    """Read every life. Tables are read for the features of the models in `like`, if any are given."""
    sources = [source for path in paths for source in _sources(path)]
    fleets: list[Fleet] = []
    with progress("reading", len(sources)) as advance:
        for source in sources:
            first = fleets[0].reader if fleets else None
            if is_waveform_recording(source):
                fleets.append(_read_recording(source, args))
            else:
                fleets.append(_read_table(open_table(source, TableOptions.from_args(args)), args, like, first))
            if first and _layout(fleets[-1].reader) != _layout(first):
                raise WearwatchError(
                    f"{source} holds {_layout(fleets[-1].reader)}, but {sources[0]} holds {_layout(first)}; "
                    "give recordings of one kind at a time"
                )
            advance()
    counts = Counter(life.name for fleet in fleets for life in fleet.lives)
    lives = [
        replace(life, name=f"{source}:{life.name}") if counts[life.name] > 1 else life
        for source, fleet in zip(sources, fleets, strict=True)
        for life in fleet.lives
    ]
    fleet = Fleet(fleets[0].reader, tuple(_with_stated_endings(lives, args)))
    if any(spec.waveforms != fleet.waveforms for spec in like):
        wanted = "ready-made features" if fleet.waveforms else "waveforms, or a `history` export of them"
        raise WearwatchError(f"{sources[0]} holds {_layout(fleet.reader)}, but the model reads {wanted}")
    return fleet


def _sources(path: Path) -> list[Path]:
    """A folder stands for the recordings in it, or else for its tables."""
    if not path.exists():
        raise WearwatchError(f"{path}: no such file or folder")
    if not path.is_dir() or is_waveform_recording(path):
        return [path]
    inside = sorted(entry for entry in path.iterdir() if not entry.name.startswith("."))
    found = [entry for entry in inside if is_waveform_recording(entry)]
    found = found or [entry for entry in inside if entry.suffix.lower() in _TABLE_SUFFIXES]
    if not found:
        raise WearwatchError(f"{path}: holds no .npz recordings, PRONOSTIA bearing folders or tables")
    return found


def _layout(reader: Reader) -> str:
    if isinstance(reader, WaveformReader):
        return f"{len(reader.axes)}-axis waveforms at {reader.sample_rate:g} Hz"
    return "ready-made features"


def _read_recording(path: Path, args: argparse.Namespace) -> Fleet:
    frames = read_waveforms(path)
    if (first := next(frames, None)) is None:
        raise WearwatchError(f"{path}: holds no frames")
    sample_rate = args.sample_rate or first.get("sample_rate", PRONOSTIA_SAMPLE_RATE)
    if not 1 <= sample_rate <= 1e7:
        raise WearwatchError(f"{path}: {sample_rate:g} is not a sample rate; give it in Hz with --sample-rate")
    reader = WaveformReader([axis for axis in AXES if axis in first], sample_rate, speed="speed", load="load")
    rows = {}
    for frame in chain([first], frames):
        try:
            rows[frame["ts"]] = reader.read(frame)
        except FrameError as error:
            note(f"{path}: skipped the frame at {frame['ts']:g} s: {error}")
    if not rows:
        raise WearwatchError(f"{path}: none of its frames can be used")
    cut_short = key(path.resolve().parent.name) == "testset"  # the challenge's Test_set stops before failure
    name = path.resolve().name if path.is_dir() else path.stem
    life = Recording(name, np.array(list(rows)), np.array(list(rows.values())), "unknown" if cut_short else "failed")
    return Fleet(reader, (life,))


def _read_table(table: Table, args: argparse.Namespace, like: Sequence[BearingSpec], first: Reader | None) -> Fleet:
    unit, outcome = find_unit(table), find_outcome(table, args)
    taken = [*unit, *filter(None, [outcome])]
    clock = find_clock(table, taken, dates_first=True)
    if clock is None:
        raise WearwatchError(f"{table.path}: no column of times among {listed(table.columns)}; name it with --time COL")
    if clock.unit not in SECONDS_IN:
        raise unknown_unit(table, clock)
    taken += clock.columns

    reader = _history_reader(table) or first or _feature_reader(table, args, like, taken)
    columns = match_fields(table, reader.columns, taken)
    if absent := [name for name in reader.columns if name not in (*columns, reader.speed, reader.load)]:
        raise WearwatchError(f"{table.path}: no column for {listed(absent)}; name each with --column FIELD=COL")
    values = np.full((len(table.cells), len(reader.columns)), np.nan, np.float32)
    for index, name in enumerate(reader.columns):
        if name in columns:
            values[:, index] = table.numbers(columns[name]).clip(-1e30, 1e30)

    units = split_units(table, unit, clock)
    if outcome:
        units = split_at_repairs(table, outcome, units)
    failed = [left == 0 for left in read_outcomes(table, outcome, units)] if outcome else [False] * len(units)
    ts = clock.values * SECONDS_IN[clock.unit]
    ts -= min(np.nanmin(ts), 0)
    lives = (
        Recording(name, ts[rows], values[rows], "failed" if ended else "unknown")
        for (name, rows), ended in zip(units.items(), failed, strict=True)
    )
    return Fleet(reader, tuple(lives))


def _history_reader(table: Table) -> WaveformReader | None:
    """The reader that wrote a table, if it is an export of a waveform monitor's history."""
    channels = [column.removesuffix("_clearance_factor") for column in table.columns]
    channels = [name for name in channels if {*feature_columns([name]), *CONTEXT} <= set(table.columns)]
    if not channels:
        return None
    rates = np.unique(table.numbers("sample_rate"))
    if len(rates) != 1 or not 1 <= rates[0] <= 1e7 or len(channels) > len(AXES):
        raise WearwatchError(f"{table.path}: its rows must all have one sample_rate, and at most {len(AXES)} axes")
    return WaveformReader(channels, float(rates[0]), speed="speed", load="load")


def _feature_reader(
    table: Table, args: argparse.Namespace, like: Sequence[BearingSpec], taken: Sequence[str]
) -> FeatureReader:
    numeric = [column for column in table.columns if column not in taken and table.kind(column) == "number"]
    if like:
        if like[0].waveforms:
            raise WearwatchError(
                f"{table.path} holds ready-made features, but the model reads waveforms. "
                f"Train a model on the table: wearwatch train bearing {table.path} --out RUN"
            )
        speed, load = like[0].speed, like[0].load
        features = list(dict.fromkeys(name for spec in like for name in (*spec.level, *spec.tracked)))
    else:
        speed, load = _named(numeric, "speed", "rpm"), _named(numeric, "load")
        features = []
    speed, load = (table.find(given) if given else usual for given, usual in ((args.speed, speed), (args.load, load)))
    if not like:
        features = _choose_features(table, [column for column in numeric if column not in (speed, load)], args)
        note(f"{table.path}: features {listed(features, 5)}; speed: {speed or 'none'}; load: {load or 'none'}")
    return FeatureReader(features, speed, load)


def _named(columns: Sequence[str], *names: str) -> str | None:
    """The column with one of these names, or else the only one with such a word in its name."""
    exact = (column for name in names if (column := match_column(columns, name)))
    partial = [column for column in columns if set(names) & set(words(column))]
    return next(exact, partial[0] if len(partial) == 1 else None)


def _choose_features(table: Table, columns: Sequence[str], args: argparse.Namespace) -> list[str]:
    ignored = set(_matching(table, args.ignore))
    if args.features:
        chosen = _matching(table, args.features)
    else:
        chosen = [column for column in columns if not _NOT_VIBRATION & set(words(column))]
        chosen = [column for column in chosen if _VIBRATION.search(key(column))] or chosen
    chosen = [column for column in chosen if column not in ignored and not named_as_answer(column)]
    # A rise is measured as a ratio, which a signed value such as a mean or a skewness does not have.
    signed = [name for name in chosen if not (values := table.numbers(name))[values > 0].size > 20 * (values < 0).sum()]
    if signed:
        note(f"{table.path}: left out {listed(signed)}: a feature must be positive, as a level or a ratio is")
    chosen = [column for column in chosen if column not in signed]
    if not 0 < len(chosen) <= MAX_FEATURES:
        raise WearwatchError(
            f"{table.path}: found {len(chosen)} columns of vibration features, where 1 to {MAX_FEATURES} are needed; "
            "name them with --features COL,COL"
        )
    return chosen


def _matching(table: Table, patterns: str | None) -> list[str]:
    """The columns in a list such as "rms,fft_*"."""
    found = (
        fnmatch.filter(table.columns, pattern) or [table.find(pattern)]
        for pattern in map(str.strip, patterns.split(",") if patterns else ())
    )
    return list(dict.fromkeys(chain.from_iterable(found)))


def _with_stated_endings(lives: Sequence[Recording], args: argparse.Namespace) -> Iterator[Recording]:
    names = [life.name for life in lives]
    if len(set(names)) < len(names):
        raise WearwatchError(f"{quote(Counter(names).most_common(1)[0][0], 200)} is given twice; give each life once")
    failed = set(names if args.failed == "all" else map(str.strip, args.failed.split(",")) if args.failed else ())
    if strangers := sorted(failed - set(names)):
        raise WearwatchError(f"--failed: no life is named {listed(strangers)}; the lives are {listed(names)}")
    for life in lives:
        ending: Ending = "healthy" if args.healthy else "failed" if life.name in failed else "unknown"
        yield replace(life, ending=ending) if args.healthy or args.failed else life
