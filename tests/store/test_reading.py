import tempfile
from itertools import pairwise

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import trodden
from tests.lines import BROWSER, line, walk
from tests.store.same import assert_same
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
