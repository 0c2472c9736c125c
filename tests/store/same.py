from polars.testing import assert_frame_equal


def assert_same(found, expected):
    """The same events, bots and account, apart from lines that were given twice."""
    for name in ("views", "others", "bots", "coverage"):
        assert_frame_equal(getattr(found, name), getattr(expected, name), check_row_order=name in ("views", "others"))
    ours, theirs = (vars(each.account) | {"dropped": dict(each.account.dropped)} for each in (found, expected))
    ours["lines"] -= ours["dropped"].pop("duplicate", 0)
    assert ours | {"samples": []} == theirs | {"samples": []}
