"""What an evaluation's report says of abstaining, of an older model and of rows that were left out."""

import re
from dataclasses import replace

import numpy as np
import pytest

from dgse.report import evaluation_summary, write_evaluation
from dgse.scores.bootstrap import Bootstrap
from dgse.scores.evaluation import summarise
from dgse.scores.held_out import HeldOut
from dgse.scores.metrics import METRICS

N_ROWS = 1000
TRUTH = np.arange(N_ROWS) % 2


def answers(is_right):
    """Predictions that are less and less sure, from the first row to the last."""
    predicted, confidence = np.where(is_right, TRUTH, 1 - TRUTH), np.linspace(0.99, 0.51, N_ROWS)
    probabilities = np.where(np.eye(2, dtype=bool)[predicted], confidence[:, None], 1 - confidence[:, None])
    return HeldOut(["no", "yes"], np.arange(N_ROWS), TRUTH, predicted, probabilities)


def evaluated(is_right, against=None):
    return summarise(answers(is_right), Bootstrap(np.arange(N_ROWS)), [], n_groups=None, against=against)


def said(evaluation):
    return " ".join(evaluation_summary(evaluation).split())


def test_the_trade_is_given_in_words_and_as_a_curve(tmp_path):
    found = evaluated(np.arange(N_ROWS) < 600)
    claims = np.array(
        re.findall(r"(\d+)% (?:of rows can be answered )?at (?:over )?([\d.]+)%", said(found)), dtype=float
    )
    np.testing.assert_allclose(claims, [[80, 75], [50, 100]], atol=2)
    assert claims[0, 1] == pytest.approx(6000 / claims[0, 0], abs=0.5)
    # Wilson's lower bound, for no mistake in that many rows.
    assert claims[1, 1] == pytest.approx(100 / (1 + 1.96**2 / (10 * claims[1, 0])), abs=0.1)
    write_evaluation(found, tmp_path / "page.html")
    assert 'aria-label="Precision against rows answered"' in (tmp_path / "page.html").read_text("utf-8")


def test_abstaining_is_not_offered_where_it_gains_nothing():
    assert "abstain" not in said(evaluated(np.random.default_rng(0).random(N_ROWS) < 0.7))
    assert "abstain" not in said(evaluated(np.arange(N_ROWS) >= 100))


@pytest.mark.parametrize(
    ("n_right", "standing"),
    [
        (700, "is significantly better than"),
        (601, "does not differ significantly from"),
        (500, "is significantly worse than"),
    ],
)
def test_a_model_is_set_against_an_older_one(n_right, standing):
    text = said(evaluated(np.arange(N_ROWS) < n_right, against=answers(np.arange(N_ROWS) < 600)))
    assert f"the new model {standing} the old one in accuracy" in text
    assert f"Accuracy (%) {n_right / 10:.1f} 60.0 {n_right / 10 - 60:.1f} (" in text


def test_rows_that_were_left_out_are_counted():
    assert "leaves out 12 rows that the model was trained on" in said(
        replace(evaluated(TRUTH > -1), n_seen=12)
    )


def test_the_answer_is_the_first_score():
    text = said(evaluated(np.arange(N_ROWS) < 600))
    assert text.startswith("Scored on 1,000 rows. Accuracy is 60.0% (95% interval: 5")


@pytest.mark.parametrize(
    ("share", "texts"), [(1, ("100.00", "100.0")), (0.99999, ("99.99", "99.9")), (0.9996, ("99.96", "99.9"))]
)
def test_only_a_perfect_score_is_written_as_100(share, texts):
    assert (METRICS["accuracy"].number(share), METRICS["accuracy"].rounded(share)) == texts
