import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from joblib import parallel_config
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.tree import DecisionTreeClassifier

from dgse import SubclassAutoClassifier
from dgse.ensembles.auto import probe
from dgse.ensembles.auto.regions import RegionPlan
from dgse.ensembles.base import plan_members, prepare_training, train_members
from dgse.learners.experts import regions as settings
from dgse.learners.experts.forests import TreeExpert
from dgse.learners.experts.regions import RegionExpert, n_bytes
from dgse.learners.experts.routing import choose_inputs, grow_routers
from dgse.learners.experts.rows import LabelledRows
from dgse.runtime.experts import FittedLinear
from dgse.runtime.regions import FittedRegions, locate
from dgse.runtime.storage import flatten, rebuild

# Trees that see few rows stand for the sampled experts of a far longer table.
EXPERTS = {"trees": TreeExpert(max_rows=250), "linear": "linear", "regions": "regions"}


def patchwork(n_rows, seed=0):
    """A grid of 256 cells, each with one of the four classes of its quarter: too many for a sample."""
    X = np.random.default_rng(seed).uniform(0, 16, (n_rows, 2))
    cells = np.random.default_rng(9).integers(4, size=(16, 16))
    return X, cells[tuple(X.astype(int).T)] + 4 * ((X >= 8) @ [1, 2])


def rows_of(X, y):
    return LabelledRows(X, y, np.ones(len(y)))


def last_plan(ensemble, X, y, n_whole_rows=None, **options):
    training = replace(prepare_training(ensemble, X, y, **options), n_whole_rows=n_whole_rows)
    plan = plan_members(ensemble, training)
    while not isinstance(plan, RegionPlan):
        plan = plan.next_stage(train_members(plan, training, range(plan.size)), training)
    return plan, training


@pytest.fixture(scope="module", autouse=True)
def _at_a_sixth_of_the_size():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(settings, "FEWEST_ROWS_FOR_REGIONS", 10_000)
        patch.setattr(settings, "ROWS_IN_A_REGION", 1000)
        patch.setattr(settings, "_MOST_TREES", 8)
        patch.setattr(probe, "PROBED_ROWS", 3000)
        yield


@pytest.fixture(scope="module")
def fitted():
    return SubclassAutoClassifier(EXPERTS, random_state=0).fit(*patchwork(10_000))


def test_regions_learn_what_no_sample_shows(fitted):
    new = patchwork(3000, seed=1)
    assert fitted.score(*new) > DecisionTreeClassifier().fit(*patchwork(2000)).score(*new) > 0.7
    assert max(fitted.expert_weights_, key=fitted.expert_weights_.get) == "regions"


def test_each_region_is_a_column_of_the_classes_that_occur_there(fitted):
    X, y = patchwork(10_000)
    regions = next(expert for expert in fitted.to_runtime().experts if isinstance(expert, FittedRegions))
    expected = np.zeros((16, 20), dtype=bool)
    expected[y[:, None], locate(regions.routers, regions.inputs.apply(X))] = True
    np.testing.assert_array_equal(fitted.code_ > 0, expected)
    assert len(fitted.estimators_) == 20
    assert expected.mean() < 0.5
    assert all(column[column > 0].tolist() == list(range(1, column.max() + 1)) for column in fitted.code_.T)


def test_a_class_that_a_region_lacks_stays_possible_and_batches_do_not_matter(fitted):
    X = np.vstack([patchwork(30, seed=1)[0], [[1e300, -1e300]]])
    together = fitted.predict_proba(X)
    assert together.min() > 1e-12
    np.testing.assert_allclose(
        np.vstack([fitted.predict_proba(row[None]) for row in X]), together, atol=1e-10
    )


def test_regions_are_stored_as_data_and_checked(fitted):
    pool, X = rebuild(*flatten(fitted.to_runtime())), patchwork(100, seed=1)[0]
    assert pool.check(2) == 16
    np.testing.assert_array_equal(pool.probabilities(X), fitted.predict_proba(X))
    regions = next(expert for expert in pool.experts if isinstance(expert, FittedRegions))
    first, *others = regions.members
    for damage, message in [
        ({"members": others}, "a region has no member"),
        ({"members": [replace(first, classes=first.classes + 16), *others]}, "classes is out of range"),
        ({"members": [replace(first, classes=first.classes[1:]), *others]}, "does not match its classes"),
        ({"inputs": replace(regions.inputs, features=np.array([0, 2]))}, "features is out of range"),
    ]:
        with pytest.raises(ValueError, match=message):
            replace(regions, **damage).check(2)


