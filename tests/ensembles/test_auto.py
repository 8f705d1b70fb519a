from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from joblib import parallel_config
from scipy.special import log_softmax
from scipy.stats import norm
from sklearn.base import clone
from sklearn.datasets import make_blobs, make_classification
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from dgse import SubclassAutoClassifier
from dgse.ensembles.auto.members import PoolVerdicts
from dgse.ensembles.auto.panel import choose_panel
from dgse.learners.experts.boosting import BoostingExpert
from dgse.learners.experts.gaussian import LinearExpert
from dgse.learners.experts.rows import Shape
from dgse.runtime.pairs import PairBlend
from dgse.runtime.pool import Shortlist
from dgse.sweep import sweep_ensembles

SHAPES = st.builds(Shape, st.integers(4, 10**7), st.integers(1, 3000), st.integers(2, 1000))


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


@pytest.fixture(scope="module")
def rings():
    """Three pairs of classes, far apart. In the first two pairs one class surrounds the other."""
    y = np.tile(np.arange(6), 200)
    X = np.random.default_rng(0).normal(size=(1200, 3)) * np.where(np.isin(y, [1, 3]), 3, 0.5)[:, None]
    X += 30 * np.eye(3)[y // 2] - 30 * (y == 5)[:, None]
    labels = np.array(list("abcdef"))[y]
    return X[:600], labels[:600], X[600:], labels[600:]


@pytest.fixture(scope="module")
def revised(rings):
    return SubclassAutoClassifier(["linear"], random_state=0).fit(*rings[:2])


def test_pairs_that_the_pool_cannot_tell_apart_get_members(rings, revised):
    assert sorted(map("".join, revised.pairs_[:2])) == ["ab", "cd"]
    assert revised.confusion_[:2].sum() > 0.9
    assert len(revised.estimators_) == len(revised.weights_) == len(revised.pairs_) < 6
    assert list(revised.estimators_[0].expert_weights_) == ["trees", "focused_svm", "svm"]
    for pair, column in zip(revised.pairs_, revised.code_.T, strict=True):
        assert revised.classes_[column > 0].tolist() == pair.tolist()
    assert revised.score(*rings[2:]) > 0.95


def test_no_member_is_kept_where_the_pool_is_as_good(fitted):
    assert fitted.code_.shape == (10, 0)
    assert fitted.member_share_ == 0


def test_a_costly_expert_that_adds_nothing_has_one_trial(monkeypatch):
    fits, fit = [], BoostingExpert.fit
    monkeypatch.setattr(BoostingExpert, "fit", lambda *arguments: fits.append(1) or fit(*arguments))
    X, y = make_blobs(400, 20, centers=3, cluster_std=3, random_state=0)
    ensemble = SubclassAutoClassifier(["boosting", "linear"], random_state=0).fit(X, y)
    assert (len(fits), ensemble.expert_weights_["boosting"]) == (1, 0)


def test_a_long_table_is_fitted_once(monkeypatch):
    sizes, fit = [], LinearExpert.fit
    monkeypatch.setattr(
        LinearExpert, "fit", lambda self, rows, *rest: sizes.append(len(rows)) or fit(self, rows, *rest)
    )
    X, y = make_blobs(100_000, centers=[[0, 0], [20, 0]], random_state=0)
    assert SubclassAutoClassifier(["linear"], random_state=0).fit(X, y).score(X, y) == 1
    assert sizes == [96_000]


def test_accuracy_and_confidence_are_near_the_bayes_rate(twins, fitted):
    bayes = norm.cdf(np.sqrt(5) / 2)
    assert fitted.score(*twins[2:]) == pytest.approx(bayes, abs=0.06)
    assert fitted.predict_proba(twins[2]).max(axis=1).mean() == pytest.approx(bayes, abs=0.06)


def test_a_row_gets_the_same_answer_alone_or_in_a_batch(twins, fitted, rings, revised):
    for model, (seen, _, new, _) in (fitted, twins), (revised, rings):
        X = np.vstack([seen[:20], new[:20], np.full((1, new.shape[1]), 1e300)])
        alone = np.vstack([model.predict_proba(row[None]) for row in X])
        np.testing.assert_allclose(alone, model.predict_proba(X), rtol=0, atol=1e-10, equal_nan=False)


def test_a_member_is_asked_only_about_rows_near_its_classes(rings, revised, monkeypatch):
    asked, log_odds = [], PairBlend.log_odds
    monkeypatch.setattr(PairBlend, "log_odds", lambda self, X: asked.append(len(X)) or log_odds(self, X))
    revised.predict(rings[2])
    assert 0 < sum(asked) < len(rings[2])


def test_jobs_do_not_change_the_result(twins, fitted, rings, revised):
    for model, (X, y, new, _) in (fitted, twins), (revised, rings):
        with parallel_config("threading"):
            parallel = clone(model).set_params(n_jobs=2).fit(X, y)
        np.testing.assert_array_equal(parallel.predict_proba(new), model.predict_proba(new))


class KnowsTheRule(GaussianNB):
    def predict_proba(self, X):
        return np.eye(2)[X[:, 0].astype(int) % 2]


def test_a_classifier_of_ones_own_gets_the_raw_features_and_the_weight_that_it_earns():
    X = np.random.default_rng(0).integers(10**6, size=(400, 2))
    y, own = np.array(["even", "odd"])[X[:, 0] % 2], KnowsTheRule()
    ensemble = SubclassAutoClassifier({"own": own, "lda": "linear"}, random_state=0).fit(X[:200], y[:200])
    assert list(ensemble.expert_weights_) == ["own", "lda"]
    assert ensemble.score(X[200:], y[200:]) == 1
    assert not hasattr(own, "classes_")


def test_a_classifier_that_takes_no_weights_may_be_sampled_but_not_weighted():
    X, y = make_blobs([2700, 300], centers=[[0, 0], [20, 0]], random_state=0)
    ensemble = SubclassAutoClassifier({"knn": KNeighborsClassifier()}, budget=1e-3, random_state=0)
    assert ensemble.fit(X, y).score(X, y) == 1
    with pytest.raises(ValueError, match="takes no sample_weight"):
        ensemble.fit(X, y, sample_weight=np.arange(3000))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"experts": ["forest"]}, "Unknown expert 'forest'. Choose from boosting"),
        ({"experts": []}, "experts is empty"),
        ({"experts": [GaussianNB()]}, "dict of name to classifier"),
        ({"experts": {"mine": GaussianNB}}, "'mine' must be an instance"),
        ({"budget": 0}, "positive number of seconds"),
        ({"budget": "1m"}, "positive number of seconds"),
    ],
)
def test_bad_parameters_are_refused_with_their_cause(parameters, message):
    with pytest.raises(ValueError, match=message):
        SubclassAutoClassifier(**parameters).fit(np.arange(150.0)[:, None], np.arange(150) % 50)


