import math
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from dgse import PAMSelector
from dgse.selection import geometry
from dgse.selection.base import fit_measured, measure_features
from dgse.support import memory


def distances(X, **options):
    measured = measure_features(PAMSelector(**options), X)
    return measured.distances.astype(float) * measured.unit


@pytest.fixture
def X():
    return np.random.default_rng(0).normal(size=(40, 7))


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize(("metric", "scipy_name"), [("euclidean", "euclidean"), ("manhattan", "cityblock")])
def test_distances_match_scipy_across_tiles(metric, scipy_name, standardize):
    X = np.random.default_rng(0).normal(3, 2, size=(9, geometry._TILE + 45))
    columns = ((X - X.mean(axis=0)) / X.std(axis=0) if standardize else X).T
    measured = distances(X, metric=metric, standardize=standardize)
    assert_allclose(measured, cdist(columns, columns, scipy_name), rtol=1e-9)
    assert_array_equal(measured, measured.T)


def test_correlation_ignores_sign_and_scale(X):
    X[:, 1] = 5 - 3 * X[:, 0]
    measured = distances(X, metric="correlation", standardize=False)
    assert_allclose(measured, 1 - np.abs(np.corrcoef(X.T)), atol=1e-9)
    assert measured[0, 1] == 0


@pytest.mark.parametrize("metric", geometry.METRICS)
def test_standardised_distances_ignore_magnitude_and_offset(X, metric):
    X = np.round(X * 100)
    scales = [1e-300, 1e-160, 1, 1, 1, 1e160, 5e305]
    offsets = [0, 0, 1e15, -1e12, 0, 0, 0]
    assert_allclose(distances(X * scales + offsets, metric=metric), distances(X, metric=metric), rtol=1e-9)


@pytest.mark.parametrize(
    "distort",
    [
        pytest.param(lambda X: X + 1e12, id="large offset"),
        pytest.param(lambda X: X + 1e9 * X[:, :1], id="nearly equal columns"),
        pytest.param(lambda X: X * 1e-300, id="tiny"),
        pytest.param(lambda X: X * 1e305, id="huge"),
        pytest.param(lambda X: X * [1e-200, 1e-200, 1, 1, 1e9, 1e200, 1e200], id="mixed"),
    ],
)
def test_unscaled_distances_stay_accurate(X, distort):
    X = distort(X)
    euclidean = [[math.dist(first, second) for first in X.T] for second in X.T]
    assert_allclose(distances(X, standardize=False), euclidean, rtol=1e-9)
    assert_allclose(
        distances(X, standardize=False, metric="manhattan"), cdist(X.T, X.T, "cityblock"), rtol=1e-9
    )


def test_columns_at_both_ends_of_the_float_range_still_give_k_features(X):
    X *= [1e-320, 1e-320, 1, 1, 1, 1e307, 1e307]
    assert {5, 6} < set(PAMSelector(3, standardize=False).fit(X).medoid_indices_)


@pytest.mark.parametrize(
    "convert", [sparse.csr_array, sparse.csc_matrix, np.asfortranarray, np.float32, list]
)
def test_the_container_does_not_matter(X, convert):
    X = np.round(X)
    X[:, 2] = 0
    assert_array_equal(distances(convert(X)), distances(X))


def test_one_geometry_serves_every_k_from_many_threads():
    X = np.random.default_rng(0).normal(size=(3000, 30))
    y, untouched = np.arange(3000) % 3, X.copy()
    measured = pickle.loads(pickle.dumps(measure_features(PAMSelector(k=999), X)))
    before = measured.distances.copy()
    assert before.nbytes < sys.getsizeof(measured) < 2 * before.nbytes
    assert len(pickle.dumps(measured)) < 2 * before.nbytes

    def fit(k):
        return fit_measured(PAMSelector(k, representative="relevance"), measured, X, y).get_support()

    with ThreadPoolExecutor(4) as threads:
        for k, support in enumerate(threads.map(fit, range(1, 9)), start=1):
            assert_array_equal(support, PAMSelector(k, representative="relevance").fit(X, y).get_support())
    assert_array_equal(measured.distances, before)
    assert_array_equal(X, untouched)


def test_wide_data_is_held_in_single_precision_and_still_clusters():
    rng = np.random.default_rng(0)
    truth = np.arange(4100) % 20
    X = 1e100 * (rng.normal(size=(30, 20))[:, truth] + 0.05 * rng.normal(size=(30, 4100)))
    selector = PAMSelector(20, standardize=False)
    measured = measure_features(selector, X)
    fit_measured(selector, measured, X, None)
    assert measured.distances.dtype == np.float32
    assert_array_equal(truth[selector.medoid_indices_][selector.labels_], truth)
    total = cdist(X.T[selector.medoid_indices_], X.T).min(axis=0).sum()
    assert selector.inertia_ == pytest.approx(total, rel=1e-6)


def test_a_width_that_cannot_fit_is_refused_with_the_estimate():
    X = np.repeat([[0.0], [1.0]], 2_000_000, axis=1)
    with pytest.raises(ValueError, match=r"2,000,000 features of 2 rows needs about 16,000\.0 GB of memory"):
        PAMSelector().fit(X)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        pytest.param({}, [], id="no control groups"),
        pytest.param(
            {"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "500\n"}, [500], id="container"
        ),
        pytest.param(
            {
                "proc/self/cgroup": "0::/job/step\n",
                "sys/fs/cgroup/job/step/memory.max": "max\n",
                "sys/fs/cgroup/job/memory.max": "700\n",
            },
            [700],
            id="batch job",
        ),
        pytest.param(
            {
                "proc/self/cgroup": "5:cpu:/docker/a\n4:memory:/docker/a\n",
                "sys/fs/cgroup/memory/memory.limit_in_bytes": "900\n",
            },
            [900],
            id="version 1 container",
        ),
    ],
)
def test_control_group_limits_are_found(tmp_path, files, expected):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(memory.cgroup_limits(tmp_path)) == expected


def test_a_container_limit_counts_however_large_the_machine(monkeypatch):
    monkeypatch.setattr(memory, "cgroup_limits", lambda: [10**9])
    with pytest.raises(ValueError, match=r"needs about 1\.6 GB of memory, but only 0\.\d GB"):
        PAMSelector().fit(np.random.default_rng(0).normal(size=(3, 20_000)))
