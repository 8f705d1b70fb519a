from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from joblib import parallel_config
from scipy.special import log_softmax
from scipy.stats import norm
from sklearn.datasets import load_iris, make_blobs
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from dgse import SubclassAutoClassifier
from dgse.ensembles.auto.shortlist import Shortlist
from dgse.learners.blend.specialist import PairSpecialist
from dgse.sweep import sweep_ensembles


@parametrize_with_checks(
    [SubclassAutoClassifier()],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "copies of a row are dealt into different parts"
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def twins():
    """Five pairs of classes. The two of a pair overlap, and the pairs lie far apart."""
    generator = np.random.default_rng(0)
    y = np.tile(np.arange(10), 60)
    X = generator.normal(size=(600, 5)) + 20 * np.eye(5)[y // 2] + (y % 2)[:, None]
    labels = np.array(list("abcdefghij"))[y]
    return X[:300], labels[:300], X[300:], labels[300:]


@pytest.fixture(scope="module")
def fitted(twins):
    return SubclassAutoClassifier(random_state=0).fit(*twins[:2])


def test_the_confused_pairs_get_the_members(fitted):
    assert sorted(map("".join, fitted.pairs_[:5])) == ["ab", "cd", "ef", "gh", "ij"]
    assert fitted.confusion_[:5].sum() > 0.9
    assert len(fitted.estimators_) == len(fitted.weights_) == len(fitted.pairs_) < 20
    for pair, column in zip(fitted.pairs_, fitted.code_.T, strict=True):
        assert fitted.classes_[column > 0].tolist() == pair.tolist()


def test_accuracy_and_confidence_are_near_the_bayes_rate(twins, fitted):
    bayes = norm.cdf(np.sqrt(5) / 2)
    assert fitted.score(*twins[2:]) == pytest.approx(bayes, abs=0.06)
    assert fitted.predict_proba(twins[2]).max(axis=1).mean() == pytest.approx(bayes, abs=0.06)


def test_a_row_gets_the_same_answer_alone_or_in_a_batch(twins, fitted):
    X = np.vstack([twins[0][:20], twins[2][:20], np.full((1, 5), 1e300)])
    alone = np.vstack([fitted.predict_proba(row[None]) for row in X])
    np.testing.assert_allclose(alone, fitted.predict_proba(X), rtol=0, atol=1e-10, equal_nan=False)


def test_a_member_is_asked_only_about_rows_near_its_classes(twins, fitted, monkeypatch):
    asked, log_odds = [], PairSpecialist.log_odds
    monkeypatch.setattr(PairSpecialist, "log_odds", lambda self, X: asked.append(len(X)) or log_odds(self, X))
    fitted.predict(twins[2])
    assert 0 < sum(asked) < 1.5 * len(twins[2])


def test_jobs_do_not_change_the_result(twins, fitted):
    with parallel_config("threading"):
        parallel = SubclassAutoClassifier(n_jobs=2, random_state=0).fit(*twins[:2])
    np.testing.assert_array_equal(parallel.predict_proba(twins[2]), fitted.predict_proba(twins[2]))


def test_with_groups_it_does_not_trust_what_only_recognises_a_subject():
    generator = np.random.default_rng(0)
    subjects = np.arange(240) // 4
    X = generator.normal(size=(60, 4))[subjects] + generator.normal(scale=0.01, size=(240, 4))
    y, strangers = subjects % 3, generator.normal(size=(200, 4))
    grouped = SubclassAutoClassifier(random_state=0).fit(X, y, groups=subjects)
    fooled = SubclassAutoClassifier(random_state=0).fit(X, y)
    assert grouped.weights_.mean() < 0.65 < 0.95 < fooled.weights_.mean()
    confidence = [model.predict_proba(strangers).max(axis=1).mean() for model in (grouped, fooled)]
    assert confidence[0] < 0.55 < 0.7 < confidence[1]


@pytest.mark.parametrize(
    ("sizes", "groups"),
    [
        ((1, 1), None),
        ((30, 1, 30), None),
        ((1, 1, 1, 2, 20), None),
        ((8, 8, 8), np.minimum(np.arange(24) // 2, 8)),
    ],
)
def test_separate_clusters_are_learnt_however_little_can_be_held_out(sizes, groups):
    centres = np.outer(np.arange(len(sizes)), [20, -20, 20])
    X, y = make_blobs(sizes, centers=centres, shuffle=False, random_state=0)
    ensemble = SubclassAutoClassifier(random_state=0).fit(X, y, groups=groups)
    assert ensemble.predict(centres).tolist() == list(range(len(sizes)))


@pytest.mark.parametrize("groups", [np.zeros(24), np.arange(24) // 8])
def test_groups_that_cannot_be_held_out_are_reported(groups):
    X, y = make_blobs((8, 8, 8), centers=[[0, 0], [20, 0], [0, 20]], shuffle=False, random_state=0)
    with pytest.warns(UserWarning, match="No group can be held out"):
        ensemble = SubclassAutoClassifier(random_state=0).fit(X, y, groups=groups)
    assert ensemble.score(X, y) == 1
    assert ensemble.code_.shape == (3, 0)


@pytest.mark.parametrize(
    ("class_weight", "row_weights", "expected"),
    [
        (None, [1, 1, 1], [0.1, 0.3, 0.6]),
        ("balanced", [1, 1, 1], [1 / 3, 1 / 3, 1 / 3]),
        ({0: 11}, [1, 1, 1], [0.55, 0.15, 0.3]),
        (None, [11, 1, 1], [0.55, 0.15, 0.3]),
        ({1: 0}, [1, 1, 1], [1 / 7, 0, 6 / 7]),
        (None, [0, 1, 0], [0, 1, 0]),
    ],
)
def test_constant_features_give_the_weighted_class_frequencies(class_weight, row_weights, expected):
    X, y = np.ones((200, 2)), np.repeat([0, 1, 2], [20, 60, 120])
    ensemble = SubclassAutoClassifier(class_weight=class_weight, random_state=0)
    ensemble.fit(X, y, sample_weight=np.array(row_weights)[y])
    np.testing.assert_allclose(ensemble.predict_proba(X[:1]), [expected], atol=0.03)


def test_weights_that_leave_no_row_are_refused():
    with pytest.raises(ValueError, match="every row a weight of zero"):
        SubclassAutoClassifier(class_weight={0: 0}).fit([[0], [1]], [0, 1], sample_weight=[1, 0])


def test_a_sweep_on_a_cluster_equals_cross_val_score():
    X, y = load_iris(return_X_y=True)
    folds, model = StratifiedKFold(2, shuffle=True, random_state=0), SubclassAutoClassifier(random_state=0)
    grid = sweep_ensembles({"iris": (X, y)}, {"auto": model}, cv=folds, workers=2, progress=False)
    expected = cross_val_score(model, X, y, cv=folds, scoring="neg_log_loss")
    np.testing.assert_allclose(grid.log_loss.values.ravel(), -expected, rtol=1e-6)


@given(st.lists(st.floats(0.01, 1), min_size=2, max_size=6), st.randoms())
def test_members_that_agree_replace_the_generalists_probabilities(shares, random):
    truth = np.log(shares) - np.log(sum(shares))
    shortlist = Shortlist.of(np.array([random.sample(list(truth), len(truth))]))
    pairs = np.array(list(combinations(range(len(truth)), 2)))
    answers = zip(shortlist.questions(pairs), np.diff(truth[pairs]), strict=True)
    np.testing.assert_allclose(shortlist.log_probabilities + shortlist.revisions(answers), [truth], atol=1e-9)


def test_a_member_answers_for_the_rows_that_it_will_be_asked_about():
    shortlist = Shortlist.of(log_softmax(np.random.default_rng(0).normal(scale=3, size=(50, 9)), axis=1))
    pairs = np.array(list(combinations(range(9), 2)))
    for pair, question in zip(pairs, shortlist.questions(pairs), strict=True):
        np.testing.assert_array_equal(question.rows, shortlist.rows_with(pair))
        assert (shortlist.classes[question.rows, question.second] == pair[1]).all()


@pytest.mark.parametrize("share", [0.0, 0.8])
def test_the_members_share_is_the_one_behind_the_labels(share):
    generator = np.random.default_rng(0)
    logits, revisions = generator.normal(size=(2, 20_000, 3))
    targets = (logits + share * revisions + generator.gumbel(size=logits.shape)).argmax(axis=1)
    learnt = Shortlist.of(log_softmax(logits, axis=1)).best_share(revisions, targets, np.ones(len(targets)))
    assert learnt == pytest.approx(share, abs=0.03)
