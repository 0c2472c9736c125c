from datetime import date

import pandas as pd
import polars as pl
import pytest

import trodden
from tests.lines import SITE, START, line, walk

# The slides' example: minutes, page and referrer.
SLIDES = [(1, "A", ""), (9, "B", "A"), (19, "C", "A"), (25, "E", "C"), (75, "A", ""), (86, "F", "C"), (90, "B", "A")]
SLIDES += [(96, "D", "B")]


def log(steps):
    return [line(60 * at, f"/{page}", referrer=f"{SITE}/{source}" if source else "-") for at, page, source in steps]


def letters(sessions):
    return ["".join(pages).replace("/", "") for pages in sessions.to_lists()]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["ABCE", "AFBD"]),
        ({"cut_at": 10}, ["ABCE", "A", "FBD"]),
        ({"cut": "length"}, ["ABCE", "AFBD"]),
        ({"cut": "length", "cut_at": 15}, ["AB", "CE", "AFB", "D"]),
        ({"cut": "stay"}, ["ABCE", "A", "FBD"]),
        ({"cut": "referrer"}, ["ABCE", "ABD", "F"]),
        ({"cut": "referrer", "cut_at": 90}, ["ABCEF", "ABD"]),
        ({"cut": "count", "cut_at": 3}, ["ABC", "E", "AFB", "D"]),
        ({"min_page_sessions": 2}, ["AB", "AB"]),
        ({"cut_at": 10, "min_views": 3}, ["ABCE", "FBD"]),
        ({"min_stay": 400}, ["ABE", "AD"]),
        ({"include": ["/A", "/B"]}, ["AB", "AB"]),
        ({"exclude": "/A"}, ["BCE", "FBD"]),
        ({"since": "2025-03-10 13:00"}, ["AFBD"]),
        ({"since": "10/Mar/2025:14:00:00 +0100", "until": "10 March 2025"}, ["AFBD"]),
        ({"since": "2025-03-10T13:00:00Z", "until": "2025-3-10"}, ["AFBD"]),
        ({"until": "2025-03-10 14:00", "timezone": "Europe/Paris"}, ["ABCE"]),
        ({"since": date(2025, 3, 10), "until": "2025-03-10"}, ["ABCE", "AFBD"]),
        ({"group": ["/B=/X", "/C=/X"]}, ["AXXE", "AFXD"]),
    ],
)
def test_options_on_the_slides_example(read_lines, tmp_path, options, expected):
    assert letters(read_lines(log(SLIDES), **options)) == expected
    trodden.write_sessions(read_lines(log(SLIDES)), tmp_path / "views.parquet")
    again = trodden.read(tmp_path / "views.parquet", **options)
    assert letters(again) == expected
    assert again.account.dropped == read_lines(log(SLIDES), **options).account.dropped


def test_reloads_do_not_restart_a_stay(read_lines):
    steps = log([(0, "A", ""), (8, "A", ""), (16, "B", "A")])
    assert letters(read_lines(steps, cut="stay")) == ["A", "B"]
    assert letters(read_lines(steps, cut_at=10)) == ["AB"]


def test_path_completion(read_lines):
    steps = [(0, "A", ""), (1, "B", "A"), (2, "F", "B"), (3, "O", "F"), (4, "G", "B")]
    sessions = read_lines(log(steps), complete_paths=True)
    assert letters(sessions) == ["ABFOFBG"]
    assert sessions.views["inferred"].arg_true().to_list() == [4, 5]
    assert letters(read_lines(log([*steps, (5, "D", "A")]), complete_paths=True)) == ["ABFOFBGBAD"]
    assert letters(read_lines(log([*steps, (5, "D", "O")]), complete_paths=True)) == ["ABFOFBGOD"]


def test_maximal_forward_references(read_lines):
    sessions = read_lines(walk([f"/{page}" for page in "ABCDCBEGHGWAOUOV"]), transactions="forward-reference")
    assert letters(sessions) == ["ABCD", "ABEGH", "ABEGW", "AOU", "AOV"]


