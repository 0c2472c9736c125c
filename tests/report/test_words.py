from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trodden.report import words
from trodden.report.drawing.charts import Axis


@pytest.mark.parametrize(
    ("write", "value", "written"),
    [
        (words.share, 0, "0%"),
        (words.share, 0.0004, "<0.1%"),
        (words.share, 0.042, "4.2%"),
        (words.share, 0.0999, "10%"),
        (words.share, 0.998, ">99%"),
        (words.share, 1, "100%"),
        (words.duration, 0.25, "250 ms"),
        (words.duration, 2.54, "2.5 s"),
        (words.duration, 59.7, "1 min"),
        (words.duration, 144, "2m 24s"),
        (words.duration, 3720, "1h 2m"),
        (words.text, "/کتاب\u200cها", "/کتاب\u200cها"),
        (words.text, "/東京\u3000駅", "/東京\u3000駅"),
        (words.text, "/a\u202egnp.exe\n", "/a\\u202egnp.exe\\n"),
        (words.change, -0.004, "0%"),
        (words.change, -0.25, "−25%"),
        (words.change, 19, "20×"),
        (words.short, 1500, "1.5k"),
        (words.size, 999, "999 bytes"),
        (words.size, 6149, "6.1 kB"),
        (words.times, 1421, "over 100×"),
        (words.people, 1, "1 person"),
        (words.zone, "Etc/GMT+4", "UTC−4"),
        (words.zone, "Europe/Berlin", "Europe/Berlin"),
        (words.name, "/", "the home page"),
        (words.text, "/a\u202eb\n", "/a\\u202eb\\n"),
    ],
)
def test_values_read_plainly(write, value, written):
    assert write(value) == written


def test_a_long_name_keeps_its_end_or_the_start_of_its_last_part():
    assert words.tail("/shuttle/missions/sts-71/images.html", 24) == "…/sts-71/images.html"
    assert words.tail("/2015/06/why-twelve-factors-matter", 16) == "…/why-twelve-fa…"


@given(st.text(max_size=400), st.integers(10, 200))
def test_shortened_text_fits(text, limit):
    assert len(words.text(text, limit)) <= limit >= len(words.tail(text, limit))


def test_a_span_of_whole_days_names_its_last_day():
    assert words.span(datetime(2025, 12, 25), datetime(2026, 1, 2)) == "25 Dec 2025 to 1 Jan 2026"
    assert words.span(datetime(2026, 3, 2), datetime(2026, 3, 3)) == "2 Mar 2026"


@given(st.lists(st.floats(-1e9, 1e9), min_size=1))
def test_an_axis_holds_its_values_with_few_ticks(values):
    axis = Axis.over(values, 0.001)
    assert all(-1e-9 <= axis.place(value) <= 1 + 1e-9 for value in values)
    assert 2 <= len(axis.ticks("number")) <= 7
