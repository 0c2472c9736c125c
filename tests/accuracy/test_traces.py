"""Which views the recorder holds that a log can show."""

import gzip
from datetime import datetime

import pytest

from benchmarks.accuracy.recorder.diary import Diary, View
from benchmarks.accuracy.recorder.transcript import Client, write_recording

ENTRY = View(0, "/", "address", 0, 0)
CLICK = View(0, "/gear", "click", 10, 11)
BACK = View(0, "/", "back", 20, 20)
NEXT = View(0, "/huts", "click", 30, 30)


@pytest.fixture
def record(tmp_path):
    def record(views, requests, pauses=()):
        lines = [
            f'{1_800_000_000 + time} - "GET {target} HTTP/1.1" 200 9 "http://localhost:81{referrer}" "Agent"\n'
            for time, target, referrer in [(0.1, "/", "/elsewhere"), *requests]
        ]
        views = [each._replace(approached=each.approached + 1.8e9, pressed=each.pressed + 1.8e9) for each in views]
        diary = Diary(views, [(began + 1.8e9, seconds) for began, seconds in pauses])
        write_recording([Client("Firefox", "".join(lines), diary)], tmp_path / "site.log.gz", tmp_path / "site.csv")
        return [line.rpartition(",")[2] for line in (tmp_path / "site.csv").read_text().splitlines()[1:]]

    return record


@pytest.mark.parametrize(
    ("requests", "trace"),
    [
        ([(11.1, "/gear/", "/")], "request"),
        ([(11.1, "/gear/__data.json?a=1", "/")], "request"),
        ([(10.1, "/gear", "/")], "none"),
        ([(10.1, "/gear", "/"), (11.1, "/boots.jpg", "/gear")], "referrer"),
        ([(15, "/huts", "/gear")], "referrer"),
    ],
)
def test_a_first_view_needs_a_request_at_the_press_or_a_referrer(record, requests, trace):
    assert record([ENTRY, CLICK], requests) == ["request", trace]


@pytest.mark.parametrize(
    ("requests", "trace"),
    [
        ([], "none"),
        ([(20.1, "/", "/")], "request"),
        ([(20.1, "/part", "/")], "referrer"),
        ([(20.1, "/gear", "/")], "none"),
    ],
)
def test_the_next_click_does_not_show_back(record, requests, trace):
    requests = [(11.1, "/gear", "/"), *requests, (30.1, "/huts", "/")]
    assert record([ENTRY, CLICK, BACK, NEXT], requests, pauses=[(25, 60)])[2] == trace


def test_pauses_are_added_between_page_loads_only(record, tmp_path):
    record([ENTRY, NEXT], [(2.1, "/a.png", "/"), (30.1, "/huts", "/"), (31.1, "/b.png", "/huts")], pauses=[(5, 100)])
    lines = gzip.decompress((tmp_path / "site.log.gz").read_bytes()).decode().splitlines()
    times = [datetime.strptime(line.split()[3], "[%d/%b/%Y:%H:%M:%S") for line in lines]
    assert [(time - times[0]).seconds for time in times] == [0, 2, 130, 131]
    assert lines[-1].endswith('"GET /b.png HTTP/1.1" 200 9 "https://www.example.com/huts" "Agent"')
