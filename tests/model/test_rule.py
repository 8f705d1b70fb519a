"""The rule, and its estimate against a truth that is known."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from dgse.model.choosing.rule import pick
from dgse.scores.bootstrap import Bootstrap
from dgse.scores.held_out import HeldOut
from dgse.scores.metrics import METRICS

N_TABLES, N_FOLDS, N_REPEATS, N_CLASSES, N_FEATURES = 200, 5, 2, 3, 6


def held_out(truth, predicted, rows=None):
    rows = np.arange(len(truth)) if rows is None else rows
    return HeldOut(list("abc"), rows, truth, predicted, np.eye(N_CLASSES)[predicted])


def with_mistakes(truth, rows):
    return held_out(truth, np.where(np.isin(np.arange(len(truth)), rows), (truth + 1) % 3, truth))


def picked(*methods, metric="accuracy", **options):
    return pick(list(methods), Bootstrap(methods[0].rows, 0, 300), METRICS[metric], **options)


def test_the_simpler_of_near_equals_is_picked():
    truth = np.arange(3000) % 3
    best = with_mistakes(truth, range(300))
    assert picked(with_mistakes(truth, range(100, 403)), best).method == 0
    assert picked(with_mistakes(truth, range(100, 420)), best).method == 1
    # As small a gap, but every row that differs is against it.
    assert picked(with_mistakes(truth, range(304)), best).method == 1


def test_only_a_method_that_is_shown_to_be_as_good_displaces_the_default():
    truth = np.arange(300) % 3
    default = with_mistakes(truth, range(60))
    lucky, same, better = (with_mistakes(truth, rows) for rows in (range(30, 85), range(60), range(30)))
    assert [picked(other, default, defaults=[1]).method for other in (lucky, same, better)] == [1, 0, 0]
    assert picked(lucky, default).method == 0


def test_the_fewest_columns_within_noise_of_the_best_are_kept():
    truth = np.arange(300) % 3
    whole, fewer = with_mistakes(truth, range(60)), [with_mistakes(truth, range(n)) for n in (90, 65, 59)]
    assert picked(whole, selections=fewer).selection == 1
    assert picked(whole, selections=fewer[:1]).selection is None
    assert picked(whole, selections=fewer[:1], must_select=True).selection == 0


def test_a_loss_is_minimised():
    truth = np.arange(300) % 3
    found = picked(with_mistakes(truth, range(60)), with_mistakes(truth, range(3)), metric="log_loss")
    assert found.method == 1
    assert 0 <= found.estimate.low < found.estimate.score < found.estimate.high


def test_the_best_of_many_guessers_is_brought_back_to_chance():
    generator, own, corrected = np.random.default_rng(0), [], []
    truth = np.arange(90) % 3
    for _ in range(20):
        guessers = [held_out(truth, generator.integers(3, size=90)) for _ in range(12)]
        found = picked(*guessers)
        own.append(np.mean(guessers[found.method].predicted == truth))
        corrected.append(found.estimate.score)
    assert np.mean(own) > 0.40
    assert np.mean(corrected) == pytest.approx(1 / 3, abs=0.025)


def centroids(X, y, new):
    return cdist(new, [X[y == c].mean(0) if (y == c).any() else X[0] + 99 for c in range(N_CLASSES)]).argmin(
        1
    )


def least_squares(X, y, new):
    weights = np.linalg.lstsq(np.c_[X, np.ones(len(X))], np.eye(N_CLASSES)[y], rcond=None)[0]
    return (new @ weights[:-1] + weights[-1]).argmax(1)


def nearest(X, y, new):
    return y[cdist(new, X).argmin(1)]


def on_half(learner, start):
    return lambda X, y, new: learner(X[:, start::2], y, new[:, start::2])


LEARNERS = [on_half(centroids, 0), on_half(least_squares, 1), centroids, least_squares, nearest]


def draw(generator, centres, n_units, group_size):
    """A group has one class and an offset of its own, so its rows are nearly copies."""
    y = generator.choice(N_CLASSES, n_units, p=[0.45, 0.35, 0.2])
    X = np.repeat(centres[y] + generator.normal(size=(n_units, N_FEATURES)), group_size, axis=0)
    groups = np.repeat(np.arange(n_units), group_size)
    return X + 0.3 * generator.normal(size=X.shape), y[groups], groups


def simulate(seed, metric, signal):
    """Choose on a small table. Give the pick, and the true score of its model when trained on all rows."""
    generator = np.random.default_rng(seed)
    centres = signal * generator.uniform(0.3, 1.5) * generator.normal(size=(N_CLASSES, N_FEATURES))
    n_units, group_size = (generator.integers(20, 50), 4) if seed % 2 else (generator.integers(40, 150), 1)
    X, y, groups = draw(generator, centres, n_units, group_size)
    predictions = np.zeros((len(LEARNERS), N_REPEATS, len(y)), dtype=int)
    for repeat in range(N_REPEATS):
        folds = generator.permutation(n_units)[groups] % N_FOLDS
        for test in folds == np.arange(N_FOLDS)[:, None]:
            predictions[:, repeat, test] = [learner(X[~test], y[~test], X[test]) for learner in LEARNERS]
    rows = np.tile(np.arange(len(y)), N_REPEATS)
    methods = [held_out(y[rows], own.ravel(), rows) for own in predictions]
    found = pick(methods, Bootstrap(groups[rows], seed, 200), METRICS[metric])
    new, truth, _ = draw(generator, centres, 3000, 1)
    hits = LEARNERS[found.method](X, y, new) == truth
    recalls = [hits[truth == c].mean() for c in range(N_CLASSES)]
    return found, hits.mean() if metric == "accuracy" else np.mean(recalls)


@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy"])
def test_the_interval_covers_the_true_score(metric):
    runs = [simulate(seed, metric, signal=1) for seed in range(N_TABLES)]
    (scores, lows, highs), truths = np.array([found.estimate for found, _ in runs]).T, [t for _, t in runs]
    covers = (lows <= truths) & (truths <= highs)
    assert covers[::2].mean() >= 0.9, "independent rows"
    assert covers[1::2].mean() >= 0.9, "groups"
    assert abs(np.mean(scores - truths)) < 0.025
    assert np.mean(highs - lows) < 0.35


@pytest.mark.parametrize("metric", ["accuracy", "f1_macro"])
def test_noise_seldom_beats_the_baseline(metric):
    picks = [simulate(seed, metric, signal=0)[0] for seed in range(60)]
    assert sum(found.beats_baseline for found in picks) <= 1