@given(SHAPES, st.floats(0.01, 10**4))
def test_a_plan_keeps_within_its_budget_and_says_what_it_cut(shape, budget):
    default, panel = (choose_panel(None, shape, limit, shape.n_rows) for limit in (None, budget))
    assert panel.seconds <= budget or len(panel.experts) == 1
    assert bool(panel.left_out) == (budget < default.seconds)
    assert {f"the expert {name}" for name in default.experts.keys() - panel.experts} <= set(panel.left_out)


def test_an_expert_that_does_not_suit_the_table_is_used_only_if_there_is_no_other():
    X, y = make_blobs(30, centers=[[0, 0], [20, 0], [0, 20]], random_state=0)
    assert list(SubclassAutoClassifier(["boosting", "linear"]).fit(X, y).expert_weights_) == ["linear"]
    assert SubclassAutoClassifier("boosting", random_state=0).fit(X, y).score(X, y) > 0.9


def test_deep_boosting_and_regions_join_only_long_tables():
    short, long = (
        choose_panel(None, Shape(n_rows, 10, 3), None, n_rows).experts for n_rows in (9000, 90_000)
    )
    assert long.keys() - short.keys() == {"deep_boosting", "regions"}


def test_a_generous_budget_changes_only_long_tables():
    default, generous = SubclassAutoClassifier(), SubclassAutoClassifier(budget=10**4)
    assert generous.estimate_seconds(5000, 10, 10) == default.estimate_seconds(5000, 10, 10)
    assert generous.estimate_seconds(10**6, 10, 10) > 3 * default.estimate_seconds(10**6, 10, 10)


