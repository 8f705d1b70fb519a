from itertools import combinations
from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist, pdist

from dgse import codes
from dgse.codes.hierarchical import centroid_linkage, mutual_information_linkage


def is_valid(code):
    """The definition, by brute force."""
    learns = all(len(set(column) - {0}) >= 2 for column in code.T)
    return learns and separates(code)


def separates(code):
    return all(any(a and b and a != b for a, b in zip(*rows, strict=True)) for rows in combinations(code, 2))


def partitions(code):
    return [
        frozenset(frozenset(np.flatnonzero(column == symbol)) for symbol in set(column) - {0})
        for column in code.T
    ]


@pytest.mark.parametrize("n_classes", [*range(3, 13), 14, 20, 26])
def test_default_code_is_exactly_equidistant(n_classes):
    code = codes.equidistant_code(n_classes)
    pairs = list(combinations(code, 2))
    assert len({np.sum((a != 0) & (b != 0)) for a, b in pairs}) == 1
    assert len({np.sum(a != b) for a, b in pairs}) == 1
    assert codes.code_imbalance(code) == 0
    assert len(set(partitions(code))) == code.shape[1]
    assert is_valid(code)


@pytest.mark.parametrize(("n_classes", "n_triples"), [(6, 10), (8, 56), (10, 30), (11, 55), (100, 3300)])
def test_triple_layers_are_the_smallest(n_classes, n_triples):
    code = codes.equidistant_code(n_classes, block_sizes=[3])
    assert code.shape[1] == n_triples
    assert codes.code_imbalance(code) == 0


@pytest.mark.parametrize("n_classes", [5, 10])
def test_pairs_come_first_in_rounds(n_classes):
    takes_part = codes.equidistant_code(n_classes) != 0
    assert (takes_part[:, : comb(n_classes, 2)].sum(axis=0) == 2).all()
    for start in range(0, comb(n_classes, 2), n_classes // 2):
        assert takes_part[:, start : start + n_classes // 2].sum(axis=1).max() == 1


def test_large_blocks_give_a_short_code_and_show_their_imbalance():
    code = codes.equidistant_code(100, block_sizes=[20])
    shared = [np.sum((a != 0) & (b != 0)) for a, b in combinations(code, 2)]
    assert code.shape[1] < 100
    assert min(shared) >= 1
    assert codes.code_imbalance(code) == max(shared) - min(shared)


@given(st.integers(2, 14), st.integers(2, 14), st.integers(0, 99))
def test_every_built_code_is_valid(n_classes, block_size, seed):
    points = np.random.default_rng(seed).integers(0, 3, (n_classes, 2))
    for code in (
        codes.equidistant_code(n_classes, [min(block_size, n_classes)]),
        codes.one_vs_one_code(n_classes),
        codes.one_vs_all_code(n_classes),
        codes.random_code(n_classes, seed),
        codes.hierarchical_code(linkage(pdist(points), "average")),
    ):
        assert len(code) == n_classes
        assert is_valid(code)
        assert len(set(partitions(code))) == code.shape[1]


def test_exhaustive_code_has_every_subset():
    subsets = {tuple(np.flatnonzero(column)) for column in codes.exhaustive_code(7).T}
    assert subsets == {block for size in (2, 3, 4) for block in combinations(range(7), size)}


@given(
    arrays(
        int, st.tuples(st.integers(2, 4), st.integers(1, 7)), elements=st.integers(-1, 3), fill=st.nothing()
    )
)
def test_validation_agrees_with_the_definition(code):
    if is_valid(code):
        np.testing.assert_array_equal(codes.check_code(code), code)
        shortest = codes.shortest_valid_prefix(code)
        assert separates(code[:, :shortest])
        assert not separates(code[:, : shortest - 1])
    else:
        with pytest.raises(ValueError, match=r"nothing to learn|apart"):
            codes.check_code(code)


@pytest.mark.parametrize(
    ("build", "reason"),
    [
        (lambda: codes.check_code([1, 2]), "2-D"),
        (lambda: codes.check_code([[1, 2], [1]]), "same length"),
        (lambda: codes.check_code([[1.5], [2]]), "integers"),
        (lambda: codes.check_code([[1], [2]], 3), "2 rows but there are 3 classes"),
        (lambda: codes.check_code([[1, 1], [2, 1]]), "Column 1"),
        (lambda: codes.equidistant_code(1), "from 2 to"),
        (lambda: codes.equidistant_code(5, [1]), "at least 2"),
        (lambda: codes.equidistant_code(5, [6]), "at least 6 classes"),
        (lambda: codes.exhaustive_code(100), "4,087,875 columns.*block_sizes"),
        (lambda: codes.equidistant_code(1000), "too large"),
    ],
)
def test_impossible_codes_are_refused_with_the_reason(build, reason):
    with pytest.raises(ValueError, match=reason):
        build()


def test_hierarchical_code_of_a_known_tree():
    code = codes.hierarchical_code(linkage([[0], [1], [10], [12], [100]], "average"))
    cuts = [[1, 1, 1, 1, 2], [1, 1, 2, 2, 3], [1, 1, 2, 3, 4]]
    nodes_below_root = [[1, 1, 2, 2, 0], [0, 0, 1, 2, 0], [1, 2, 0, 0, 0]]
    assert code.T.tolist() == cuts + nodes_below_root


def test_mutual_information_matches_its_formula():
    targets = np.repeat([0, 1, 2], [3, 20, 9])
    points = np.random.default_rng(0).normal(size=(32, 2)) + targets[:, None]
    points /= points.std(axis=0)
    bandwidth = np.median(pdist(points, "sqeuclidean"))

    def overlap(a, b):
        return np.exp(
            -cdist(points[targets == a], points[targets == b], "sqeuclidean") / (2 * bandwidth)
        ).mean()

    expected = [overlap(a, a) + overlap(b, b) - 2 * overlap(a, b) for a, b in combinations(range(3), 2)]
    np.testing.assert_allclose(mutual_information_linkage(points, targets, 0), linkage(expected, "average"))


def test_mutual_information_sees_shape_where_centroids_do_not():
    generator = np.random.default_rng(0)
    blob, ring = generator.normal(size=(100, 2)) * 0.3, generator.normal(size=(100, 2))
    ring *= 4 / np.linalg.norm(ring, axis=1, keepdims=True)
    points, targets = np.vstack([blob, ring - ring.mean(axis=0), blob + 0.4]), np.repeat([0, 1, 2], 100)
    assert centroid_linkage(points, targets)[0, :2].tolist() == [0, 1]
    assert mutual_information_linkage(points, targets, 0)[0, :2].tolist() == [0, 2]
