"""The report of a training run: what each of the five stages found."""

import numpy as np
from sklearn.decomposition import PCA

from wearwatch.monitors.bearing.spec import LifeSpec
from wearwatch.times import span
from wearwatch.tools.display import printable
from wearwatch.tools.page import AMBER, BLUE, GREY, INK, RED, Page
from wearwatch_training.bearing.clusters import Clusters
from wearwatch_training.bearing.fit import MIN_FAILURES, Fit
from wearwatch_training.bearing.life import COMBINED, FOLDS, LifeFit
from wearwatch_training.bearing.plots import LifeCurve, ScoreCurve, plot_lives, plot_scores
from wearwatch_training.bearing.ranking import RANKERS, Ranking

_MOST_FEATURES = 40  # in the correlation plot


def training_report(fit: Fit) -> Page:
    spec, tracks = fit.model.record.spec, fit.tracks
    page = Page("Bearing model", fit.model.record.credit)
    page.facts(
        {
            "Lives": len(tracks),
            "Failed": sum(track.life.failed for track in tracks),
            "Frames": sum(len(track.life.ts) for track in tracks),
            "Input": "waveforms" if spec.waveforms else "ready-made features",
            "Gives": "onset and life" if spec.life else "onset only",
        }
    )
    page.heading("Features")
    if fit.ranking:
        _ranking(page, fit.ranking, fit.clustered)
    else:
        page.text("No life is known to have failed, so there is nothing to rank the features against.")
    page.heading("Clusters")
    _clusters(page, fit.clusters)
    page.heading("Onset")
    _onset(page, fit)
    page.heading("Life")
    if fit.life and spec.life:
        _life(page, fit, fit.life, spec.life)
    else:
        page.text(f"A life model needs at least {MIN_FAILURES} lives that failed after an onset.")
    return page


def _ranking(page: Page, ranking: Ranking, kept: tuple[str, ...]) -> None:
    page.text(f"Each feature's rise is ranked as a guide to the life left; 1 is best. Clustered: {', '.join(kept)}.")
    order = ranking.order
    names = [ranking.features[index] for index in order]
    page.table(
        ["Feature", *RANKERS, "Kept"],
        (
            [name, *ranking.ranks[index].tolist(), "yes" * (name in kept)]
            for name, index in zip(names, order, strict=True)
        ),
    )
    order, labels = order[:_MOST_FEATURES], [printable(name, 24) for name in names[:_MOST_FEATURES]]
    caption = "Correlations between the features' rises, best ranked first. A feature that never rises has none."
    with page.plot(caption, height_in=2.5 + 0.15 * len(order)) as (axes,):
        image = axes.imshow(ranking.correlations[np.ix_(order, order)], vmin=-1, vmax=1, cmap="RdBu")
        axes.set_xticks(range(len(order)), labels, rotation=90, fontsize=7)
        axes.set_yticks(range(len(order)), labels, fontsize=7)
        axes.grid(False)
        axes.figure.colorbar(image, ax=axes, shrink=0.6)


def _clusters(page: Page, clusters: Clusters) -> None:
    if not clusters.silhouettes:
        page.text("No feature ever rises, so every frame is normal.")
        return
    _, normal = clusters.assign(clusters.sample)
    page.text(
        f"K-means finds {len(clusters.centres)} clusters. A frame is normal if it is in a low cluster and near "
        f"its centre: {normal.mean():.0%} of a sample from all lives."
    )
    with page.plot("The silhouette chooses the number of clusters; × marks a centre.", 1, 2, 3.2) as (left, right):
        left.bar(list(clusters.silhouettes), list(clusters.silhouettes.values()), color=GREY)
        left.bar(len(clusters.centres), clusters.silhouettes[len(clusters.centres)], color=BLUE)
        left.set(xlabel="clusters", ylabel="silhouette", xticks=list(clusters.silhouettes))
        sample, centres = (np.pad(rises, ((0, 0), (0, 1))) for rises in (clusters.sample, clusters.centres))
        plane = PCA(2).fit(sample)  # the padding gives a lone feature a second axis
        for kept, colour, label in ((normal, BLUE, "normal"), (~normal, AMBER, "abnormal")):
            right.plot(*plane.transform(sample)[kept].T, ".", markersize=4, color=colour, label=label)
        right.scatter(*plane.transform(centres).T, marker="x", color=INK, zorder=3)
        right.set(xlabel="first principal component", ylabel="second")
        right.legend()


def _onset(page: Page, fit: Fit) -> None:
    onset = fit.onset
    page.text(
        f"The autoencoder watches {', '.join(fit.model.record.spec.watched)}. A reconstruction error of "
        f"{onset.threshold:.3f} is a score of 1. It was fitted on these lives; `wearwatch evaluate` tests it on others."
    )
    errors, healthy = np.concatenate(onset.errors), np.concatenate(onset.healthy)
    with page.plot("Scores of the frames taken as healthy and of the rest, with the threshold.", height_in=2.4) as (
        axes,
    ):
        scores = (errors / onset.threshold).clip(0.01, 50)
        parts = [scores[healthy], scores[~healthy]]
        axes.hist(
            parts, np.geomspace(0.01, 50, 70).tolist(), stacked=True, color=[BLUE, GREY], label=["healthy", "rest"]
        )
        axes.axvline(1, color=RED, linestyle="--")
        axes.set(xscale="log", yscale="log", xlabel="score", ylabel="frames")
        axes.legend()
    curves = []
    for index, track in enumerate(fit.tracks):
        age_s, alarm = track.life.age_s[track.frames], onset.first_alarm(index)
        onset_s = None if alarm is None else age_s[alarm]
        curves.append(ScoreCurve(track.life.name, age_s, onset.errors[index] / onset.threshold, onset_s))
    plot_scores(page, curves)
    page.table(
        ["Life", "Ending", "Length", "Onset at", "Before the end"],
        (
            [name, track.life.ending, span(end_s := track.life.age_s[-1])]
            + ([None, None] if onset_s is None else [span(onset_s), span(end_s - onset_s)])
            for track, (name, _, _, onset_s) in zip(fit.tracks, curves, strict=True)
        ),
    )


def _life(page: Page, fit: Fit, life: LifeFit, spec: LifeSpec) -> None:
    low, high = np.exp(spec.interval)
    page.text(
        f"Every figure and curve here is from networks that had not seen the life: whole lives are held out, in "
        f"{FOLDS} folds. The error is the mean of |ln(estimate / truth)|, each plus {span(spec.offset_s)}. Nine times "
        f"in ten the truth was between {low:.2f} and {high:.1f} times the estimate. "
        f"The networks see how fast {', '.join(spec.features)} grow, and "
        + ("how far they have risen." if life.trial.height else "not how far they have risen, which did not help.")
    )
    used = COMBINED if len(spec.networks) > 1 else spec.networks[0]
    page.table(
        ["Network", "Error", "Typically off by a factor of", "In the model"],
        (
            [name, round(score, 3), round(np.exp(score), 1), "yes" * (name == used)]
            for name, score in life.scores.items()
        ),
    )
    curves = []
    for index, decline, log_life in zip(fit.declining, life.trial.declines, life.trial.guesses, strict=True):
        recording, frames = fit.tracks[index].life, decline.frames
        curves.append(
            LifeCurve(recording.name, recording.age_s[frames], recording.remaining_s[frames], spec.seconds(log_life))
        )
    plot_lives(page, curves)
