import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import trodden
from tests.ingest.browsing import browse, lines_of
from tests.ingest.test_site_model import fetching_ahead, thumbnails
from tests.ingest.test_weighing import WITH_ANY_LOG
from trodden import lazy
from trodden.ingest.ordering import grouped_order
from trodden.ingest.pipeline import prepare
from trodden.ingest.reading import opened
from trodden.ingest.rules import Rules
from trodden.ingest.site.trails import latest_fetches
from trodden.store.buckets import Bucket
from trodden.store.per_bucket import InMemory


@pytest.fixture(params=[0, 10_000], ids=["compiled", "plain"])
def both_ways(request, monkeypatch):
    monkeypatch.setattr(lazy, "_LONGEST_UNCOMPILED", request.param)


@pytest.mark.parametrize(("size", "spread"), [(0, 1), (1, 1), (500, 1), (500, 2**56)])
def test_grouping_agrees_with_sorting_by_first_row(both_ways, size, spread):
    keys = np.random.default_rng(0).integers(0, 200, size, np.uint64) * np.uint64(spread)
    assert grouped_order(keys).tolist() == sorted(range(size), key=lambda row: keys.tolist().index(keys[row]))


@pytest.mark.parametrize("size", [0, 1, 400])
def test_links_agree_with_looking_back(both_ways, size):
    draw = np.random.default_rng(size)
    who = np.sort(draw.integers(0, 9, size)).tolist()
    fetched, named = ([None if page < 0 else page for page in draw.integers(-2, 6, size).tolist()] for _ in range(2))

    def latest(row, page):
        return max((n for n in range(row) if page is not None and (who[n], fetched[n]) == (who[row], page)), default=-1)

    parents, previous = latest_fetches(*(pl.Series(each, dtype=pl.UInt32) for each in (who, fetched, named)))
    assert parents.tolist() == [latest(row, page) for row, page in enumerate(named)]
    assert previous.tolist() == [latest(row, page) for row, page in enumerate(fetched)]


@pytest.fixture(scope="module")
def mixed_log(tmp_path_factory):
    visits = browse(click=fetching_ahead(lambda page: page), show=thumbnails)
    cached = browse(click=lambda visit, page: None, seed=1)
    lines = lines_of(visits) + [each.replace("241.", "245.", 1) for each in lines_of(cached)]
    lines += [each.replace("192.0.2.", f"192.0.{n}.") for n, bots in enumerate(WITH_ANY_LOG.values()) for each in bots]
    (path := tmp_path_factory.mktemp("mixed") / "access.log").write_text("".join(lines))
    return path


def assert_same(found, wanted):
    assert_frame_equal(found.events, wanted.events)
    assert found.account == wanted.account


@pytest.mark.parametrize(("count", "limit"), [(5, None), (2, 900)])
def test_buckets_and_slices_change_nothing(mixed_log, count, limit):
    with opened([mixed_log], Rules()) as (buckets, intake, _):
        (requests,) = buckets.each(lambda bucket: bucket.requests)
        shares = InMemory([Bucket(requests.filter(pl.col("visitor") % count == n), limit) for n in range(count)])
        assert_same(prepare(shares, Rules(), intake), trodden.read(mixed_log))


def test_a_store_gives_the_same_visits_and_takes_overrules_on_reading(mixed_log, tmp_path):
    trodden.add(tmp_path / "store", mixed_log)
    for options in ({}, {"as_person": "192.0.3.0/24", "not_page": "/about"}):
        assert_same(trodden.read(tmp_path / "store", **options), trodden.read(mixed_log, **options))