def test_jobs_do_not_change_the_result(fitted):
    with parallel_config("threading"):
        parallel = clone(fitted).set_params(n_jobs=2).fit(*patchwork(10_000))
    X = patchwork(100, seed=1)[0]
    np.testing.assert_array_equal(parallel.predict_proba(X), fitted.predict_proba(X))


def test_where_one_plane_is_the_boundary_only_the_probed_regions_are_trained(monkeypatch):
    monkeypatch.setattr(RegionPlan, "after", None)
    X, y = make_blobs(10_000, centers=[[0, 0], [2, 1]], random_state=0)
    ensemble = SubclassAutoClassifier(["linear", "regions"], random_state=0).fit(X, y)
    assert ensemble.expert_weights_["regions"] == 0


def test_experts_that_regions_leave_far_behind_get_only_a_small_sample(monkeypatch):
    sizes, fit = [], TreeExpert.fit
    monkeypatch.setattr(
        TreeExpert, "fit", lambda self, rows, *rest: sizes.append(len(rows)) or fit(self, rows, *rest)
    )
    experts = {"trees": TreeExpert(max_rows=9000, largest_leaf=100), "regions": "regions"}
    SubclassAutoClassifier(experts, random_state=0).fit(*patchwork(10_000))
    assert 0 < max(sizes) < 3100


def test_the_learner_is_the_one_that_held_out_rows_favour():
    generator = np.random.default_rng(0)
    X = generator.normal(size=(3000, 8))
    y = (X @ generator.normal(size=(8, 4))).argmax(axis=1)
    ensemble = SubclassAutoClassifier("regions", random_state=0).fit(X, y)
    assert type(ensemble.estimators_[0].expert).__name__ in ("FittedLinear", "FittedClassifier")
    ensemble.fit(*patchwork(3000))
    assert not isinstance(ensemble.estimators_[0].expert, FittedLinear)


@pytest.mark.parametrize(("n_groups", "holds_out"), [(8, False), (12_000, True)])
def test_with_groups_the_regions_lose_hardly_a_row_and_never_split_a_group(n_groups, holds_out):
    X, y = patchwork(24_000 if holds_out else 2000)
    groups, ensemble = np.arange(len(y)) % n_groups, SubclassAutoClassifier("regions", random_state=0)
    plan, _ = last_plan(ensemble, X, y, n_whole_rows=2 * len(y), groups=groups)
    assert bool(len(plan.held_out_rows)) == holds_out
    is_used = (plan.routes >= 0).all(axis=0)
    assert is_used.mean() >= 0.975
    assert not set(groups[is_used]) & set(groups[plan.held_out_rows])
    assert (plan.regions.kept_share == 1).all()


def test_weights_reach_the_regions():
    X, y = np.random.default_rng(0).integers(2, size=(4000, 1)), np.arange(4000) % 4
    ensemble = SubclassAutoClassifier("regions", class_weight={1: 0, 3: 2}, random_state=0)
    ensemble.fit(X, y, sample_weight=np.where((y == 0) & (X[:, 0] == 1), 7, 1))
    np.testing.assert_allclose(
        ensemble.predict_proba([[0], [1]]), [[0.25, 0, 0.25, 0.5], [0.7, 0, 0.1, 0.2]], atol=0.06
    )
    assert not ensemble.code_[1].any()


def test_a_plan_made_on_a_sample_learns_from_rows_that_are_brought_to_it():
    (X, y), ensemble = patchwork(24_000), SubclassAutoClassifier(EXPERTS, random_state=0)
    plan, training = last_plan(ensemble, X[:3000], y[:3000] + 5, n_whole_rows=len(y))
    regions, rest = pickle.loads(pickle.dumps(plan.regions)), np.setdiff1d(range(len(y)), plan.held_out_rows)
    routes, inputs = regions.route(X[rest]), regions.inputs(X[rest])
    assert (plan.size, len(plan.held_out_rows), inputs.dtype) == (48, 600, np.float32)
    own_rows = ((routes == index).any(axis=1) for index in range(plan.size))
    members = [regions.fit_rows(index, inputs[own], y[rest][own]) for index, own in enumerate(own_rows)]
    members[0] = regions.fit_rows(0, inputs[:0], y[:0])
    assert plan.next_stage(members, training) is None
    ensemble.adopt(plan, members, training)
    new_X, new_y = patchwork(3000, seed=1)
    assert ensemble.score(new_X, new_y + 5) > 0.85
    assert ensemble.to_runtime().check(2) == 16


