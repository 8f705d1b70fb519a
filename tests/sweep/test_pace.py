import pytest

from dgse.sweep.scheduling.pace import BatchSizer
from dgse.sweep.work.tasks import Extent


@pytest.mark.parametrize(("n_threads", "members"), [(0, 4), (2, 4), (16, 4), (64, 16), (160, 40), (5000, 40)])
def test_submissions_grow_with_the_cluster_up_to_a_limit(n_threads, members):
    pace = BatchSizer(None)
    assert pace.batch_size(n_threads) == 1
    pace.time_members(0.125)
    assert pace.batch_size(n_threads) == members


def test_a_cell_goes_whole_only_if_it_is_shorter_than_a_submission():
    pace = BatchSizer(None)
    assert not pace.goes_whole(64)
    pace.time_cell(3.0, 10)
    assert not pace.goes_whole(2)
    assert pace.goes_whole(128)


def test_a_cell_is_judged_by_its_members_until_one_has_finished():
    pace = BatchSizer(None, n_members=8)
    pace.time_members(0.125)
    assert pace.expected_seconds() == 1
    pace.time_cell(3.0, 8)
    assert pace.expected_seconds() == 3


def test_a_fixed_batch_ignores_timings_and_the_cluster():
    pace = BatchSizer(3)
    pace.time_cell(0.001, 10)
    assert pace.batch_size(64) == 3
    assert not pace.goes_whole(64)
    assert not BatchSizer(3, can_pause=True, cells_waiting=1000).goes_whole(64)


@pytest.mark.parametrize(("n_threads", "tries"), [(0, False), (1, True), (4, True), (5, False), (64, False)])
def test_an_untimed_cell_is_tried_whole_only_if_the_others_can_keep_the_cluster_busy(n_threads, tries):
    assert BatchSizer(None, can_pause=True, cells_waiting=10).goes_whole(n_threads) is tries


def test_a_method_known_to_be_slow_is_split_however_many_cells_are_left():
    pace = BatchSizer(None, can_pause=True, cells_waiting=1000)
    pace.time_cell(30.0, 10)
    assert not pace.goes_whole(2)


def test_long_submissions_shrink_towards_the_end():
    pace = BatchSizer(None)
    pace.time_members(0.125)
    batches = list(pace.batches(0, Extent(20_000, False, False), lambda: 160))
    sizes = [len(batch) for batch in batches]
    assert [index for batch in batches for index in batch] == list(range(20_000))
    assert (sizes[0], sizes[-2]) == (40, 20)
    assert sizes == sorted(sizes, reverse=True)
