import pytest

from dgse.sweep.pace import Pace


@pytest.mark.parametrize(("n_threads", "members"), [(0, 4), (2, 4), (16, 4), (64, 16), (160, 40), (5000, 40)])
def test_submissions_grow_with_the_cluster_up_to_a_limit(n_threads, members):
    pace = Pace(None)
    assert pace.batch_size(n_threads) == 1
    pace.time_members(0.125)
    assert pace.batch_size(n_threads) == members


def test_a_cell_goes_whole_only_if_it_is_shorter_than_a_submission():
    pace = Pace(None)
    assert not pace.cell_fits_one_submission(64)
    pace.time_cell(3.0, 10)
    assert not pace.cell_fits_one_submission(2)
    assert pace.cell_fits_one_submission(128)


def test_a_cell_is_judged_by_its_members_until_one_has_finished():
    pace = Pace(None, n_members=8)
    pace.time_members(0.125)
    assert pace.expected_seconds() == 1
    pace.time_cell(3.0, 8)
    assert pace.expected_seconds() == 3


def test_a_fixed_batch_ignores_timings_and_the_cluster():
    pace = Pace(3)
    pace.time_cell(0.001, 10)
    assert pace.batch_size(64) == 3
    assert not pace.cell_fits_one_submission(64)
    assert not Pace(3).can_scout(64, cells_left=1000)


@pytest.mark.parametrize(("n_threads", "scouts"), [(0, False), (1, True), (4, True), (5, False), (64, False)])
def test_a_cell_scouts_only_if_the_others_can_keep_the_cluster_busy(n_threads, scouts):
    assert Pace(None).can_scout(n_threads, cells_left=10) is scouts


def test_a_method_known_to_be_slow_is_split_however_many_cells_are_left():
    pace = Pace(None)
    pace.time_cell(30.0, 10)
    assert not pace.can_scout(2, cells_left=1000)
    assert not pace.cell_fits_one_submission(2)
