import tempfile

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import trodden
from tests.lines import BROWSER, crowd, line, walk
from tests.store.same import assert_same
from trodden.ingest.files.time_zones import zone_of
from trodden.ingest.reading import read_bucketed
from trodden.store import dealing, in_order
from trodden.store.budget import Budget


@pytest.mark.parametrize(
    "options", [{}, {"preset": "sisodia"}, {"preset": "chitraa"}, {"cut": "referrer", "exclude": "/blog/*"}]
)
def test_whole_spilled_and_stored_are_the_same(log_lines, write, store, monkeypatch, options):
    expected = trodden.read(write("whole.log", log_lines), **options)
    pieces = write("2.log", log_lines[1980:]), write("0.log", log_lines[:50]), write("1.log", log_lines[50:2000])
    trodden.add(store, *pieces)
    assert_same(trodden.read(store, **options), expected)
    monkeypatch.setattr(Budget, "of", lambda _: Budget(1000, 500, len(log_lines) // 3))
    assert_same(trodden.read(*pieces, **options), expected)
    assert_same(trodden.read(store, **options), expected)


def test_visits_that_outgrow_the_budget_stay_in_buckets_of_whole_visitors(log_lines, write, tmp_path, monkeypatch):
    expected = trodden.read(path := write("access.log", log_lines))
    with read_bucketed(path) as few:
        assert isinstance(few, trodden.Sessions)
    (spill := tmp_path / "spill").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(spill))
    monkeypatch.setattr(Budget, "of", lambda _: Budget(1000, 10, len(log_lines) // 5))
    monkeypatch.setattr(dealing, "MOST_PILES", 2)
    with read_bucketed(path) as held:
        buckets = list(held.each(lambda bucket: bucket))
        assert len(buckets) >= 5
        assert sum(bucket.views["visitor"].n_unique() for bucket in buckets) == expected.people_range[1]
        for bucket in buckets:
            assert_frame_equal(bucket.views, expected[bucket.numbers].views)
        assert held.summary() == expected.summary()
        assert held.bots.height == expected.bots.height
        assert_same(held.whole(), expected)
        monkeypatch.setattr(in_order, "VIEWS_AT_A_TIME", expected.views.height // 3)
        trodden.write_sessions(held, tmp_path / "views.parquet")
        trodden.write_sessions(held, tmp_path / "views.csv")
    assert_same(trodden.read(tmp_path / "views.parquet"), expected)
    assert_frame_equal(trodden.read(tmp_path / "views.csv").views, expected.views)
    assert not any(spill.iterdir())


@pytest.mark.parametrize("bucket_rows", [None, 20])
def test_the_oldest_days_of_a_long_crawl_name_each_page_once(write, monkeypatch, bucket_rows):
    crawl = [
        line(86_400 * day + n, page, f"192.0.2.{n}", agent="GPTBot/1.2")
        for day in range(10)
        for n, page in enumerate(["/a", "/b", "/c", *["/gone"] * (day < 3)])
    ]
    exact = trodden.read(path := write("access.log", crawl + crowd(assets=True)))
    monkeypatch.setattr(Budget, "bot_rows", 12)
    if bucket_rows:
        monkeypatch.setattr(Budget, "of", lambda _: Budget(100, 10, bucket_rows))
    thinned, days = trodden.read(path), exact.bots["day"].unique().sort()
    assert_frame_equal(*(trodden.bots(each, "day")["day", "requests", "bytes"] for each in (thinned, exact)))
    assert trodden.bots(thinned, "page")["page", "requests"].rows() == [
        (None, 20),
        ("/a", 4),
        ("/b", 4),
        ("/c", 4),
        ("/gone", 1),
    ]
    assert f"Up to {days[5]}," in thinned.account.notes[-1]
    early = trodden.read(path, until=days[1])
    assert dict(trodden.bots(early, "page")["page", "requests"].rows()) == dict.fromkeys(["/a", "/b", "/c", "/gone"], 2)
    assert early.account.notes == exact.account.notes


def test_one_huge_visitor_is_taken_in_slices_and_the_spill_is_removed(write, tmp_path, monkeypatch):
    path = write("one.log", [line(10 * n, f"/{n % 7}", agent="GPTBot/1.2") for n in range(900)] + crowd(assets=True))
    expected = trodden.read(path)
    assert (len(expected), expected.account.dropped["robot_agent"]) == (6, 900)

    (spill := tmp_path / "spill").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(spill))
    monkeypatch.setattr(Budget, "of", lambda _: Budget(100, 100, 728))
    spilled = []
    monkeypatch.setattr(trodden.progress, "listeners", [lambda *_: spilled.extend(spill.glob("*/*"))])
    assert_same(trodden.read(path), expected)
    assert spilled
    assert not any(spill.iterdir())


def test_a_small_budget_spills_and_gives_the_same_sessions(log_lines, write):
    assert Budget.of("1MB").resident_rows < len(log_lines) < Budget.of(None).resident_rows
    path = write("access.log", log_lines)
    assert_same(trodden.read(path, memory="1MB"), trodden.read(path))


def test_a_folder_may_hold_other_files_but_a_named_file_must_be_a_log(write, tmp_path):
    good, empty = write("access.log.1", walk(["/a"])), write("access.log", [])
    errors = write("error.log", ["2025/03/10 12:00:00 [error] 7#7: *1 open() failed, client: 192.0.2.1\n"] * 3)
    assert trodden.read(tmp_path).account.notes[0] == "Passed over, as empty or no access log: access.log, error.log."
    assert len(trodden.read(empty, good)) == 1
    for inputs in ([empty], [good, errors]):
        with pytest.raises(trodden.TroddenError, match=inputs[-1].name):
            trodden.read(*inputs)


def test_no_result_holds_an_address_an_agent_or_a_dropped_value(write, run, tmp_path):
    secret = walk(["/a?token=hunter2", "/people/ann@example.org"], referrer="https://example.net/?q=hunter2")
    log = write("access.log", [*secret, "192.0.2.1 a broken line\n", line(0, "/", "198.51.100.9")])
    trodden.add(tmp_path / "store", log, exclude_client="198.51.100.9")
    printed = run("sessions", log, "-o", "views.parquet", "--json", "--exclude-client", "198.51.100.9")
    assert "a broken line" in printed.stderr
    tables = [pl.read_parquet(path).write_csv() for path in tmp_path.rglob("*.parquet")]
    kept = [
        printed.stdout,
        str(pl.read_parquet_metadata("views.parquet")),
        (tmp_path / "store/trodden-store.json").read_text(),
    ]
    assert len(tables) == 2
    for private in ("192.0.2.1", "198.51.100.9", BROWSER, "hunter2", "ann@"):
        assert not any(private in text for text in tables + kept), private


WINTER, SUMMER = 1_736_000_000 * 10**6, 1_751_000_000 * 10**6


@pytest.mark.parametrize(
    ("clocks", "zone"),
    [
        ([], "UTC"),
        ([(SUMMER, -240)], "Etc/GMT+4"),
        ([(SUMMER, 330)], "Asia/Kolkata"),
        ([(WINTER, 60), (SUMMER, 120)], "Europe/Berlin"),
    ],
)
def test_the_logs_own_time_zone(clocks, zone):
    assert zone_of(clocks) == zone
