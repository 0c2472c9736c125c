from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from benchmarks.accuracy.scoring import compare

START = datetime(2027, 1, 1, tzinfo=UTC)


def table(rows, columns):
    rows = [(START + timedelta(minutes=minute), *rest) for minute, *rest in rows]
    return pl.DataFrame(rows, ["time", *columns], orient="row")


TRUTH = table(
    [
        (0, "a", 0, "/", "request"),
        (1, "a", 0, "/", "request"),
        (2, "a", 0, "/gear", "referrer"),
        (3, "a", 0, "/", "none"),
        (4, "a", 0, "/huts", "request"),
        (200, "a", 1, "/huts", "request"),
    ],
    ["address", "visit", "page", "trace"],
)
RIGHT = [(0, "x", "/"), (2, "x", "/gear/"), (4, "x", "/huts"), (200, "x", "/huts")]


def test_a_reload_is_folded_and_a_view_without_trace_is_counted_apart():
    result = compare(TRUTH, table(RIGHT, ["visitor", "page"]))
    assert (result.true, result.hidden, result.people_error, result.views_error) == ((1, 4), 1, 0, 0)
    assert result.missed.is_empty()
    assert result.invented.is_empty()


@pytest.mark.parametrize(("minute", "page", "error"), [(3, "/", 0), (90, "/", 0.25), (3, "/about", 0.25)])
def test_a_further_view_is_an_error_unless_it_took_place(minute, page, error):
    assert compare(TRUTH, table([*RIGHT, (minute, "x", page)], ["visitor", "page"])).views_error == error


def test_errors_that_cancel_are_still_listed():
    result = compare(TRUTH, table([*RIGHT[:-1], (50, "bot", "/about")], ["visitor", "page"]))
    assert (result.people_error, result.views_error) == (1, 0)
    assert (result.missed["page"].to_list(), result.invented["page"].to_list()) == (["/huts"], ["/about"])