def test_a_billion_rows_get_bounded_members():
    rows, generator = rows_of(*patchwork(20_000)), np.random.default_rng(0)
    regions = RegionExpert(n_rows=10**9).cut(rows, 10**9, np.ones(16, dtype=bool), generator)
    assert 1000 < len(regions) <= 1024
    assert len(pickle.dumps(regions)) < 100_000
    sizes = np.bincount(regions.route(patchwork(200_000, seed=1)[0]).ravel()) * 5000
    assert np.median(sizes * regions.kept_share) == pytest.approx(settings.MOST_MEMBER_ROWS, rel=0.1)
    noise = generator.normal(size=(20_000, 2)).astype(np.float32), generator.integers(16, size=20_000)
    assert 10**7 < len(regions) * n_bytes(regions.fit_rows(0, *noise).expert) <= 10**8


def test_a_member_that_would_be_too_large_becomes_trees_that_fit():
    generator = np.random.default_rng(0)
    rows = rows_of(generator.normal(size=(2000, 100)), np.arange(2000) % 20)
    regions = RegionExpert(n_rows=2000).cut(rows, 2000, np.ones(20, dtype=bool), generator)
    small = replace(regions, learner=settings.LinearExpert(), most_bytes=10_000)
    member = small.fit_rows(0, regions.inputs(rows.X), rows.targets)
    assert n_bytes(member.expert) <= 10_000


def test_time_is_estimated_as_linear_and_a_budget_cuts_the_regions_rows():
    seconds = [
        SubclassAutoClassifier().estimate_seconds(10**5, 40, 20, n)
        for n in (2 * 10**6, 3 * 10**6, 11 * 10**6)
    ]
    assert seconds[2] - seconds[1] == pytest.approx(8 * (seconds[1] - seconds[0]), rel=0.01)
    X, y = patchwork(4000)
    ensemble = SubclassAutoClassifier(EXPERTS, budget=3, random_state=0)
    plan, _ = last_plan(ensemble, X, y, n_whole_rows=10**6)
    assert plan.regions.kept_share.max() < 0.9
    assert "of the 1,000,000 rows" in plan.panel.left_out[0]


def test_only_a_difference_that_says_more_than_its_features_is_an_input():
    generator = np.random.default_rng(0)
    X = generator.normal(size=(5000, 6))
    X[:, 4] = 100 * X[:, 4] + X[:, 1]
    X[:, 1] = X[:, 4] - X[:, 1]
    assert choose_inputs(rows_of(X, (X[:, 4] > X[:, 1]) + 2 * (X[:, 0] > 0)), generator).pairs.tolist() == [
        [1, 4]
    ]
    assert not len(choose_inputs(rows_of(X, generator.integers(50, size=5000)), generator).pairs)


@given(st.integers(1, 300), st.integers(1, 4), st.integers(1, 20), st.integers(0, 99))
def test_routers_put_each_row_in_one_region_of_each_layer_and_leave_none_empty(n_rows, levels, most, seed):
    generator = np.random.default_rng(seed)
    inputs = generator.integers(levels**3, size=(n_rows, 3)).astype(np.float32)
    routers = grow_routers(inputs, generator.integers(levels, size=n_rows), 2, most, generator)
    first, second = (np.unique(layer) for layer in locate(routers, inputs).T)
    assert routers.check(3) == 2
    assert [*first, *second] == list(range(len(routers.leaf_values)))
    assert max(len(first), len(second)) <= most


def test_a_wide_table_gives_its_telling_features_and_components_that_do_not_depend_on_the_batch():
    generator = np.random.default_rng(0)
    factor, X = generator.normal(size=(600, 1)), generator.normal(size=(600, 200))
    X[:, :150] += factor
    columns = choose_inputs(rows_of(X, (X[:, 170] > 0).astype(int)), generator)
    inputs = columns.apply(X)
    assert inputs.shape[1] == columns.check(200) == 160
    for wanted in factor[:, 0], X[:, 170]:
        assert np.abs(np.corrcoef(wanted, inputs.T)[0, 1:]).max() > 0.98
    np.testing.assert_array_equal(np.vstack([columns.apply(row[None]) for row in X[:50]]), inputs[:50])
