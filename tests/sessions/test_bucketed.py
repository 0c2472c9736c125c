import threading
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from tests.buckets import Split
from trodden import Sessions
from trodden.sessions import spread
from trodden.sessions.merging import Counts
from trodden.sessions.sharing import Shared
from trodden.sessions.spread import Spread
from trodden.sessions.where import no_match
from trodden.simulate import simulate


@pytest.fixture(scope="module")
def shop():
    return simulate(600).sessions


def assert_same(bucketed, sessions):
    assert (len(bucketed), bucketed.summary()) == (len(sessions), sessions.summary())
    whole = bucketed.whole()
    for name in ("views", "bots", "coverage"):
        assert_frame_equal(getattr(whole, name), getattr(sessions, name))
    assert_frame_equal(whole.others, sessions.others, check_row_order=False)
    assert bucketed.pages.equals(sessions.pages)


def test_buckets_give_what_the_whole_does(shop):
    start = shop.local_starts.min() + timedelta(days=5)
    labels = np.arange(len(shop)) % 4
    for change in (
        lambda each: each,
        lambda each: each.filter("device=phone", pl.col("views") > 1),
        lambda each: each.filter("page=/nowhere"),
        lambda each: each.between(start, start + timedelta(days=9)).filter("channel!=direct"),
        lambda each: each.with_dimension("kind", labels).filter("kind=2"),
        lambda each: each.sample(50, 3),
        lambda each: each.between(start, None).sample(50, 3),
        lambda each: each.take([7, 2, 500]),
        lambda each: each.take([]),
    ):
        assert_same(change(Split(shop)), change(shop))


def test_numbers_are_places_in_the_filtered_whole(shop):
    phones = Split(shop).filter("device=phone")
    assert phones.per_visit(lambda bucket: bucket.lengths).tolist() == shop.filter("device=phone").lengths.tolist()


def test_letter_case_is_settled_over_all_buckets():
    sessions = Sessions.from_lists([["/a"], ["/b"], ["/c"]]).with_dimension("plan", ["Pro", "pro", "Free"])
    assert Split(sessions).filter("plan=Pro").whole().to_lists() == [["/a"]]
    assert Split(sessions).filter("plan=PRO").whole().to_lists() == [["/a"], ["/b"]]
    assert no_match(Split(sessions), ["plan=fre"]) == no_match(sessions, ["plan=fre"])


def test_tasks_share_their_passes_and_keep_their_errors_apart(shop):
    def failing():
        with pytest.raises(ZeroDivisionError):
            shared.total(lambda bucket: 1 / len(bucket))
        return shared.total(len)

    shared = Shared(split := Split(shop))
    calls = [
        lambda: shared.total(len),
        lambda: next(shared.each(len)),
        failing,
        lambda: len(shared.filter(is_long).whole()),
    ]
    is_long = pl.col("views") > 3
    assert shared.together(calls, "") == [len(shop), 0, len(shop), len(shop.filter(is_long))]
    assert split.passes == 2
    with pytest.raises(ZeroDivisionError):
        shared.together([lambda: shared.total(len) / 0], "")


def test_no_task_is_left_waiting_when_the_buckets_fail(shop):
    (split := Split(shop)).parts.append(None)
    shared, tasks = Shared(split), []
    with pytest.raises(TypeError):
        shared.together([lambda: (tasks.append(threading.current_thread()), shared.total(len))], "")
    tasks[0].join(60)
    assert not tasks[0].is_alive()


@given(st.lists(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 9))), min_size=2, max_size=4))
def test_counts_and_spreads_add_up(buckets):
    def counted(rows):
        names, group = np.unique(np.array([name for name, _ in rows], str), return_inverse=True)
        values = Spread(group, np.array([value for _, value in rows], float), len(names))
        return Counts(pl.DataFrame({"name": names}), {"n": np.bincount(group)}, {"value": values})

    total = sum(map(counted, buckets[1:]), counted(buckets[0]))
    for place, (name, count) in enumerate(total.rows.rows()):
        values = [value for rows in buckets for key, value in rows if key == name]
        assert count == len(values)
        assert total.spreads["value"].quantile(0.3)[place] == pytest.approx(np.quantile(values, 0.3))
        assert total.spreads["value"].mean[place] == pytest.approx(np.mean(values))
    assert total.keys["name"].to_list() == sorted({name for rows in buckets for name, _ in rows})


@pytest.mark.parametrize("most", [30_000, 9_000, 3_000, 200])
def test_too_many_values_are_rounded_within_the_stated_error(monkeypatch, most):
    monkeypatch.setattr(spread, "MOST_VALUES", most)
    values = np.random.default_rng(0).lognormal(2, 1, (4, 5_000)).astype(np.float32)
    first, *rest = (Spread(np.zeros(len(each), int), each, 1) for each in values)
    total = sum(rest, first)
    assert (total.error == 0) == (most > values.size)
    assert total.mean[0] == pytest.approx(values.mean(dtype=float), 1e-12)
    for share in (0.05, 0.5, 0.95):
        assert total.quantile(share)[0] == pytest.approx(np.quantile(values, share), total.error + 1e-6)
