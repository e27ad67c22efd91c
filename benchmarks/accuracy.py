"""The default fit against the usual models, on the papers' concepts and on real tables.

    python -m benchmarks.accuracy [--seed N] [--tables DIR] [part ...]

The exit status is 1 if a target is missed.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from benchmarks.shapes import disguise, draw_concept
from benchmarks.timing import run_parts, summary, verdict
from learner import HermiteClassifier, HermiteRegressor

Random = np.random.Generator
KINDS = ("halfspace", "intersection", "slabs", "cone", "union", "ball")
N_ROWS = 20_000


def fit_seconds(model: Any, rows: Any, labels: Any) -> float:
    start = time.perf_counter()
    model.fit(rows, labels)
    return time.perf_counter() - start


def chosen(model: Any) -> str:
    fit = model.fit_
    return (
        f"{fit.inputs} {fit.loss} d={fit.degree} k={fit.subspace} terms={fit.n_terms}"
        f"{' sparse' * fit.sparse}"
    )


def concepts(rng: Random, options: argparse.Namespace) -> list[bool]:
    ratios, ours_seconds, peer_seconds = [], [], []
    for kind in KINDS:
        n = int(rng.integers(20, 31))
        inside, mixed = draw_concept(kind, n, rng), disguise(n, rng)
        for flipped in (0.0, 0.1):
            latent = rng.standard_normal((2 * N_ROWS, n))
            rows, clean = mixed(latent), inside(latent)
            labels = clean[:N_ROWS] ^ (rng.random(N_ROWS) < flipped)
            white = PCA(whiten=True).fit(rows[:N_ROWS]).transform(rows)
            models = [
                (HermiteClassifier(), rows),
                (HistGradientBoostingClassifier(max_iter=500, random_state=0), white),
                (
                    MLPClassifier(
                        (128,), early_stopping=True, learning_rate_init=0.003, random_state=0
                    ),
                    white,
                ),
                (SVC(), white),
            ]
            seconds = [fit_seconds(model, own[:N_ROWS], labels) for model, own in models]
            errors = [
                np.mean(model.predict(own[N_ROWS:]) != clean[N_ROWS:]) for model, own in models
            ]
            ratios.append(max(errors[0], 1 / N_ROWS) / min(errors[1:]))
            ours_seconds.append(seconds[0])
            peer_seconds.append(sum(seconds[1:]))
            print(
                f"  {kind:<12} n={n} flipped {flipped:3.0%}  ours {errors[0]:6.2%}  peers "
                f"{' '.join(f'{error:6.2%}' for error in errors[1:])}  ratio {ratios[-1]:.2f}  "
                f"{seconds[0]:4.1f} s against {peer_seconds[-1]:4.1f} s  {chosen(models[0][0])}",
                flush=True,
            )
    times = np.divide(ours_seconds, peer_seconds).tolist()
    return [
        verdict(
            f"error 0.4 of the best peer's, none above 1.1: {summary(ratios)}",
            statistics.geometric_mean(ratios) <= 0.4 and max(ratios) <= 1.1,
        ),
        verdict(f"no slower than the three peers together: {summary(times)}", max(times) <= 1),
    ]


def regional(rng: Random, options: argparse.Namespace) -> list[bool]:
    """A halfspace whose labels are all wrong in one region. The true one is the best known."""
    excesses = []
    for region in ("far side", "wedge", "slab", "boundary"):
        n = int(rng.integers(20, 31))
        latent = rng.standard_normal((2 * N_ROWS, n))
        a, b = (latent @ np.linalg.qr(rng.standard_normal((n, 2)))[0]).T
        corrupt = {
            "far side": a > 1.65,
            "wedge": (a > 0) & (a + b > 2),
            "slab": np.abs(b - 1) < 0.2,
            "boundary": (np.abs(a) < 0.4) & (b > 0.5),
        }[region]
        rows, labels = disguise(n, rng)(latent), (a > 0) ^ corrupt
        # Tilting or shifting the true halfspace may beat it, so the plane of a and b is searched.
        best = min(
            np.mean(
                (np.cos(angle) * a[N_ROWS:] + np.sin(angle) * b[N_ROWS:] > shift) != labels[N_ROWS:]
            )
            for angle in np.linspace(-0.8, 0.8, 33)
            for shift in np.linspace(-0.5, 0.5, 21)
        )
        for model in (HermiteClassifier(), HermiteClassifier(loss="l1")):
            seconds = fit_seconds(model, rows[:N_ROWS], labels[:N_ROWS])
            error = np.mean(model.predict(rows[N_ROWS:]) != labels[N_ROWS:])
            excesses.append(error - best)
            print(
                f"  {region:<9} loss={model.loss:<4} ours {error:6.2%}  best halfspace "
                f"{best:6.2%}  {seconds:4.1f} s  {chosen(model)}",
                flush=True,
            )
    return [
        verdict(
            f"within 0.02 of the best halfspace: worst {max(excesses):+.4f}", max(excesses) <= 0.02
        )
    ]


def load_tables(folder: Path) -> Iterator[tuple[str, pd.DataFrame, pd.Series, bool]]:
    """Each table's name, features and labels, and whether they are classes."""
    for name in ("iris", "wine", "breast_cancer", "digits", "diabetes"):
        yield (
            name,
            *getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True),
            name != "diabetes",
        )
    files: dict[str, dict[str, Any]] = {
        "data_banknote_authentication.txt": {"header": None},
        "crx.data": {"header": None, "na_values": "?"},
        "HTRU_2.csv": {"header": None},
        "penguins-raw.csv": {},
        "airfoil_self_noise.dat": {"header": None, "sep": "\t"},
        "winequality-red.csv": {"sep": ";"},
        "winequality-white.csv": {"sep": ";"},
    }
    for name, dialect in files.items():
        if not (folder / name).exists():
            print(f"  {name} is not in {folder}: skipped")
            continue
        frame = pd.read_csv(folder / name, **dialect).rename(columns=str)
        labels = frame.pop("Species" if "Species" in frame else frame.columns[-1])
        yield name, frame, labels, "airfoil" not in name
        if "quality" in name:
            yield f"{name} as amounts", frame, labels, False


