import ipaddress

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import trodden
from trodden.sessions.account import REASONS
from trodden.simulate import KINDS, simulate, simulation


@pytest.fixture(scope="module")
def site():
    return simulate()


def test_a_seed_gives_one_log(tmp_path):
    logs = [simulate(200, random_state=seed).write_log(tmp_path / f"{seed}.log").read_bytes() for seed in (1, 1, 2)]
    assert logs[0] == logs[1] != logs[2]


@pytest.mark.parametrize(
    ("visits", "pages", "days", "seed"), [(5_000, 120, 28, 0), (3_000, 40, 1, 1), (800, 900, 90, 2)]
)
def test_reading_the_log_gives_back_the_sessions(tmp_path, visits, pages, days, seed):
    made = simulate(visits, pages, days, seed)
    read = trodden.read(made.write_log(tmp_path / "access.log"))
    for ours, theirs in ((made.sessions.views, read.views), (made.sessions.others, read.others)):
        simulated = [column.name for column in ours if column.count()]
        assert_frame_equal(theirs[simulated], ours[simulated], check_row_order=ours is made.sessions.views)
    truth = dict(made.requests()["truth"].value_counts().iter_rows())
    assert truth.pop("view") == read.views.height
    assert {reason: lines for reason, lines in read.account.dropped.items() if lines} == truth
    assert read.account.warnings == []


def test_every_bot_rule_has_a_bot(site):
    assert {reason for reason in REASONS if reason.startswith("robot")} < set(site.requests()["truth"])


def test_blocks_join_up_in_time_order(monkeypatch):
    monkeypatch.setattr(simulation, "_VISITS_AT_A_TIME", 100)
    made = simulate(1_000, days=1)
    requests = made.requests()
    assert requests["time"].is_sorted()
    assert requests.filter(truth="view")["time"].to_list() == made.sessions.views["time"].sort().to_list()
    assert requests.filter(pl.col("truth").is_in(["failed", "other_method"])).height == made.sessions.others.height


def test_addresses_are_nobodys(site):
    blocks = ipaddress.ip_network("240.0.0.0/4"), ipaddress.ip_network("2001:db8::/32")
    for address in map(ipaddress.ip_address, site.requests()["address"].unique()):
        assert any(address in block for block in blocks)


def test_kinds_show_in_the_sections_visited(site):
    sections = site.sessions.views["page"].cast(pl.String).str.extract("^/(shop|guides|blog|help)")
    session = site.sessions.views["session"].to_numpy()
    views = [np.bincount(session, (sections == name).fill_null(False)) for name in ("shop", "guides", "blog", "help")]
    assert len(KINDS) == len(views)
    assert 0.97 < np.mean(np.argmax(views, axis=0) == site.kinds) < 1
    assert 0.2 < np.mean(site.sessions.lengths == 1) < 0.5


def test_people_return_but_never_during_a_visit(site):
    visits = site.sessions.table.with_columns(end=pl.col("start") + pl.duration(seconds=pl.col("duration")))
    gaps = visits.select((pl.col("start") - pl.col("end").shift()).over("visitor").dt.total_minutes()).drop_nulls()
    assert gaps.height > 500
    assert gaps["start"].min() > 30


def test_one_visit_is_enough(tmp_path):
    assert simulate(1, 40, 1).write_log(tmp_path / "a.log", timings=False).read_text().endswith('"\n')


@pytest.mark.parametrize("size", [{"visits": 0}, {"visits": 10**9}, {"pages": 5}, {"days": 0}])
def test_sizes_out_of_range_are_refused(size):
    with pytest.raises(trodden.TroddenError, match=next(iter(size))):
        simulate(**size)
