"""Thresholds, conformal sets and costs, from held-out predictions whose truth is simulated."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from mapie.classification import SplitConformalClassifier
from scipy import special
from sklearn.linear_model import LogisticRegression

from dgse.runtime.decisions import cost_matrix
from dgse.scores.decisions import calibrate
from dgse.scores.held_out import HeldOut
from dgse.scores.metrics import cost_metric
from dgse.sweep import load_predictions, sweep_ensembles
from dgse.sweep.store.rows import pack_probabilities, unpack_probabilities

CLASSES = ["ash", "birch", "1"]
COSTS = [[0, 1, 2], [3, 0, 4], [5, 6.5, 0]]


def predictions(seed, n_units, unit_size=1):
    """Of an overconfident model, which a whole unit can mislead."""
    generator, units = np.random.default_rng(seed), np.arange(n_units).repeat(unit_size)
    truth = generator.integers(3, size=n_units)[units]
    noise = generator.normal(size=(n_units, 3))[units] + generator.normal(0, 0.2, (len(units), 3))
    chances = special.softmax(3 * (1.5 * np.eye(3)[truth] + noise), axis=1)
    return HeldOut(CLASSES, np.arange(len(units)), truth, chances.argmax(axis=1), chances, units)


def covered(calibration, rows, coverage):
    return calibration.sets(rows.probabilities, coverage)[rows.rows, rows.truth].mean()


@pytest.mark.parametrize("coverage", [0.5, 0.9, 0.97])
def test_sets_equal_mapies(coverage):
    y = np.arange(1500) % 3
    X = np.random.default_rng(0).normal(np.eye(3)[y])
    model, held, new = LogisticRegression().fit(X[:300], y[:300]), slice(300, 799), slice(799, None)
    oracle = SplitConformalClassifier(model, coverage, "lac").conformalize(X[held], y[held])
    held_out = HeldOut(CLASSES, np.arange(499), y[held], model.predict(X[held]), model.predict_proba(X[held]))
    ours, theirs = (
        calibrate(held_out).sets(model.predict_proba(X[new]), coverage),
        oracle.predict_set(X[new])[1],
    )
    # MAPIE rounds the rank up once more than the guarantee needs, and so may take the next row's chance.
    next_up = calibrate(held_out).sets(model.predict_proba(X[new]), coverage + 1 / 500)
    assert (theirs[..., 0] <= next_up).all()
    assert (ours != theirs[..., 0]).mean() < 0.005


@pytest.mark.parametrize("unit_size", [1, 10])
def test_sets_cover_and_answers_are_right_as_often_as_asked(unit_size):
    new, coverages, precisions = predictions(99, 20_000 // unit_size, unit_size), [], []
    for seed in range(30):
        calibration = calibrate(predictions(seed, 150, unit_size))
        coverages.append(covered(calibration, new, 0.9))
        if calibration.promised.max() >= 0.8:
            precisions.append(
                (new.predicted == new.truth)[new.confidence >= calibration.threshold(0.8)].mean()
            )
    assert 0.89 < np.mean(coverages) < 0.92
    assert len(precisions) > 25
    assert np.sum(np.less(precisions, 0.8)) <= 2
    assert np.mean(precisions) < 0.9


def test_repeats_and_copies_within_a_group_are_no_more_evidence():
    once = predictions(0, 200)
    repeated = once.take(np.tile(once.rows, 5))
    for again in map(calibrate, (repeated, replace(repeated, rows=np.arange(1000)))):
        assert again.coverages[-1] == pytest.approx(200 / 201)
        assert again.promised[-1] == pytest.approx(calibrate(once).promised[-1], abs=0.01)


def test_too_few_rows_is_an_error_that_says_what_can_be_had():
    rows = predictions(0, 30, 4)
    calibration = calibrate(rows)
    for ask in (calibration.threshold, lambda share: calibration.sets(rows.probabilities, share)):
        with pytest.raises(ValueError, match=r"\(30 independent ones\)") as raised:
            ask(0.99)
        most = float(str(raised.value).split("can be had is ")[1].split()[0].rstrip(",."))
        ask(most)
        with pytest.raises(ValueError, match="can be had"):
            ask(most + 0.001)
        for bad in (90, 0, 1, "0.9", float("nan")):
            with pytest.raises(ValueError, match="above 0 and below 1"):
                ask(bad)


@pytest.mark.parametrize("coverage", [0.7, 0.8, 0.9])
def test_rounding_in_the_store_does_not_shut_out_tied_probabilities(coverage):
    rows = predictions(0, 500)
    votes = (
        np.random.default_rng(0).multinomial(
            7, rows.probabilities**0.3 / (rows.probabilities**0.3).sum(1)[:, None]
        )
        / 7
    )
    stored = unpack_probabilities(pack_probabilities(votes, np.arange(3), rows.truth), 3)
    calibration = calibrate(replace(rows, probabilities=stored))
    assert covered(calibration, replace(rows, probabilities=votes), coverage) >= coverage


def test_its_size_does_not_grow_with_the_rows():
    rows = predictions(0, 30_000)
    calibration = calibrate(rows)
    assert calibration.check(3) == 3
    assert sum(np.size(each) for each in vars(calibration).values()) < 3500
    assert covered(calibration, rows, 0.9995) == pytest.approx(0.9995, abs=1e-4)


def test_a_method_without_probabilities_has_no_calibration():
    assert calibrate(replace(predictions(0, 9), probabilities=np.full((9, 3), np.nan))) is None


@pytest.mark.parametrize(
    "damage", [lambda each: each[1:], lambda each: each[::-1], lambda each: each + 1, list]
)
def test_a_damaged_calibration_is_refused(damage):
    calibration = calibrate(predictions(0, 50))
    with pytest.raises(ValueError, match="calibration"):
        replace(calibration, chances=damage(calibration.chances)).check(3)


@pytest.mark.parametrize("text", [";a;b\r\na;0;1,5\r\nb;2;0\r\n", "\ta\tb\na\t0\t1.5\nb\t2\t0\n"])
def test_costs_as_spreadsheets_save_them(tmp_path, text):
    (tmp_path / "costs.csv").write_bytes(text.encode())
    assert cost_matrix(tmp_path / "costs.csv", ["a", "b"]).tolist() == [[0, 1.5], [2, 0]]


def test_costs_are_read_by_label_in_any_form(tmp_path):
    frame, path = pd.DataFrame(COSTS, CLASSES, CLASSES), tmp_path / "costs.csv"
    path.write_text("\ufefftrue, 1.0 ,ash,birch\r\nbirch,4,3,\r\n\r\n1,0,5,6.5\r\nash,2,0,1\r\n", "utf-8")
    pairs = {pair: cost for pair, cost in frame.stack().items() if cost not in (0, 1)}
    for costs in (path, str(path), pd.read_csv(path), frame.iloc[::-1], frame.to_dict("index"), pairs, COSTS):
        np.testing.assert_array_equal(cost_matrix(costs, CLASSES), COSTS)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "must be a CSV file"),
        (b"\xff\xfe\x00a", "UTF-8"),
        (b"|a|b\na|0|1\nb|1|0", "must be a CSV file"),
        (b",a,b\na,0,1", "no cost for taking 'b' for 'a'"),
        (b",a,b\na,0,1\nb,1", "row of 'b' has 1 costs"),
        (b",a,b\na,0,\nb,1,0", "taking 'a' for 'b' is '', which is not a number"),
        (b",a,b\na,0,inf\nb,1,0", "not a number"),
        (b",a,B\na,0,1\nb,1,0", "'B' is not one of the classes"),
        (b",a,b\na,0,1\nb,1,0\na,0,2", "given twice"),
        (b",a,b\na,5,1\nb,1,5", "If these are gains"),
        (b",a,b\na,0,0\nb,0,0", "nothing to decide"),
    ],
)
def test_a_bad_file_of_costs_is_refused(content, reason, tmp_path):
    (tmp_path / "costs.csv").write_bytes(content)
    with pytest.raises(ValueError, match=f"costs.csv: .*{reason}"):
        cost_matrix(tmp_path / "costs.csv", ["a", "b"])


def test_a_sweep_scores_by_expected_cost(tmp_path):
    y = np.arange(150) % 3
    table, costs = {"t": (np.random.default_rng(0).normal(np.eye(3)[y]), y)}, np.array(COSTS)
    for each in (costs.T, costs):  # other costs are another score
        scoring = {"expected_cost": cost_metric(each)}
        grid = sweep_ensembles(table, ["nb"], scoring=scoring, cv=3, out=tmp_path, workers=0, progress=False)
    rows = load_predictions(tmp_path, "t", "nb", probabilities=True)
    paid = costs[
        rows["true"].astype(int), (rows.filter(like="probability").to_numpy() @ costs).argmin(axis=1)
    ]
    assert grid["expected_cost"].mean() == pytest.approx(paid.mean())
    assert grid["expected_cost"].attrs["greater_is_better"] == 0