def test_under_a_tight_budget_the_fit_samples_rows_and_leaves_experts_out():
    X, y = make_classification(6000, class_sep=2, random_state=0)
    ensemble = SubclassAutoClassifier(budget=0.1, random_state=0).fit(X[:5000], y[:5000])
    assert ensemble.left_out_[0] == "all but 2,000 of the 5,000 rows"
    assert len(ensemble.expert_weights_) + len(ensemble.left_out_[1:]) == 9 > len(ensemble.expert_weights_)
    assert ensemble.score(X[5000:], y[5000:]) > 0.9


def test_with_groups_it_does_not_trust_what_only_recognises_a_subject():
    generator = np.random.default_rng(0)
    subjects = np.arange(240) // 4
    X = generator.normal(size=(60, 4))[subjects] + generator.normal(scale=0.01, size=(240, 4))
    y, strangers = subjects % 3, generator.normal(size=(200, 4))
    grouped = SubclassAutoClassifier(random_state=0).fit(X, y, groups=subjects)
    fooled = SubclassAutoClassifier(random_state=0).fit(X, y)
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


def test_a_sweep_on_a_cluster_equals_cross_val_score(rings, revised):
    folds, data = StratifiedKFold(2, shuffle=True, random_state=0), rings[:2]
    models = {"pool": SubclassAutoClassifier(random_state=0), "with members": clone(revised)}
    grid = sweep_ensembles({"rings": data}, models, cv=folds, workers=2, batch=1, progress=False)
    expected = [cross_val_score(model, *data, cv=folds, scoring="neg_log_loss") for model in models.values()]
    np.testing.assert_allclose(grid.log_loss.values[0], -np.array(expected), rtol=1e-6)


@given(st.lists(st.floats(0.01, 1), min_size=2, max_size=6), st.randoms())
def test_members_that_agree_replace_the_generalists_probabilities(shares, random):
    truth = np.log(shares) - np.log(sum(shares))
    shortlist = Shortlist.of(np.array([random.sample(list(truth), len(truth))]))
    pairs = np.array(list(combinations(range(len(truth)), 2)))
    answers = zip(shortlist.questions(pairs).values(), np.diff(truth[pairs]), strict=True)
    np.testing.assert_allclose(shortlist.log_probabilities + shortlist.revisions(answers), [truth], atol=1e-9)


def test_a_member_is_asked_about_the_rows_on_which_both_its_classes_are_likely():
    logs = log_softmax(np.random.default_rng(0).normal(scale=3, size=(50, 9)), axis=1)
    likely = (logs > np.log(1e-3)) & (logs >= np.sort(logs)[:, [-6]])
    shortlist, pairs = Shortlist.of(logs), np.array(list(combinations(range(9), 2)))
    questions = shortlist.questions(pairs)
    assert list(questions) == np.flatnonzero(likely[:, pairs].all(axis=2).any(axis=0)).tolist()
    for index, question in questions.items():
        np.testing.assert_array_equal(question.rows, np.flatnonzero(likely[:, pairs[index]].all(axis=1)))
        assert (shortlist.classes[question.rows, question.second] == pairs[index, 1]).all()


@pytest.mark.parametrize("share", [0.0, 0.8])
def test_the_members_share_is_the_one_behind_the_labels(share):
    generator = np.random.default_rng(0)
    logits, revisions = generator.normal(size=(2, 20_000, 3))
    targets = (logits + share * revisions + generator.gumbel(size=logits.shape)).argmax(axis=1)
    verdicts = PoolVerdicts(Shortlist.of(log_softmax(logits, axis=1)), targets, np.ones(len(targets)))
    learnt = verdicts.best_share(revisions)
    assert learnt == pytest.approx(share, abs=0.03)
