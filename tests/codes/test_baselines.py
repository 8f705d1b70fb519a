"""The ECOC baselines against their papers' definitions, which are written out here in their plainest form."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from scipy.special import expit, softmax
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from dgse import SubclassEnsembleClassifier, codes
from dgse.codes.decoding import LOSS_DECODINGS, Ballot, start_tally
from dgse.ensembles import Member, ParallelEnsemble
from dgse.ensembles.named import make_method
from dgse.model import fit_model, load_model

X, y = make_blobs([50, 30, 20, 12, 8], 3, cluster_std=4, random_state=0)
NEW = make_blobs(60, 3, centers=5, cluster_std=5, random_state=0)[0]

# Figure 1 of Allwein, Schapire and Singer (JMLR 1, 2000), with the distances that it prints.
ALLWEIN_CODE = [
    [-1, 0, -1, -1, 1, -1, -1],
    [1, -1, 0, 1, 1, 1, -1],
    [1, 0, -1, -1, -1, 1, 1],
    [-1, -1, 1, 0, -1, -1, 1],
]
ALLWEIN_OUTPUTS = [0.5, -7, -1, -2, -10, -12, 9]


def signed(code):
    return np.where(code == 2, -1, code)


@pytest.mark.parametrize(
    ("name", "printed", "winner"),
    [("plain_hamming", [3.5, 4.5, 1.5, 2.5], 2), ("loss_based", [30_133, 192_893, 162_757, 5.4], 3)],
)
def test_allweins_worked_example(name, printed, winner):
    tally, distances = start_tally(4, 1, name), 0
    for column, output in zip(np.transpose(ALLWEIN_CODE), ALLWEIN_OUTPUTS, strict=True):
        chances = expit([[-output], [output]])
        ballot = Ballot(column, 1.0, np.array([-1, 1]), chances.argmax(axis=0), chances)
        tally.add(ballot)
        distances += LOSS_DECODINGS[name].loss(ballot.margins())[0]
    assert [round(each, 1 if each < 10 else 0) for each in distances] == printed
    assert tally.probabilities().argmax() == winner


# Escalera, Pujol and Radeva's HD, ED, ELB and ELW, of a row's outputs f, a codeword m and its accuracies h.
# Their ECOC Library has the same formulas, but for one accuracy per member in place of one per class.
DISTANCES = {
    "plain_hamming": lambda f, m, h: sum((1 - np.sign(f * m)) / 2),
    "euclidean": lambda f, m, h: np.sqrt(sum((np.sign(f) - m) ** 2)),
    "loss_based": lambda f, m, h: sum(np.exp(-f * m)),
    "loss_weighted": lambda f, m, h: sum(h / sum(h) * np.exp(-f * m)) if h.any() else np.inf,
}


@pytest.mark.parametrize("learner", [LogisticRegression(C=0.01), SVC()], ids=["logistic", "svm"])
@pytest.mark.parametrize("coding", ["sparse_random", "decoc"])
def test_decodings_equal_the_formulas_on_members_trained_apart(coding, learner):
    ensemble = SubclassEnsembleClassifier(learner, coding=coding, random_state=0).fit(X, y)
    code, outputs, accuracies = signed(ensemble.code_matrix_), [], []
    for column in code.T:
        learner.fit(X[column[y] != 0], column[y][column[y] != 0])
        outputs.append(learner.decision_function(NEW))
        accuracies.append([np.mean(learner.predict(X[y == label]) == column[label]) for label in range(5)])
    words = list(zip(code, np.transpose(accuracies), strict=True))
    for name, distance in DISTANCES.items():
        expected = np.array([[distance(f, m, h) for m, h in words] for f in np.transpose(outputs)])
        np.testing.assert_array_equal(
            ensemble.set_params(decoding=name).predict(NEW), expected.argmin(axis=1)
        )


def test_loss_based_decoding_of_one_against_all_is_scikit_learns_one_vs_rest():
    ours = SubclassEnsembleClassifier(LogisticRegression(), coding="ova", decoding="loss_based").fit(X, y)
    theirs = OneVsRestClassifier(LogisticRegression()).fit(X, y)
    np.testing.assert_array_equal(ours.predict(NEW), theirs.predict(NEW))


@pytest.mark.parametrize("name", LOSS_DECODINGS)
def test_running_sums_equal_the_public_function_at_every_size(name):
    def called(code, support, weights, margins, class_accuracy):
        return LOSS_DECODINGS[name](code, support, weights, margins, class_accuracy)

    ensemble = SubclassEnsembleClassifier(GaussianNB(), decoding=name).fit(X, y)
    by_name = list(ensemble.staged_predict_proba(NEW))
    assert (by_name[0] > 0).any(axis=0).sum() == 2
    np.testing.assert_allclose(
        list(ensemble.set_params(decoding=called).staged_predict_proba(NEW)), by_name, atol=1e-9
    )


class AllButOne(ParallelEnsemble):
    def member(self, plan, index, training):
        return Member(column=np.roll(np.arange(training.n_classes), index))


def test_a_decoder_of_any_ensemble_gets_margins_and_accuracy_by_class():
    given, weights = {}, np.random.default_rng(0).uniform(size=len(y))

    def decoding(matrix, chances, votes, *, class_accuracy, margins):
        given.update(margins=margins, accuracy=class_accuracy)
        return softmax(margins.sum(axis=2), axis=1)

    ensemble = AllButOne(LogisticRegression(C=0.01), n_estimators=2)
    ensemble.decoding = decoding
    ensemble.fit(X, y, sample_weight=weights).predict(NEW)
    first = ensemble.estimators_[0]  # it leaves class 0 out, and calls the others by their labels
    recall = recall_score(y, first.predict(X), average=None, sample_weight=weights)
    np.testing.assert_allclose(given["accuracy"][:, 0], recall)
    logits = first.decision_function(NEW)
    leads = [logits[:, own] - np.delete(logits, own, axis=1).max(axis=1) for own in range(4)]
    np.testing.assert_allclose(given["margins"][:, :, 0].T, [np.zeros(len(NEW)), *leads], atol=1e-9)


@pytest.mark.parametrize(
    "decoding", [lambda code, margins, class_accuracy: 0, lambda c, s, w, margin: 0, lambda c: 0]
)
def test_a_decoder_with_other_parameters_is_refused_before_training(decoding):
    with pytest.raises(ValueError, match=r"takes \(code, support, weights\), and then"):
        SubclassEnsembleClassifier(GaussianNB(), decoding=decoding).fit(X, y)


@pytest.mark.parametrize(
    "method",
    [
        "sparse_ecoc(learner=tree, decoding=plain_hamming)",
        "decoc(learner=nb, decoding=euclidean)",
        "ovo(learner=svm, decoding=loss_based)",
        "subclass_mi(decoding=loss_weighted)",
    ],
)
def test_a_model_with_a_baseline_is_saved_as_data(tmp_path, method):
    rows, ensemble = pd.DataFrame(NEW, columns=list("abc")), make_method(method).set_params(random_state=0)
    fit_model(pd.DataFrame(X, columns=list("abc")).assign(y=y), method, target="y").save(tmp_path / "m.dgse")
    loaded = load_model(tmp_path / "m.dgse")  # a pickle would need trust=True
    np.testing.assert_array_equal(loaded.predict(rows), ensemble.fit(X, y).predict(NEW))
    np.testing.assert_allclose(loaded.predict_proba(rows), ensemble.predict_proba(NEW), atol=1e-6)


def least_distance(code):
    return min((len(one) - one @ other) / 2 for one, other in combinations(code, 2))


def test_a_sparse_code_has_allweins_length_symbols_and_distance():
    code = signed(codes.check_code(codes.sparse_random_code(11, 0)))
    assert code.shape == (11, 52)  # ceil(15 log2 11)
    np.testing.assert_allclose(
        [np.mean(code == symbol) for symbol in (0, 1, -1)], [0.5, 0.25, 0.25], atol=0.06
    )
    # The best of 10,000 draws is at least as good as each of 200 that are drawn as the paper says.
    draws = np.random.default_rng(0).choice([0, 0, 1, -1], (200, *code.shape))
    assert least_distance(code) >= max(map(least_distance, draws))
    assert not np.array_equal(code, signed(codes.sparse_random_code(11, 1)))


@pytest.mark.parametrize("n_classes", [2, 3, 4])
def test_a_sparse_code_of_few_classes_is_valid(n_classes):
    codes.check_code(codes.sparse_random_code(n_classes, 0), n_classes)


def quadratic_information(kernel, side):
    """Torkkola's V_IN + V_ALL - 2 V_BTW, which is DECOC's criterion, as sums over pairs of rows."""
    halves = [side, ~side]
    within = sum(kernel[half][:, half].sum() for half in halves)
    overall = sum(half.mean() ** 2 for half in halves) * kernel.sum()
    between = sum(half.mean() * kernel[half].sum() for half in halves)
    return (within + overall - 2 * between) / len(side) ** 2


@pytest.mark.parametrize("seed", range(6))
def test_each_split_of_decoc_is_the_best_that_an_exhaustive_search_finds(seed):
    points, labels = make_blobs([5, 30, 12, 20, 8, 16, 9], 3, cluster_std=3, random_state=seed)
    squared = pdist(points / points.std(axis=0), "sqeuclidean")
    kernel = np.exp(-squareform(squared) / (2 * np.median(squared)))
    code, nodes = codes.check_code(codes.decoc_code(points, labels)), [tuple(range(7))]
    assert code.shape == (7, 6)
    for column in code.T:
        nodes.remove(classes := tuple(np.flatnonzero(column)))
        nodes += [tuple(np.flatnonzero(column == symbol)) for symbol in (1, 2)]
        rows = np.isin(labels, classes)
        sets = [each for size in range(1, len(classes)) for each in combinations(classes, size)]
        found = {
            each: quadratic_information(kernel[rows][:, rows], np.isin(labels[rows], each)) for each in sets
        }
        assert found[nodes[-1]] == pytest.approx(max(found.values()))


def test_decoc_is_a_coding_function_for_any_form_of_rows():
    by_name = SubclassEnsembleClassifier(GaussianNB(), coding="decoc").fit(X, y).code_matrix_
    given = SubclassEnsembleClassifier(GaussianNB(), coding=codes.decoc_code).fit(X, y).code_matrix_
    for code in (given, codes.decoc_code(sparse.csr_array(X), y), codes.decoc_code(pd.DataFrame(X), y)):
        np.testing.assert_array_equal(code, by_name)


def test_decoc_halves_classes_that_nothing_tells_apart():
    assert np.count_nonzero(codes.decoc_code(np.zeros((64, 2)), np.arange(64)), axis=1).tolist() == [6] * 64
