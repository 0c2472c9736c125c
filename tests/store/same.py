import polars as pl
from polars.testing import assert_frame_equal

COUNTS = ("requests", "bytes", "seconds", "lines")


def summed(counts):
    """Each bucket gives rows of its own."""
    keys = [name for name in counts.columns if name not in COUNTS]
    return counts.with_columns(pl.col(pl.Categorical).cast(pl.String)).group_by(keys).sum().sort(keys)


def assert_same(found, expected):
    """The same events, bots and account, apart from lines that were given twice."""
    assert_frame_equal(found.views, expected.views)
    assert_frame_equal(found.others, expected.others)
    assert_frame_equal(summed(found.bots), summed(expected.bots))
    assert_frame_equal(summed(found.coverage), summed(expected.coverage))
    ours, theirs = (vars(each.account) | {"dropped": dict(each.account.dropped)} for each in (found, expected))
    ours["lines"] -= ours["dropped"].pop("duplicate", 0)
    assert ours | {"samples": []} == theirs | {"samples": []}
