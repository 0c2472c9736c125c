from polars.testing import assert_frame_equal


def assert_same(found, expected):
    """The same views, other requests and account, apart from lines that were given twice."""
    assert_frame_equal(found.views, expected.views)
    assert_frame_equal(found.others, expected.others)
    ours, theirs = (vars(each.account) | {"dropped": dict(each.account.dropped)} for each in (found, expected))
    ours["lines"] -= ours["dropped"].pop("duplicate", 0)
    assert ours | {"samples": []} == theirs | {"samples": []}
