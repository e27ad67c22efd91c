"""Which rows judge the model, which choose it, and which fit it."""

import math

import numpy as np

from learner.arrays import Floats, Ints

_TEST_SHARE, _MAX_TEST_ROWS, _FEWEST_ROWS_TO_TEST = 0.2, 20_000, 20
MAX_SEARCH_ROWS = 100_000


def canonical_rows(cells: Floats, values: Floats, weights: Floats) -> tuple[Ints, Floats]:
    """The rows to use, in an order that depends on their contents alone, and their weights.

    Copies of a row of measurements become one row of greater weight, or one copy would be tested
    on another. On a grid or the cube, repeats come by chance, and stay.
    """
    keys = _row_keys(cells, values)
    order = np.argsort(keys, kind="stable")
    firsts = np.flatnonzero(np.r_[True, np.diff(keys[order]) != 0])
    if len(firsts) < len(order):
        distinct = np.sort(cells[order[firsts[:2000]]], axis=0)
        varied = (np.diff(distinct, axis=0) > 0).sum(axis=0) > 0.6 * len(distinct)
        if varied.sum() > 1:
            return order[firsts], np.add.reduceat(weights[order], firsts)
    return order, weights[order]


def first_copies(cells: Floats, values: Floats) -> Ints:
    """For each row the first one like it, where repeats are too many to be chance; else itself."""
    _, firsts, groups = np.unique(_row_keys(cells, values), return_index=True, return_inverse=True)
    if len(cells) / 5 < len(firsts) < len(cells):
        # The chance that two rows would agree, were the columns independent.
        sample = cells[firsts[:2000]]
        shares = (np.unique(column, return_counts=True)[1] / len(sample) for column in sample.T)
        if math.prod(float(own @ own) for own in shares) * len(cells) ** 2 < 0.01:
            return firsts[groups]
    return np.arange(len(cells))


def hold_out(
    strata: Ints, weights: Floats, originals: Ints, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """The rows that build a model, and those that only judge it: none, if rows are too few.

    A copy goes where its entry of `originals` does.
    """
    tested, own = np.zeros(len(strata), bool), originals == np.arange(len(strata))
    if len(classes := strata[own]) >= _FEWEST_ROWS_TO_TEST:
        n_parts = max(round(1 / _TEST_SHARE), len(classes) // _MAX_TEST_ROWS)
        dealt = _deal(classes, n_parts, rng) == n_parts - 1
        # A class's only row must teach, not test.
        tested[own] = dealt & (np.bincount(classes)[classes] > 1)
    tested = tested[originals]
    return np.flatnonzero(~tested & (weights > 0)), np.flatnonzero(tested)


def sampling_rates(counts: Ints, size: int) -> Floats:
    """Each class's chance to be in a sample of about `size` rows. A rare class keeps more."""
    least = size / 20 / len(counts)
    rates: Floats = np.maximum(size / counts.sum(), least / np.maximum(counts, 1)).clip(0, 1)
    return rates


def validation_folds(
    strata: Ints, originals: Ints, rng: np.random.Generator
) -> list[tuple[Ints, Ints]]:
    """(training rows, validation rows): every fold of few rows, and a single one of many.

    Copies share a fold, or a fit that merely remembers its rows would win.
    """
    rows, counts = np.arange(len(strata)), np.bincount(strata)
    _, firsts, groups = np.unique(originals, return_index=True, return_inverse=True)
    parts = _deal(strata[firsts], min(5, len(firsts)), rng)[groups]
    # Enough folds to validate on about 2,500 rows, and on a fair number of a rare class. A row
    # of many classes tells more, and costs more.
    minority = len(rows) - counts.max() or len(rows)
    wanted = max(
        12_500 / len(rows) / max(len(counts) / 4, 1) ** 0.5, min(500 / minority, 30_000 / len(rows))
    )
    n_folds = int(np.clip(round(wanted), 1, parts.max() + 1))
    return [(rows[parts != fold], rows[parts == fold]) for fold in range(n_folds)]


def _row_keys(cells: Floats, values: Floats) -> Ints:
    keys = np.zeros(len(cells), np.uint64)
    for column in (*cells.T, values):
        keys += (np.nan_to_num(column, nan=-0.123) + 0.0).view(np.uint64)
        keys *= np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(29)
    return keys


def _deal(strata: Ints, n_parts: int, rng: np.random.Generator) -> Ints:
    """Deal the shuffled rows out like cards, one class after another."""
    shuffled = rng.permutation(len(strata))
    parts = np.empty(len(strata), np.int64)
    parts[shuffled[np.argsort(strata[shuffled], kind="stable")]] = np.arange(len(strata)) % n_parts
    return parts
