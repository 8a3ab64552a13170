"""A life model's report: how good its estimates are, and what its alarms would have done."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wearwatch.tools.display import figure
from wearwatch.tools.page import Page
from wearwatch.tools.table_options import CYCLES
from wearwatch_training.rul.alarm_outcomes import alarm_outcome, thrown_away_by_schedule, warning_given
from wearwatch_training.rul.comparison import difference
from wearwatch_training.rul.evaluation import Evaluation, Track, score
from wearwatch_training.rul.report_plots import (
    Models,
    alarm_levels,
    plot_errors,
    plot_fronts,
    plot_lives,
    plot_sheet,
    plot_warnings,
)

_PLOTTED_UNITS = 12
_LISTED_UNITS = 1000  # keeps the page to a few megabytes
_LISTED_FILES = 8  # with more, a file is likely to be one unit


def write_report(
    path: Path, evaluation: Evaluation, against: Evaluation | None = None, notes: Sequence[str] = ()
) -> None:
    """Write one self-contained page. `against` is another model's evaluation of the same units, in the same order."""
    models = [evaluation, against] if against else [evaluation]
    cap = min(model.cap for model in models)
    frames = sum(len(track.time) for track in evaluation.tracks)
    page = Page(
        "Remaining life: " + " against ".join(model.model for model in models),
        f"{len(evaluation.tracks):,} units, {frames:,} frames. Times are in {evaluation.unit}.",
    )
    _headline(page, models, cap)
    if any(score(model.tracks, cap) for model in models):
        _accuracy(page, models, cap)
    else:
        page.text("No frame has both an estimate and a known time of failure, so accuracy cannot be measured.")
    _alarms(page, models)
    if fronts := [model for model in models if model.front]:
        page.heading("Weighing the RNN and the LSTM")
        page.text("NSGA-II chose the weights in training, from estimates for units that the networks had not seen.")
        plot_fronts(page, fronts)
    page.heading("Method and data")
    protocols = [f"{model.model}: {model.protocol}" for model in models]
    credits = dict.fromkeys(f"Training data: {model.credit}" for model in models if model.credit)
    for text in (*protocols, *(f"Note: {note}" for note in notes), *credits):
        page.text(text)
    _units(page, models, cap)
    page.save(path)


def _headline(page: Page, models: Models, cap: float) -> None:
    for model in models:
        facts = {}
        if found := score(model.tracks, cap):
            facts["RMSE, all frames"] = figure(found.rmse)
            facts["RMSE from age alone"] = figure(found.baseline_rmse)
            facts["Truth inside the 90% interval"] = f"{found.coverage:.1%}"
        outcome = alarm_outcome(model.tracks, "warning", model.warning)
        if outcome.failures:
            facts["Failures missed"] = f"{outcome.missed:,} of {outcome.failures:,}"
        if outcome.warnings:
            facts["Median warning"] = f"{figure(outcome.median_warning)} {model.unit}"
        if len(models) > 1:
            page.heading(model.model, 3)
        page.facts(facts)
        if found and found.rmse >= found.baseline_rmse:
            page.text("On these units the model does no better than age alone. Do not plan repairs by it.")
        if withheld := sum(int(np.isnan(track.value).sum()) for track in model.tracks):
            page.text(f"The model gave no estimate for {withheld:,} frames. They are in no figure of accuracy.")
    if len(models) > 1:
        page.text(_verdict(*models, cap=cap))


def _verdict(first: Evaluation, second: Evaluation, *, cap: float) -> str:
    gap = difference(first.tracks, second.tracks, cap)
    if gap is None:
        return "Too few units have estimates from both models, and a known time of failure, to tell which is better."
    verdict = "These units do not show either model to be more accurate."
    if gap.high < 0 or gap.low > 0:
        verdict = f"{(first if gap.high < 0 else second).model} is more accurate on these units."
    return (
        f"{verdict} Over the frames that both estimate, the first's RMSE less the second's is {figure(gap.rmse)} "
        f"(95% interval {figure(gap.low)} to {figure(gap.high)}, resampling whole units). "
        f"The first does better on {gap.better:,} of {gap.units:,} units."
    )


def _accuracy(page: Page, models: Models, cap: float) -> None:
    page.heading("Accuracy")
    page.text(
        f"Estimates and truth are cut off at {figure(cap)} {models[0].unit}, the longest life that "
        f"{'both models tell' if len(models) > 1 else 'the model tells'} apart. “Age alone” is the RMSE of a baseline "
        "that reads no sensor: the mean life left to the training units that reached the same age."
    )
    page.heading("Every frame", 3)
    _score_table(page, models, cap, last=False)
    if any(track.truth[-1] > 0 for track in models[0].tracks):
        page.heading("Each unit's last frame", 3)
        _score_table(page, models, cap, last=True)
    plot_errors(page, models, cap)


