import numpy as np
import polars as pl
import pytest
from polars.testing import assert_series_equal

from trodden.rows import gathered, rows_where

KINDS = [pl.Int64, pl.Float32, pl.Boolean, pl.Datetime("us", "UTC"), pl.String, pl.Categorical, pl.Enum(["0", "1"])]


@pytest.mark.parametrize("kind", KINDS, ids=str)
@pytest.mark.parametrize("unknown", [0, 0.5, 1])
@pytest.mark.parametrize(("length", "wanted"), [(50, 30_000), (30_000, 30_000), (30_000, 5), (50, 0)])
def test_gathering_agrees_with_polars(kind, unknown, length, wanted):
    draw = np.random.default_rng(0)
    column = pl.Series("a", draw.integers(0, 2, length)).set(pl.Series(draw.random(length) < unknown), None)
    column = (column.cast(pl.String) if kind in (pl.Categorical, pl.Enum) else column).cast(kind)
    column, rows = pl.concat([column[:9], column[9:]]), pl.Series(draw.integers(0, length, wanted), dtype=pl.UInt32)
    assert_series_equal(gathered(column, rows), column.gather(rows))


def test_true_rows_agree_with_polars():
    mask = pl.Series("a", [True, None, False, True])
    assert_series_equal(rows_where(mask), mask.arg_true())
