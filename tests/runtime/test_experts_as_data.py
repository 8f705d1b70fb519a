"""The parts of subclass_auto and subclass_plus: what they hold, and how they are walked and checked."""

from copy import deepcopy
from dataclasses import fields, is_dataclass, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.datasets import make_classification

from dgse import SubclassAutoClassifier, SubclassPlusClassifier
from dgse.ensembles.auto.panel import PANEL
from dgse.learners.experts.rows import LabelledRows
from dgse.runtime.experts import FittedTrees, KernelSum
from dgse.runtime.storage import flatten, rebuild
from dgse.runtime.trees import Trees

DENSE = {name: expert for name, expert in PANEL.items() if expert.input_form in ("raw", "scaled")}


def held_in(value, kind):
    if isinstance(value, kind):
        yield value
    elif isinstance(value, list) or is_dataclass(value):
        for item in value if isinstance(value, list) else [getattr(value, f.name) for f in fields(value)]:
            yield from held_in(item, kind)


@pytest.fixture(scope="module")
def table():
    """Its last rows are a class of one row, a class of two, and a class of one row repeated."""
    X, y = make_classification(204, 6, n_informative=4, n_classes=3, flip_y=0.1, random_state=0)
    return np.vstack([X, *[X[-1]] * 5]), np.append(y[:200], [3, 4, 4, *[5] * 6])


@pytest.fixture(scope="module")
def pool(table):
    """With every expert, and members too."""
    X, y = table
    revised = SubclassAutoClassifier(["linear"], random_state=0).fit(X, y).to_runtime()
    assert revised.members
    rows = LabelledRows(revised.scaling.apply(X), y, np.ones(len(y)))
    experts = [expert.fit(rows, np.random.default_rng(0)) for expert in DENSE.values()]
    return replace(
        revised, experts=experts, input_forms=["scaled"] * len(DENSE), weights=np.full(len(DENSE), 0.1)
    )


def test_numpy_and_the_compiled_kernels_give_the_same_answers(table, pool, monkeypatch):
    X = np.vstack([table[0], table[0] + 0.3])
    compiled = pool.probabilities(X)
    monkeypatch.setattr(Trees, "kernels_for", lambda *_: None)
    np.testing.assert_array_equal(pool.probabilities(X), compiled)
    np.testing.assert_allclose(pool.probabilities(X[:1]), compiled[:1], atol=1e-10)


def test_trees_that_are_walked_together_score_as_their_weighted_sum(table, pool):
    forests, X = [e for e in pool.experts if isinstance(e, FittedTrees)], pool.scaling.apply(table[0] + 0.3)
    weights = [0.1, 0.2, 0.3, 0.4, 0.5]
    together = FittedTrees.weighted_sum(forests, weights, 6)
    assert together.check(6) == 6
    expected = sum(weight * forest.scores(X) for weight, forest in zip(weights, forests, strict=True))
    np.testing.assert_allclose(together.scores(X), expected, rtol=1e-12)


def test_a_pool_is_stored_whole(table, pool):
    stored = rebuild(*flatten(pool))
    assert stored.check(6) == 6
    np.testing.assert_array_equal(stored.probabilities(table[0]), pool.probabilities(table[0]))


def assert_none_is_near(points, rows):
    """Measured against how far apart the closest rows that differ are."""
    gaps = cdist(rows, rows)
    assert cdist(points, rows).min() > 0.1 * gaps[gaps > 0].min()


def test_no_centre_or_mean_of_subclass_auto_is_a_training_row(table, pool):
    scaled = pool.scaling.apply(table[0])
    kernels = list(held_in(pool, KernelSum))
    assert len(kernels) == 2 + 2 * len(pool.members)
    for kernel in kernels:
        assert_none_is_near(kernel.centres, scaled * kernel.stretch)
    quadratic = pool.experts[list(DENSE).index("quadratic")]
    assert_none_is_near(quadratic.means, scaled @ quadratic.whitening)
    assert not quadratic.axes[-3:].any()
    assert not np.isin(pool.scaling.centre, table[0][table[1] < 5]).any()


def test_no_centre_of_subclass_plus_is_a_training_row(table):
    X, y = (array[table[1] > 1] for array in table)
    ensemble = SubclassPlusClassifier(random_state=0).fit(X, y)
    for member, column in zip(ensemble.estimators_, ensemble.code_matrix_.T, strict=True):
        blend = member.to_runtime()
        for kernel in held_in(blend, KernelSum):
            assert_none_is_near(kernel.centres, blend.scaling.apply(X[column[y - 2] > 0]) * kernel.stretch)


@given(st.data())
def test_a_pool_with_a_wrong_index_is_refused_or_stays_within_its_arrays(table, pool, data):
    damaged = deepcopy(pool)
    indices = [array for array in held_in(damaged, np.ndarray) if array.dtype.kind == "i" and array.size]
    array = indices[data.draw(st.integers(0, len(indices) - 1))]
    value = data.draw(st.integers(-50, 50) | st.integers(-(2**31), 2**31 - 1))
    array.flat[data.draw(st.integers(0, array.size - 1))] = value
    try:
        damaged.check(6)
    except ValueError:
        return
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Trees, "kernels_for", lambda *_: None)  # NumPy checks its indices
        np.testing.assert_allclose(damaged.probabilities(table[0][::10]).sum(axis=1), 1)


def test_a_pool_with_any_array_cut_short_is_refused(pool):
    def shortened(part):
        for field in fields(part):
            value = getattr(part, field.name)
            if isinstance(value, np.ndarray) and value.size and field.name not in ("roots", "learnt"):
                yield replace(part, **{field.name: value[:-1]})
            elif is_dataclass(value):
                yield from (replace(part, **{field.name: short}) for short in shortened(value))
            elif isinstance(value, list) and is_dataclass(value[0]):
                for index, item in enumerate(value):
                    for short in shortened(item):
                        yield replace(part, **{field.name: [*value[:index], short, *value[index + 1 :]]})

    for damaged in shortened(pool):
        with pytest.raises(ValueError, match=r"shape|range|match|lacks"):
            damaged.check(6)


def test_nodes_that_form_a_cycle_are_refused():
    left, right, one = np.array([1, 0, -1]), np.array([2, 2, -1]), np.ones(1)
    with pytest.raises(ValueError, match="two parents"):
        Trees.from_children(
            np.array([0]), np.zeros(3, int), np.zeros(3), left, right, np.array([2]), one, one, 2
        )