def _score_table(page: Page, models: Models, cap: float, last: bool) -> None:
    files = list(dict.fromkeys(track.source for track in models[0].tracks))
    has_nasa = last and models[0].unit == CYCLES
    rows = []
    for file in [*files, None] if 1 < len(files) <= _LISTED_FILES else [None]:
        for model in models:
            if found := score([track for track in model.tracks if file in (None, track.source)], cap, last):
                errors = found.rmse, found.baseline_rmse, found.uncapped_rmse, found.mae, *[found.nasa] * has_nasa
                rows.append([file or "All", model.model, found.estimates, *errors, 100 * found.coverage, found.width])
    names = "RMSE", "Age alone", "RMSE, uncapped", "MAE", *["NASA score"] * has_nasa
    page.table(["Data", "Model", "Estimates", *names, "Coverage, %", "Width"], rows)


def _alarms(page: Page, models: Models) -> None:
    page.heading("What the alarms would have done")
    page.text(
        "At the default levels. Warning given is the life truly left when the alarm was first raised. Life thrown "
        "away is that warning as a share of the recorded life, had each unit been replaced at once."
    )
    tracks = models[0].tracks
    cut_short = sum(bool(track.truth[-1] > 0) for track in tracks)
    columns: dict[str, dict[str, object]] = {}
    for place, model in enumerate(models):
        for severity, level in alarm_levels(model).items():
            outcome = alarm_outcome(model.tracks, severity, level)
            column: dict[str, object] = {"Level": level}
            if outcome.failures:
                column[f"Failures missed, of {outcome.failures:,}"] = outcome.missed
            if outcome.failures or cut_short:
                column["Alarms before a known failure"] = len(outcome.warnings)
                column["Of those, early: over twice the level left"] = outcome.early
                column["Warning given, shortest"] = min(outcome.warnings, default=None)
                column["Warning given, median"] = outcome.median_warning
                column["Warning given, longest"] = max(outcome.warnings, default=None)
                column["Life thrown away, %"] = outcome.thrown_away and 100 * outcome.thrown_away
            if cut_short:
                column["Overdue: no alarm yet, and under half the level left"] = outcome.overdue
            if outcome.censored:
                column[f"Alarms on the {outcome.censored:,} units not known to fail"] = outcome.censored_alarms
            columns[severity.capitalize() + (f", {place + 1}: {model.model}" if len(models) > 1 else "")] = column
    page.table(["", *columns], [[name, *(own[name] for own in columns.values())] for name in column])
    if cut_short:
        page.text(
            f"The records of {cut_short:,} units stop before failure. An alarm that would have come later is unseen, "
            "so the warning given leans long, and these units cannot show a missed failure."
        )
    if (scheduled := thrown_away_by_schedule(tracks)) is not None:
        page.text(f"Replacing every unit at the age of the earliest failure would throw away {scheduled:.0%} of life.")
    if any(warning_given(track, "warning") for model in models for track in model.tracks):
        plot_warnings(page, models)


def _units(page: Page, models: Models, cap: float) -> None:
    page.heading("Unit by unit")
    errors = [[_rmse(track, cap) for track in model.tracks] for model in models]
    ranked = sorted(range(len(errors[0])), key=lambda unit: (errors[0][unit] is None, -(errors[0][unit] or 0)))
    caption = "Estimates with their 90% intervals, from the largest RMSE to the smallest"
    if len(ranked) <= _PLOTTED_UNITS:
        plot_lives(page, models, ranked, f"{caption}.")
    else:
        places = np.linspace(0, len(ranked) - 1, _PLOTTED_UNITS).round().astype(int)
        plot_lives(page, models, [ranked[place] for place in places], f"{caption}, at even steps through the units.")

    listed = ranked[:_LISTED_UNITS]
    header = ["Unit", "Frames", "Truly left at the end"]
    for place in range(len(models)):
        suffix = f", model {place + 1}" if len(models) > 1 else ""
        header += [name + suffix for name in ("Last estimate", "RMSE", "Warning given")]
    rows = []
    for unit in listed:
        first = models[0].tracks[unit]
        row: list[object] = [first.name, len(first.time), first.truth[-1]]
        for model, own in zip(models, errors, strict=True):
            row += [model.tracks[unit].value[-1], own[unit], warning_given(model.tracks[unit], "warning")]
        rows.append(row)
    which = "Every unit" if listed == ranked else f"The first {len(listed):,} of {len(ranked):,} units"
    page.text(f"{which}, the largest RMSE first.")
    page.table(header, rows)
    if len(ranked) > _PLOTTED_UNITS:
        plot_sheet(page, models, listed, f"{which}, in the same order, each over its own span of time.")


def _rmse(track: Track, cap: float) -> float | None:
    found = score([track], cap)
    return found.rmse if found else None
