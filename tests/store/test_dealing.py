from contextlib import ExitStack

import numpy as np
import polars as pl
import pytest

from trodden import TroddenError
from trodden.store.buckets import bucket_number
from trodden.store.dealing import MOST_PILES, dealt
from trodden.store.spilling import Spill

ROWS = pl.DataFrame({"visitor": np.random.default_rng(0).integers(2**64, size=2000, dtype=np.uint64)}).with_row_index()


@pytest.mark.parametrize("count", [3, MOST_PILES + 1])
def test_each_pile_has_its_buckets_rows_in_their_order(count):
    with ExitStack() as cleanup:
        piles = dealt((block.lazy() for block in ROWS.iter_slices(500)), "visitor", count, 500, Spill(cleanup))
        found = [pile.whole().collect()["index"].to_list() for pile in piles]
    assert found == [ROWS.filter(bucket_number("visitor", count) == each)["index"].to_list() for each in range(count)]


@pytest.mark.parametrize("blocks", [1, 3])
def test_a_block_that_cannot_be_written_is_never_lost_in_silence(blocks, tmp_path, monkeypatch):
    monkeypatch.setattr(Spill, "new_path", lambda _: tmp_path / "gone" / "pile")
    with ExitStack() as cleanup, pytest.raises(TroddenError, match="point TMPDIR elsewhere"):
        dealt([ROWS.lazy()] * blocks, "visitor", 2, 500, Spill(cleanup))
