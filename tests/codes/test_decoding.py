from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dgse import codes
from dgse.codes.decoding import Ballot, Tally
from tests.papers import TABLE_ONE


def count(code, weights, probabilities, rule="hamming"):
    tally = Tally(len(code), np.shape(probabilities[0])[1], rule)
    for column, weight, chances in zip(
        np.transpose(code), weights, map(np.array, probabilities), strict=True
    ):
        tally.add(Ballot(column, weight, np.unique(column[column != 0]), chances.argmax(axis=0), chances))
    return tally


def test_worked_example_on_the_papers_matrix():
    votes = [2, 3, 2, 1, 1, 3, 2, 1, 5, 1]
    weights = [1.0, 0.9, 0.8, 0.7, 0.6, 0.5, 1.0, 0.9, 0.8, 0.7]
    certain = [(np.unique(c[c != 0]) == v)[:, None] * 1.0 for c, v in zip(TABLE_ONE.T, votes, strict=True)]
    tally = count(TABLE_ONE, weights, certain)
    by_hand = [
        (1.0 + 0.8 + 0.5 + 0.8) / 4,
        (1.0 + 0.5 + 1.0 + 0.9 + 0.8) / 6,
        (0.9 + 0.8) / 6,
        (0.9 + 0.8 + 0.8) / 7,
        (0.8 + 0.7 + 0.6 + 0.8) / 6,
        0.7 / 7,
    ]
    np.testing.assert_allclose(tally.distances().ravel(), by_hand)
    assert tally.probabilities().argmax() == 5


@pytest.mark.parametrize(("last", "winner"), [(0.6, 0), (0.9, 1)])
def test_ties_go_to_the_soft_scores_then_to_class_order(last, winner):
    cycle = [[1, 0, 1], [2, 1, 0], [0, 2, 2]]  # 0 beats 1, 1 beats 2, 2 beats 0
    tally = count(cycle, [1, 1, 1], [[[0.6], [0.4]], [[last], [1 - last]], [[0.4], [0.6]]])
    assert np.ptp(tally.distances()) == 0
    assert tally.probabilities().argmax() == winner


def test_the_vote_overrules_the_probabilities_only_under_hamming():
    members = [[[0.51], [0.49]], [[0.51], [0.49]], [[0.01], [0.99]]]
    assert count([[1] * 3, [2] * 3], [1] * 3, members).probabilities().argmax() == 0
    assert count([[1] * 3, [2] * 3], [1] * 3, members, "likelihood").probabilities().argmax() == 1


def test_repeating_a_code_does_not_sharpen_its_probabilities():
    for copies in (1, 7):
        tally = count([[1] * copies, [2] * copies], [1] * copies, [[[0.8], [0.2]]] * copies, "likelihood")
        np.testing.assert_allclose(tally.probabilities(), [[0.8, 0.2]])


@given(st.integers(2, 9), st.integers(0, 999), st.sampled_from(["hamming", "likelihood"]))
def test_decoding_follows_the_formula_alone_or_in_a_batch(n_classes, seed, rule):
    generator = np.random.default_rng(seed)
    code = codes.equidistant_code(n_classes) if seed % 2 else codes.random_code(n_classes, seed)
    # Coarse values, so that ties are common.
    tenths = generator.integers(7, 11, code.shape[1])
    raw = [generator.integers(1, 4, (column.max(), 6)) for column in code.T]
    members = [values / values.sum(axis=0) for values in raw]
    together = count(code, tenths / 10, members, rule).probabilities()
    np.testing.assert_allclose(together.sum(axis=1), 1)
    for row in range(6):
        alone = count(code, tenths / 10, [chances[:, [row]] for chances in members], rule).probabilities()
        np.testing.assert_allclose(alone[0], together[row], rtol=1e-12)
        assert alone.argmax() == together[row].argmax()
        if rule == "hamming":
            votes = np.array([chances[:, row].argmax() + 1 for chances in members])
            exact = [
                Fraction(int(tenths[(word != 0) & (word != votes)].sum()), int((word != 0).sum()))
                for word in code
            ]
            assert exact[alone.argmax()] == min(exact)
