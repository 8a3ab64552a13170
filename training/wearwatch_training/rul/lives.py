"""Users' tables as one fleet of lives, for training and evaluation."""

import argparse
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from wearwatch.errors import WearwatchError, quote
from wearwatch.tables.names import listed, words
from wearwatch.tables.roles import open_table
from wearwatch.tools import table_options
from wearwatch.tools.display import note
from wearwatch.tools.file_names import file_stem
from wearwatch_training.rul.answers import gives_away, named_as_answer
from wearwatch_training.rul.fleet import Columns, Fleet, Life, require_failures
from wearwatch_training.rul.history_table import HistoryTable
from wearwatch_training.rul.outcomes import is_truth_file

__all__ = ["Columns", "Fleet", "Life", "add_table_arguments", "read_fleet", "require_failures"]

_TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".dat", ".gz", ".parquet", ".pq", ".xlsx"}


def add_table_arguments(parser: argparse.ArgumentParser) -> None:
    table_options.add_table_arguments(parser)
    group = parser.add_argument_group("lives")
    group.add_argument("--settings", metavar="COL,COL", help="the columns that set the operating regime")
    group.add_argument("--ignore", metavar="COL,COL", help="columns that are not to be inputs")
    ending = group.add_mutually_exclusive_group()
    ending.add_argument("--outcome", metavar="COL", help='the column that says how a life ended: "failed" or 1, ...')
    ending.add_argument("--failed", metavar="UNIT,UNIT", help='the units that failed at their last row, or "all"')
    ending.add_argument("--truth", metavar="FILE", type=Path, help="each unit's remaining life after its last row")


def read_fleet(
    paths: Sequence[Path], args: argparse.Namespace, like: Columns | None = None, testing: bool = False
) -> Fleet:
    """Read files, and the tables in folders.

    With `like`, the values are a model's fields in its order and the time is in its unit. Otherwise they are the first
    table's columns, less any that give the answer away. Of a folder with both train_* and test_* files, `testing` takes
    the test files and otherwise the training files.
    """
    files = _files(paths, testing)
    truths = [path for path in files if is_truth_file(path) or (args.truth and path.resolve() == args.truth.resolve())]
    tables = [path for path in files if path not in truths]
    if not tables:
        raise WearwatchError(f"no table of readings among {listed(paths)}; give the histories too, such as test_FD001")
    if args.truth and len(tables) > 1:
        raise WearwatchError("--truth goes with one table; for several, name the files test_X and RUL_X")

    options = table_options.TableOptions.from_args(args)
    columns, lives, notes = like, list[Life](), list[str]()
    for path in tables:
        table = HistoryTable(open_table(path, options), args, columns)
        columns = columns or table.own_columns()
        if not columns.sensors:
            raise WearwatchError(f"{path}: no column of numbers is left to be a sensor")
        lives += table.lives(columns.fields, truths)
        notes += table.notes
    assert columns is not None
    if args.failed not in (None, "all"):
        _check_named(args.failed, lives)
    lives = _name_apart([_from_its_start(life) for life in _join_pieces(lives)])
    if like is None:
        columns, lives = _without_answers(columns, lives, notes)
    notes = list(dict.fromkeys(notes))
    for text in notes:
        note(text)
    return Fleet(columns.settings, columns.sensors, columns.counter, columns.time_unit, lives, notes)


def _files(paths: Sequence[Path], testing: bool) -> list[Path]:
    files = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
            continue
        inside = [
            file
            for file in sorted(path.iterdir())
            if file.suffix.lower() in _TABLE_SUFFIXES and not file.name.lower().startswith((".", "~", "readme"))
        ]
        train, test = ([file for file in inside if word in words(file_stem(file))] for word in ("train", "test"))
        files += (test if testing else train) if train and test else inside
    return list({file.resolve(): file for file in files}.values())


def _check_named(failed: str, lives: Sequence[Life]) -> None:
    counts = Counter(life.name for life in lives)
    if unknown := [name for name in failed.split(",") if name.strip() not in counts]:
        raise WearwatchError(f"--failed: there is no unit {listed(unknown)}; the units are {listed(counts)}")


def _join_pieces(lives: Sequence[Life]) -> list[Life]:
    """Join a unit that goes on in another file, as in monthly exports. Where its time starts again, it is another."""
    joined: defaultdict[str, list[Life]] = defaultdict(list)
    pieces: defaultdict[str, list[Life]] = defaultdict(list)
    for life in lives:
        pieces[life.name].append(life)
    place = {life: index for index, life in enumerate(lives)}
    for name, own in pieces.items():
        for piece in sorted(own, key=lambda life: life.time[0]):
            earlier = next((life for life in joined[name] if _goes_on(life, piece)), None)
            if earlier is None:
                joined[name].append(piece)
                continue
            time, rows = np.unique(np.concatenate([earlier.time, piece.time]), return_index=True)
            last = piece if piece.time[-1] >= earlier.time[-1] else earlier
            values = np.concatenate([earlier.values, piece.values])[rows]
            whole = replace(earlier, time=time, values=values, remaining=last.remaining)
            joined[name][joined[name].index(earlier)], place[whole] = whole, place[earlier]
    return sorted((life for own in joined.values() for life in own), key=place.__getitem__)


def _goes_on(earlier: Life, later: Life) -> bool:
    _, here, there = np.intersect1d(earlier.time, later.time, assume_unique=True, return_indices=True)
    if len(here):
        return np.array_equal(earlier.values[here], later.values[there], equal_nan=True)
    steps = np.concatenate([np.diff(earlier.time), np.diff(later.time)])
    return bool(0 < later.time[0] - earlier.time[-1] <= 10 * steps.max(initial=0))


def _from_its_start(life: Life) -> Life:
    return life if life.start_ts is None else replace(life, time=life.time - life.time[0])


def _name_apart(lives: list[Life]) -> list[Life]:
    """Unit numbers start again in each file, so where any name is shared, each takes its file's too."""
    for prefix in (file_stem, str):
        if len({life.name for life in lives}) == len(lives):
            break
        renamed = [replace(life, name=f"{prefix(life.source)}:{life.name}") for life in lives]
        if len({life.name for life in renamed}) == len(lives):
            return renamed
    return lives


def _without_answers(columns: Columns, lives: list[Life], notes: list[str]) -> tuple[Columns, list[Life]]:
    kept = []
    for index, field in enumerate(columns.fields):
        reason = "it is named as the remaining life" if named_as_answer(field) else gives_away(lives, index)
        if reason:
            notes.append(f"left out {quote(field)}: {reason}")
        else:
            kept.append(index)
    names = {columns.fields[index] for index in kept}
    settings, sensors = (tuple(name for name in own if name in names) for own in (columns.settings, columns.sensors))
    if not sensors:
        raise WearwatchError(f"no sensor is left to learn from: {'; '.join(notes)}")
    lives = [replace(life, values=life.values[:, kept]) for life in lives]
    return replace(columns, settings=settings, sensors=sensors), lives
