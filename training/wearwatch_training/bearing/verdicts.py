"""An evaluation, as text for the terminal and as a report."""

from collections.abc import Mapping, Sequence

import numpy as np

from wearwatch.times import span
from wearwatch.tools.display import printable
from wearwatch.tools.page import Page
from wearwatch_training.bearing.evaluation import Verdict, summarise
from wearwatch_training.bearing.plots import LifeCurve, ScoreCurve, plot_lives, plot_scores

Rows = list[list[str]]
_LEADS = "Alarms are given by how long before the life's end they were raised."


def summary_rows(models: Mapping[str, Sequence[Verdict]], windows: Mapping[str, float] | None) -> Rows:
    figures = [summarise(verdicts, windows) for verdicts in models.values()]
    return [["", *models], *([name, *(own[name] for own in figures)] for name in figures[0])]


def life_rows(verdicts: Sequence[Verdict]) -> Rows:
    rows = [["Life", "Ending", "Length", "Onset", "Critical onset", "Final stage", "Life score", "Coverage"]]
    for verdict in verdicts:
        leads = (verdict.onset_s, verdict.severe_s), verdict.finals_s[:1] + verdict.finals_s[1:][-1:]
        onsets, finals = (["–" if at is None else span(verdict.end_s - at) for at in times] for times in leads)
        estimated = np.isfinite(verdict.rul).any()
        marks = [
            f"{mark:.2f}" if estimated and mark is not None else "–" for mark in (verdict.life_score, verdict.coverage)
        ]
        life = verdict.life
        rows.append([life.name, life.ending, span(verdict.end_s), *onsets, ", last ".join(finals) or "–", *marks])
    return rows


def as_text(rows: Rows) -> str:
    cells = [[printable(cell, 60) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def describe(models: Mapping[str, Sequence[Verdict]], windows: Mapping[str, float] | None) -> str:
    parts = []
    for label, verdicts in models.items():
        parts += [f"{label}. {_LEADS}", "\n".join([as_text(life_rows(verdicts)), *_withheld(verdicts)])]
    return "\n\n".join([*parts, as_text(summary_rows(models, windows))])


def evaluation_report(
    models: Mapping[str, Sequence[Verdict]], windows: Mapping[str, float] | None, warnings: Sequence[str] = ()
) -> Page:
    page = Page("Bearing evaluation", " against ".join(models))
    for warning in warnings:
        page.text(warning)
    header, *rows = summary_rows(models, windows)
    page.table(header, rows)
    page.text(
        "The life score is the mean of |ln((estimate + 60 s) / (truth + 60 s))| after onset, averaged over the lives "
        "that failed. Lower is better: 0.69 is a factor of two, and a frame with no estimate counts as 3."
    )
    for label, verdicts in models.items():
        page.heading(label)
        page.text(_LEADS)
        header, *rows = life_rows(verdicts)
        page.table(header, rows)
        for line in _withheld(verdicts):
            page.text(line)
        plot_scores(page, [ScoreCurve(v.life.name, v.age_s, v.scores, v.onset_s) for v in verdicts])
        curves = [
            LifeCurve(v.life.name, v.age_s[given], v.end_s - v.age_s[given] if v.life.failed else None, v.rul[given])
            for v in verdicts
            if (given := np.isfinite(v.rul[:, 0])).any()
        ]
        if curves:
            plot_lives(page, curves)
    return page


def _withheld(verdicts: Sequence[Verdict]) -> list[str]:
    """Why lives with an onset, or with no score at all, got no estimate."""
    names: dict[str, list[str]] = {}
    for verdict in verdicts:
        silent = verdict.onset_s is not None or np.isnan(verdict.scores).all()
        if silent and verdict.reason and np.isnan(verdict.rul).all():
            names.setdefault(verdict.reason, []).append(verdict.life.name)
    return [printable(f"{', '.join(lives)}: {reason}") for reason, lives in names.items()]
