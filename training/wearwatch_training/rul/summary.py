"""An evaluation's figures as plain text."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from wearwatch.tools.display import figure, printable
from wearwatch_training.rul.alarm_outcomes import alarm_outcome
from wearwatch_training.rul.comparison import difference
from wearwatch_training.rul.evaluation import Evaluation, Score, Track, score

_MOST_FILES = 12  # that get a row each


def summarise(evaluation: Evaluation, cap: float | None = None) -> str:
    cap = cap or evaluation.cap
    tracks = [track for track in evaluation.tracks if not track.censored]
    lines = [
        printable(f"{evaluation.model}: remaining life in {evaluation.unit}, capped at {cap:g}"),
        evaluation.protocol,
    ]
    lines += _table("Every frame", tracks, cap, last=False, nasa=False)
    cut_off = [track for track in tracks if not track.failed]
    lines += _table("Last frame of each unit", cut_off, cap, last=True, nasa=evaluation.unit == "cycles")
    alarms = alarm_outcome(tracks, "warning", evaluation.warning)
    if alarms.failures:
        raised = f"raised before {alarms.failures - alarms.missed} of {alarms.failures} failures"
        ahead = f"a median of {figure(alarms.median_warning)} {evaluation.unit} ahead"
        lines += ["", f"Warning at {evaluation.warning:g} {evaluation.unit} left: {raised}, {ahead}"]
    return "\n".join(lines)


def compare(new: Evaluation, old: Evaluation) -> str:
    """Say which model did better on the same units, and whether by more than chance."""
    found = difference(new.tracks, old.tracks, min(new.cap, old.cap))
    if found is None:
        return "Too few units have estimates from both models to say which is better."
    if found.low <= 0 <= found.high:
        verdict = "Neither model is clearly better"
    else:
        verdict = f"{(new if found.high < 0 else old).model} is better"
    return (
        f"{verdict}. On the same {found.units} units, the RMSE of {new.model} less that of {old.model} is "
        f"{figure(found.rmse)} {new.unit} (95% interval {figure(found.low)} to {figure(found.high)})."
    )


def _table(title: str, tracks: Sequence[Track], cap: float, last: bool, nasa: bool) -> Iterator[str]:
    groups = [(source, list(own)) for source, own in groupby(tracks, lambda track: track.source)]
    groups = [*groups, ("all", list(tracks))] if 1 < len(groups) <= _MOST_FILES else [("all", list(tracks))]
    header = [title, "units", "RMSE", "uncapped", "MAE", "NASA", "coverage", "width", "age alone", "withheld"]
    rows = [header, *(_row(name, own, score(own, cap, last)) for name, own in groups)]
    if not nasa:
        rows = [row[:5] + row[6:] for row in rows]
    if tracks:
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        yield ""
        for name, *cells in rows:
            yield "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])


def _row(name: str, tracks: Sequence[Track], found: Score | None) -> list[str]:
    if found is None:
        return [printable(name, 40), str(len(tracks)), *["–"] * 7, "all"]
    figures = found.rmse, found.uncapped_rmse, found.mae, found.nasa
    rest = f"{found.coverage:.1%}", figure(found.width), figure(found.baseline_rmse), f"{found.withheld:,}"
    return [printable(name, 40), str(len(tracks)), *map(figure, figures), *rest]