def compare_on_table(
    frame: pd.DataFrame, labels: pd.Series, classes: bool, seed: int
) -> tuple[float, float, float, Any]:
    """Our error or RMSE and boosting's on the same folds, our seconds a fit, our last model."""
    texts = frame.select_dtypes(exclude=["number", "bool"])
    coded = frame.astype(dict.fromkeys(texts, "category"))
    coded = coded.drop(columns=[name for name in texts if texts[name].nunique() > 100])
    folds = list(
        (StratifiedKFold if classes else KFold)(5, shuffle=True, random_state=seed).split(
            frame, labels
        )
    )
    losses, seconds = np.zeros(2), []
    for training, test in folds[: 5 if len(frame) < 3000 else 2]:
        ours = HermiteClassifier() if classes else HermiteRegressor()
        peer = (HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor)(
            random_state=0
        )
        seconds.append(fit_seconds(ours, frame.iloc[training], labels.iloc[training]))
        peer.fit(coded.iloc[training], labels.iloc[training])
        truth = labels.iloc[test].to_numpy()
        guesses = ours.predict(frame.iloc[test]), peer.predict(coded.iloc[test])
        losses += [np.mean(own != truth if classes else (own - truth) ** 2) for own in guesses]
    losses /= len(seconds)
    # One more error on each side keeps a ratio of zero errors finite.
    scores = losses + 1 / (len(seconds) * len(test)) if classes else np.sqrt(losses)
    return scores[0], scores[1], statistics.mean(seconds), ours


def tables(rng: Random, options: argparse.Namespace) -> list[bool]:
    ratios = []
    for name, frame, labels, classes in load_tables(options.tables):
        seed = int(rng.integers(2**31))
        ours, peer, seconds, model = compare_on_table(frame, labels, classes, seed)
        ratios.append(ours / peer)
        print(
            f"  {name:<33} ours {ours:8.4f}  boosting {peer:8.4f}  ratio {ratios[-1]:.2f}  "
            f"{seconds:4.1f} s  {chosen(model)}",
            flush=True,
        )
        if (copies := frame.duplicated()).mean() > 0.05:
            # Random folds test copies of training rows, and so reward remembering them.
            ours, peer, _, _ = compare_on_table(frame[~copies], labels[~copies], classes, seed)
            print(f"    its distinct rows, outside the mean: ratio {ours / peer:.2f}", flush=True)
    holds = statistics.geometric_mean(ratios) <= 1 and max(ratios) <= 1.5
    return [verdict(f"no worse than boosting, none above 1.5: {summary(ratios)}", holds)]


def ishigami(rng: Random, options: argparse.Namespace) -> list[bool]:
    marginals = [
        {"column": f"x{i}", "family": "uniform", "low": -np.pi, "high": np.pi} for i in (1, 2, 3)
    ]
    scores = []
    for _ in range(10):
        rows = rng.uniform(-np.pi, np.pi, (10_100, 3))
        labels = np.sin(rows[:, 0]) * (1 + 0.1 * rows[:, 2] ** 4) + 7 * np.sin(rows[:, 1]) ** 2
        model = HermiteRegressor(marginals=marginals)
        seconds = fit_seconds(model, rows[:100], labels[:100])
        scores.append(model.score(rows[100:], labels[100:]))
        print(
            f"  R^2 {scores[-1]:.6f}, its own estimate {model.metrics_.r2.value:.6f}  "
            f"{seconds:.1f} s  {chosen(model)}"
        )
    return [
        verdict(f"Ishigami from 100 rows, R^2 0.999: worst {min(scores):.5f}", min(scores) >= 0.999)
    ]


def small_table(rng: Random, options: argparse.Namespace) -> list[bool]:
    seed = int(rng.integers(2**31))
    shape = {"n_samples": 1000, "n_features": 10, "random_state": seed}
    cases = {
        "two classes": (
            HermiteClassifier(),
            datasets.make_classification(n_informative=6, **shape),
        ),
        "four classes": (
            HermiteClassifier(),
            datasets.make_classification(n_informative=6, n_classes=4, **shape),
        ),
        "Friedman 1": (HermiteRegressor(), datasets.make_friedman1(noise=1, **shape)),
        "Hastie": (HermiteClassifier(), datasets.make_hastie_10_2(1000, random_state=seed)),
    }
    times = []
    for name, (model, table) in cases.items():
        times.append(fit_seconds(model, *table))
        print(
            f"  {name:<13} {times[-1]:.1f} s  {len(model.fit_.candidates)} candidates  "
            f"{chosen(model)}"
        )
    return [verdict(f"1,000 x 10 in about two seconds: {summary(times)}", max(times) <= 3)]


PARTS = {own.__name__: own for own in (concepts, regional, tables, ishigami, small_table)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=Path, default=Path("../shared/data/tables"))
    return run_parts(parser, PARTS)


if __name__ == "__main__":
    sys.exit(main())