def test_reference_length(read_lines):
    # The mean stay is 3 minutes, so the cut-off is -ln(0.3) * 3 = 3.6 minutes, or 0.3 with a share of 0.1.
    steps = log([(0, "A", ""), (1, "B", ""), (8, "C", ""), (9, "D", ""), (12, "E", "")])
    assert letters(read_lines(steps, transactions="reference-length")) == ["AB", "CDE"]
    assert letters(read_lines(steps, transactions="reference-length", navigation_share=0.1)) == list("ABCDE")


def test_the_sisodia_preset_goes_by_address_and_keeps_reloads(read_lines):
    lines = [
        line(10 * step, page, f"192.0.2.{n}", agent=f"Mozilla/5.0 (Browser {step})")
        for n in range(3)
        for step, page in enumerate(["/A", "/A", "/B", f"/rare{n}", "/C"])
    ]
    sessions = read_lines([*lines, *walk(["/A", "/B"], "192.0.2.9")], preset="sisodia")
    assert letters(sessions) == ["AABC"] * 3
    assert sessions.account.dropped == {"rare_page": 3, "short_session": 2}


def test_the_chitraa_preset_takes_only_2xx_and_completes_paths(read_lines):
    lines = [*log([(0, "A", ""), (1, "B", "A"), (2, "C", "A"), (50, "D", "C")]), line(5, "/X", status=304)]
    assert letters(read_lines(lines, preset="chitraa")) == ["ABAC", "D"]
    assert letters(read_lines(lines, preset="chitraa", complete_paths=False)) == ["ABC", "D"]


def test_the_mandal_preset_cuts_every_ten_pages_and_ignores_speed(read_lines):
    lines = walk([f"/{n}" for n in range(25)], step=1)
    assert read_lines(lines, preset="mandal").lengths.tolist() == [10, 10, 5]
    assert len(read_lines(lines)) == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cut": "referrer"}, "needs referrers"),
        ({"cut": "time"}, "--cut must be one of"),
        ({"since": "03/04/2025"}, "such as 2025-01-31"),
        ({"since": "2025-02-01", "until": "2025-01-01"}, "before --until"),
        ({"timezone": "Mars/Olympus"}, "not a time zone"),
        ({"exclude_client": "office"}, "not an address"),
        ({"group": "/a/*"}, "PATTERN=NAME"),
        ({"min_views": -1}, "positive"),
        ({"memory": "lots"}, "such as 800MB"),
        ({"gap": 5}, "no reading option 'gap'"),
    ],
)
def test_mistaken_options_name_the_cause(read_lines, options, cause):
    with pytest.raises(trodden.TroddenError, match=cause):
        read_lines([line(0, "/")], **options)


@pytest.mark.parametrize(
    "convert", [lambda frame: frame, pl.DataFrame.lazy, pl.DataFrame.to_pandas, pl.DataFrame.to_arrow]
)
def test_from_frame_reads_events(convert):
    times = [START + pd.Timedelta(minutes=minutes) for minutes in (1, 0, 1, 2, 90)]
    frame = pl.DataFrame({"user_id": [7] * 5, "timestamp": times, "url": ["/b/", "/a?x=1", "/b.css", "/b", "home"]})
    assert trodden.Sessions.from_frame(convert(frame)).to_lists() == [["/a", "/b"], ["home"]]


def test_an_event_tables_own_sessions_stay_whole_until_a_cut_is_asked_for():
    times = [START + pd.Timedelta(hours=hours) for hours in (0, 2, 2)]
    frame = pl.DataFrame({"user": "u", "session": ["x", "x", "y"], "time": times, "page": ["/a", "/b", "/c"]})
    assert trodden.Sessions.from_frame(frame).to_lists() == [["/a", "/b"], ["/c"]]
    assert trodden.Sessions.from_frame(frame, cut="gap").to_lists() == [["/a"], ["/b"], ["/c"]]
