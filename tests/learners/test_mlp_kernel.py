import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.special import log_softmax

from dgse.learners.mlp.kernel import network
from dgse.runtime.simd import elementary, forward, vector
from dgse.runtime.simd.products import PANEL
from dgse.runtime.simd.vector import LANES, load, store


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("exp", np.linspace(-40, 40, 2**20)),
        ("log", np.r_[np.linspace(1, 4, 2**19), np.geomspace(1, 1e30, 2**19)]),
        ("tanh", np.r_[np.linspace(-12, 12, 2**20), np.geomspace(1e-30, 1e38, 2**15 - 2), 0, -np.inf]),
    ],
)
def test_elementary_functions_keep_their_error_bound(name, arguments):
    function = getattr(elementary, name)

    @numba.njit
    def apply_in_place(values):
        for index in range(len(values)):
            store(values, index, 0, function(load(values, index, 0)))

    values = arguments.astype(np.float32)
    expected = getattr(np, name)(values.astype(np.float64))
    apply_in_place(values.reshape(-1, 1, LANES))
    np.testing.assert_allclose(values, expected, rtol=5e-7)


@numba.njit
def compiled_loss(problem, points, at, into):
    return network.loss_and_gradient(problem, points, at, into)


def tiled(table):
    padded = np.pad(table, [(0, -len(table) % LANES), (0, 0)]).astype(np.float32)
    return np.ascontiguousarray(padded.reshape(-1, LANES, table.shape[1]).transpose(0, 2, 1))


def padded(layer):
    return np.pad(layer, [(0, len(layer) % 2), (0, -layer.shape[1] % PANEL)])


@given(st.integers(1, 70), st.integers(1, 6), st.integers(1, 11), st.integers(2, 7))
@example(network.BLOCK * LANES + 33, 3, 10, 3)
def test_gradient_matches_finite_differences(n_rows, n_features, n_hidden, n_classes):
    random = np.random.default_rng(0)
    X = np.c_[np.ones(n_rows), random.uniform(-1, 1, (n_rows, n_features))]
    labels, weights, penalty = random.integers(n_classes, size=n_rows), random.uniform(0.1, 1, n_rows), 0.3
    first, second = (
        random.normal(size=(1 + n_features, n_hidden)),
        random.normal(size=(1 + n_hidden, n_classes)),
    )
    trainable = np.ones_like(second)
    trainable[:, 0] = n_classes > 2
    second *= trainable

    def plain_loss():
        logits = np.tanh(X @ first) @ second[1:] + second[0]
        errors = -log_softmax(logits, axis=1)[np.arange(n_rows), labels]
        return (weights @ errors + penalty / 2 * (np.sum(first[1:] ** 2) + np.sum(second[1:] ** 2))) / sum(
            weights
        )

    def differences(layer):
        slopes = np.zeros_like(layer)
        for index, value in np.ndenumerate(layer.copy()):
            for sign in 1, -1:
                layer[index] = value + sign * 1e-5
                slopes[index] += sign * plain_loss() / 2e-5
            layer[index] = value
        return slopes

    def flat(*layers):
        values = np.concatenate([padded(layer).ravel() for layer in layers])
        return np.pad(values, (0, -len(values) % LANES))

    points = np.stack([flat(first, second)] * 2).astype(np.float32).reshape(2, -1, LANES)
    work = allocate(
        network.BLOCK, n_hidden, n_classes, *(padded(a).astype(np.float32) for a in (first, second))
    )
    inputs = tiled(np.pad(X, [(0, 0), (0, X.shape[1] % 2)]))
    problem = network.Problem(inputs, tiled(np.c_[labels, weights]), sum(weights), penalty, work)

    assert compiled_loss(problem, points, 0, 1) == pytest.approx(plain_loss(), rel=1e-5)
    expected = flat(differences(first), differences(second) * trainable)
    np.testing.assert_allclose(points[1].ravel(), expected, rtol=1e-4, atol=1e-5)


@numba.njit
def allocate(n_tiles, n_hidden, n_classes, first, second):
    return forward.allocate(n_tiles, n_hidden, n_classes, first, second)


def test_vectors_start_on_cache_lines():
    make = numba.njit(lambda n: vector.vectors(n, n))
    assert {array.ctypes.data % 64 for array in [make(n) for n in range(1, 9)]} == {0}


FIT = """
from sklearn.datasets import load_digits
from dgse import TanhMLPClassifier
X, y = load_digits(return_X_y=True)
result = TanhMLPClassifier(random_state=0).fit(X, y).predict_proba(X[:5]).tobytes().hex()
"""


def run(script, folder=None, **variables):
    environment = os.environ | variables
    return subprocess.check_output([sys.executable, "-c", script], cwd=folder, env=environment, text=True)


def test_another_process_loads_the_kernels_from_the_cache_and_gets_the_same_bits():
    here = {}
    exec(FIT, here)
    *log, result = run(FIT + "print(result)", NUMBA_DEBUG_CACHE="1").splitlines()
    assert result == here["result"]
    assert any("data loaded" in line and "_train" in line for line in log)
    assert not any("saved" in line for line in log)
