import pytest

from dgse.support import progress
from dgse.support.progress import ProgressDisplay


@pytest.fixture
def line_at(monkeypatch, capsys):
    """Update a display at a time of the test's choosing, and return what it printed."""
    monkeypatch.delitem(progress.sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr(progress, "monotonic", lambda: 0)

    def update(seconds, display, done, **cost):
        monkeypatch.setattr(progress, "monotonic", lambda: seconds)
        display.update(0, done, **cost)
        return capsys.readouterr().err.strip()

    return update


def test_the_estimate_goes_by_cost_and_counts_down_between_results(line_at):
    display = ProgressDisplay("cell", 10, cost=100)
    assert line_at(6, display, 1, cost=1) == "1/10 cells in 00:06"
    assert line_at(60, display, 8, cost=9) == "9/10 cells in 01:00, about 9 min to go"
    assert line_at(540, display, 0) == "9/10 cells in 09:00, about 60 s to go"
    assert line_at(700, display, 0) == "9/10 cells in 11:40"


def test_resumed_units_do_not_count_towards_the_pace(line_at):
    assert line_at(20, ProgressDisplay("cell", 10, 6), 1).endswith("about 60 s to go")


def test_no_estimate_passes_the_deadline(line_at):
    assert line_at(20, ProgressDisplay("cell", 10, deadline=50), 1).endswith("about 30 s to go")
