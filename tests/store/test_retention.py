from datetime import date, timedelta

import pytest

import trodden
from tests.lines import line
from trodden.store.retention import latest_sure_day

DAY = 86_400
TODAY = date(2026, 6, 1)
MARCH = {date(2023, 3, day): 1000 for day in range(1, 11)}


@pytest.mark.parametrize(
    "strays",
    [
        {date(2099, 1, 1): 1},
        {date(2099, 1, day): 50_000 for day in range(1, 9)},
        {TODAY: 1},
        {TODAY: 5000, TODAY - timedelta(1): 5000},
        {date(2023, 3, 11): 1},
        {date(2024, month, 1): 2 for month in range(1, 13)},
        {date(1970, 1, 1): 300},
    ],
)
def test_no_stray_clock_moves_the_last_day(strays):
    assert latest_sure_day(MARCH | strays, TODAY) == date(2023, 3, 10)


def test_a_site_that_starts_again_is_believed_on_its_third_day():
    assert latest_sure_day(MARCH | {TODAY - timedelta(n): 200 for n in range(3)}, TODAY) == TODAY


def test_a_flood_does_not_stop_the_days():
    assert latest_sure_day(MARCH | {date(2023, 3, 2): 10**7}, TODAY) == date(2023, 3, 10)


def test_a_line_from_the_future_drops_nothing_and_can_be_erased(write, store):
    trodden.add(store, write("1.log", [line(day * DAY, f"/{day}") for day in range(3)]), keep_days=3)
    done = trodden.add(store, write("2.log", [line(27_000 * DAY, "/stray")]), keep_days=3)
    assert (done.lines_dropped, done.lines) == (0, 4)
    assert trodden.forget(store, since=done.notes[0].split()[-1])[:2] == (1, 3)


def test_dropped_days_come_back_when_more_days_are_kept(write, store, monkeypatch):
    log = write("1.log", [line(day * DAY + second, f"/{day}") for day in range(5) for second in (0, 9)])
    trodden.add(store, log)
    assert trodden.add(store, keep_days=2).lines_dropped == 6
    with monkeypatch.context() as patch:
        patch.delattr(trodden.logs, "read_log")
        assert trodden.add(store, log, keep_days=2).lines_added == 0
    assert trodden.read(store).to_lists() == [["/3"], ["/4"]]
    assert [path.name for path in sorted((store / "requests").iterdir())] == ["day=2025-03-13", "day=2025-03-14"]
    assert [trodden.add(store, log, keep_days=days).lines for days in (3, 4, 1, None)] == [6, 8, 2, 10]
