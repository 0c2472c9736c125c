from contextlib import ExitStack

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from trodden.ingest.visits.public_pages import few_networks, seen_widely
from trodden.store import per_bucket
from trodden.store.per_bucket import InMemory
from trodden.store.spilling import OnDisk, Spill


@pytest.fixture(params=["memory", "disk"])
def held(request, monkeypatch):
    """Puts tables in buckets, of which seven rows may come together."""
    monkeypatch.setattr(per_bucket, "_FEWEST_TO_MERGE", 7)
    monkeypatch.setattr(per_bucket, "_BORDERS_IN_A_SHARE", 3)
    monkeypatch.setattr(InMemory, "share_rows", 7)
    with ExitStack() as cleanup:
        spill = Spill(cleanup)
        yield InMemory if request.param == "memory" else lambda tables: OnDisk([*map(spill.put, tables)], spill, 7)


def tables_of(seed):
    draw = np.random.default_rng(seed)
    return [
        pl.DataFrame({"key": np.sort(draw.integers(0, 12, size)), "network": draw.integers(0, 7, size)})
        for size in (30, 0, 1, 17, 25)
    ]


@pytest.mark.parametrize("seed", range(3))
def test_ranks_are_those_of_a_stable_sort_of_everything(held, seed):
    tables = tables_of(seed)
    order = np.argsort(pl.concat(tables)["key"].to_numpy(), kind="stable")
    assert np.concatenate(held(tables).ranks(pl.col("key"))).tolist() == order.argsort().tolist()


def test_shares_have_every_row_once_and_each_key_together(held):
    shares = list(held(tables := tables_of(0)).in_shares("key"))
    assert len(shares) > 5
    assert_frame_equal(pl.concat(shares), everything := pl.concat(tables), check_row_order=False)
    assert sum(share["key"].n_unique() for share in shares) == everything["key"].n_unique()


def test_counts_are_those_of_the_whole(held):
    buckets, everything = held(tables := tables_of(1)), pl.concat(tables)
    counts = buckets.summed(lambda rows: rows.group_by("key").len(), "key")
    assert_frame_equal(counts, everything.group_by("key").len(), check_row_order=False)
    assert buckets.sums(high=pl.col("key") > 5) == {"high": everything.filter(pl.col("key") > 5).height}
    wide = everything.group_by("key").agg(pl.n_unique("network")).filter(pl.col("network") >= 5)["key"]
    assert 0 < len(wide) < 12
    assert sorted(seen_widely(buckets.lazy().each(few_networks))) == sorted(wide)


def test_a_table_comes_back_as_it_was_after_all_others_with_its_text_are_gone(held):
    def table():
        kind = pl.Categorical(pl.Categories("of this test"))
        return pl.DataFrame({"text": ["b", None, "a"], "none": None}, {"text": kind, "none": kind})

    buckets = held([table(), table().clear()])
    other = pl.Series(["x", "y"], dtype=pl.Categorical(pl.Categories("of this test")))
    assert [each.rows() for each in buckets] == [[("b", None), (None, None), ("a", None)], []]
    assert all(each.schema == {"text": other.dtype, "none": other.dtype} for each in buckets)
    assert [*buckets.lazy().each(lambda rows: rows.select("none").collect().height)] == [*buckets.heights()] == [3, 0]
    assert buckets.sums(unknown=pl.col("none").is_null()) == {"unknown": 3}
