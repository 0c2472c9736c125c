import gzip
import tempfile
from itertools import pairwise

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import trodden
from tests.lines import BROWSER, line, walk
from tests.store.same import assert_same
from trodden import write_sessions
from trodden.ingest.time_zones import zone_of
from trodden.store.budget import Budget


@settings(max_examples=5, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data(), options=st.sampled_from([{}, {"preset": "sisodia"}, {"cut": "referrer", "exclude": "/blog/*"}]))
def test_whole_spilled_and_added_in_any_order_are_the_same(log_lines, tmp_path_factory, data, options):
    folder = tmp_path_factory.mktemp("pieces")
    (folder / "whole.log").write_text("".join(log_lines))
    expected = trodden.read(folder / "whole.log", **options)

    borders = sorted(
        50 * each for each in data.draw(st.sets(st.integers(1, len(log_lines) // 50 - 1), min_size=1, max_size=4))
    )
    pieces = []
    for start, stop in data.draw(st.permutations(list(pairwise([0, *borders, len(log_lines)])))):
        pieces.append(folder / f"{len(pieces)}.log")
        pieces[-1].write_text("".join(log_lines[max(0, start - data.draw(st.sampled_from([0, 20]))) : stop]))
        trodden.add(folder / "store", pieces[-1])
    assert_same(trodden.read(*pieces, **options), expected)
    assert_same(trodden.read(folder / "store", **options), expected)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Budget, "of", lambda _: Budget(1000, 500, len(log_lines) // 3))
        assert_same(trodden.read(*pieces, **options), expected)
        assert_same(trodden.read(folder / "store", **options), expected)


def test_one_huge_visitor_is_taken_in_slices_and_the_spill_is_removed(write, tmp_path, monkeypatch):
    steady = [line(10 * n, f"/{n % 7}") for n in range(900)]
    burst = [line(200_000 + n, f"/{n}") for n in range(20)]
    path = write("one.log", steady + burst)
    expected = trodden.read(path)
    assert expected.account.dropped == {"robot_speed": 20}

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


def test_copies_count_once(log_lines, write, tmp_path):
    whole = write("access.log", log_lines)
    (tmp_path / "access.log.1.gz").write_bytes(gzip.compress(whole.read_bytes()))
    cut_short = write("earlier.log", [*log_lines[:900], log_lines[900][:-30]])
    found = trodden.read(cut_short, write("middle.log", log_lines[50:99]), whole, tmp_path / "access.log.1.gz")
    assert found.account.dropped["duplicate"] == 901 + 49 + len(log_lines)
    assert_same(found, trodden.read(whole))


def test_equal_lines_of_two_servers_or_across_a_rotation_stay_two(write):
    check = line(0, "/", agent="kube-probe/1.33")
    one, other = write("1.log", [check, *walk(["/a", "/b"])]), write("2.log", [check, *walk(["/c", "/d"], "192.0.2.2")])
    assert trodden.read(one, other).account.dropped == {"robot_agent": 2}
    before, after = write("3.log", [line(-5, "/a"), check]), write("4.log", [check, line(5, "/b")])
    assert trodden.read(before, after).account.dropped == {"robot_agent": 2}


def test_a_folder_may_hold_other_files_but_a_named_file_must_be_a_log(write, tmp_path):
    good, empty = write("access.log.1", walk(["/a"])), write("access.log", [])
    errors = write("error.log", ["2025/03/10 12:00:00 [error] 7#7: *1 open() failed, client: 192.0.2.1\n"] * 3)
    assert trodden.read(tmp_path).account.notes[0] == "Passed over, as empty or no access log: access.log, error.log."
    assert len(trodden.read(empty, good)) == 1
    for inputs in ([empty], [good, errors]):
        with pytest.raises(trodden.TroddenError, match=inputs[-1].name):
            trodden.read(*inputs)


def test_saved_sessions_open_whole(log_lines, write, tmp_path):
    sessions = trodden.read(
        write("access.log", [*log_lines, line(0, "/?utm_source==1%2B1", referrer="https://bing.com/")])
    )
    for name in ("views.parquet", "views.csv"):
        write_sessions(sessions, tmp_path / name)
    assert_same(trodden.read(tmp_path / "views.parquet"), sessions)
    assert trodden.read(tmp_path / "views.csv").views.equals(sessions.views)
    assert ",'=1+1," in (tmp_path / "views.csv").read_text()


def test_saved_views_still_read_after_a_spreadsheet(write, tmp_path):
    write_sessions(trodden.read(write("access.log", walk(["/a/1", "/b"])), group="/a/*=/a"), path := tmp_path / "v.csv")
    views = pl.read_csv(path)
    for edited, separator in (views, ";"), (views.with_columns(note=1), ","), (views.cast({"session": float}), ","):
        edited.write_csv(path, separator=separator)
        assert trodden.read(path).to_lists() == [["/a", "/b"]]


def test_several_saved_files_are_joined(write, tmp_path):
    for name, start in (("b", 9000), ("a", 0)):
        write_sessions(
            trodden.read(write("x.log", walk([f"/{name}", "/z"], start=start))), tmp_path / f"{name}.parquet"
        )
    joined = trodden.read(*(tmp_path / f"{name}.parquet" for name in "bab"))
    assert (joined.to_lists(), joined.summary()["visitors"]) == ([["/a", "/z"], ["/b", "/z"]], 2)


def test_saved_sessions_refuse_what_they_cannot_do(write, tmp_path):
    log, saved = write("access.log", walk(["/a"])), tmp_path / "views.parquet"
    write_sessions(trodden.read(log), saved)
    with pytest.raises(trodden.TroddenError, match="--keep-param needs"):
        trodden.read(saved, keep_param="x")
    with pytest.raises(trodden.TroddenError, match="cannot be mixed"):
        trodden.read(saved, log)
    pl.DataFrame().write_parquet(
        newer := tmp_path / "new.parquet", metadata={"trodden": "sessions", "trodden.version": "99"}
    )
    with pytest.raises(trodden.TroddenError, match="newer Trodden"):
        trodden.read(newer)
    saved.write_bytes(saved.read_bytes()[:-20])
    with pytest.raises(trodden.TroddenError, match="damaged or cut off"):
        trodden.read(saved)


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
