from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from trodden import Sessions, dissimilarity
from trodden.similarity import relevance


def timed(*sessions):
    """Sessions from (page, second, bytes) views."""
    start = datetime(2025, 1, 1, tzinfo=UTC)
    rows = [(n, n, start + timedelta(seconds=at), page, size) for n, s in enumerate(sessions) for page, at, size in s]
    return Sessions(pl.DataFrame(rows, ["session", "visitor", "time", "page", "bytes"], orient="row"))


# /a is read for 10 and 30 s, and /b for 20 s, so the site's median stay is 20 s; its median size is 100 bytes.
WORKED = timed(
    [("/a", 0, 100), ("/b", 10, 400), ("/a", 30, 0), ("/c", 60, None)],
    [("/b", 0, None), ("/d", 20, 50)],
)


def test_values_worked_out_by_hand():
    table = relevance(WORKED)
    assert table["page"].to_list() == ["/a", "/b", "/c", "/b", "/d"]
    # Seconds a byte: 40/100, 20/400 and 20/100; then 20/400 and 20/50.
    assert table["dop"].to_list() == pytest.approx([1, 1 / 8, 1 / 2, 1 / 8, 1])
    assert table["fop"].to_list() == pytest.approx([1, 1 / 2, 1 / 2, 1, 1])
    assert table["rop"].to_list() == pytest.approx([1, 1 / 5, 1 / 2, 2 / 9, 1])


def test_ass_is_the_cosine_of_those_values():
    cosine = (1 / 5 * 2 / 9) / ((1 + 1 / 25 + 1 / 4) * (4 / 81 + 1)) ** 0.5
    assert dissimilarity(WORKED, measure="ass")[0, 1] == pytest.approx((1 - cosine) ** 2)
    assert dissimilarity(WORKED[0], WORKED[1], measure="ass")[0, 0] == pytest.approx((1 - cosine) ** 2)


def test_a_last_view_takes_its_own_pages_median_stay():
    sessions = timed([("/a", 0, 1), ("/b", 100, 1), ("/x", 101, 1), ("/y", 102, 1)], [("/b", 0, 1), ("/a", 25, 1)])
    assert relevance(sessions).filter(session=1)["dop"].to_list() == pytest.approx([1, 1 / 4])


def test_without_times_relevance_is_frequency():
    assert relevance(Sessions.from_lists([["/a", "/b", "/a"]]))["rop"].to_list() == pytest.approx([1, 1 / 2])


def test_views_in_the_same_second_count_alike():
    assert relevance(timed([("/a", 0, 5), ("/b", 0, 5)]))["rop"].to_list() == [1, 1]
