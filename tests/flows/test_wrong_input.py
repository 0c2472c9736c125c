from functools import partial
from pathlib import Path

import pytest

import trodden
from trodden import patterns


@pytest.mark.parametrize("given", [[["/a", "/b"]], "access.log"])
@pytest.mark.parametrize(
    "call",
    [
        *(trodden.itemsets, trodden.sequences, trodden.rules, trodden.funnel, trodden.prefetch),
        *(patterns.stats, patterns.totals, patterns.traffic, patterns.paths, patterns.retention, patterns.changes),
        *(patterns.faults, patterns.flows, patterns.missing_links),
        *(partial(trodden.classify, goal="/b"), trodden.Directories().fit, trodden.NextPage().fit),
    ],
)
def test_what_is_not_sessions_is_named(call, given):
    with pytest.raises(trodden.TroddenError, match="takes Sessions"):
        call(given)


def test_the_library_takes_shares_as_the_command_line_does(site):
    assert trodden.rules(site.sessions, "2%", min_confidence="60%").equals(
        trodden.rules(site.sessions, 0.02, min_confidence=0.6)
    )
    with pytest.raises(trodden.TroddenError, match="such as 5%"):
        trodden.itemsets(site.sessions, "lots")


@pytest.mark.parametrize(
    ("command", "printed"),
    [
        ("faults", "holds no failed requests"),
        ("faults --slow", "rt=$request_time"),
        ("missing-links", "cannot show a missing link"),
        ("stats --by stay", "shows no stay"),
        ("funnel --goal /c", "25.0%"),
        ("rules --containing /c", "stand out from chance. "),
    ],
)
def test_session_lists_are_not_said_to_show_what_they_cannot(run, command, printed):
    Path("lists.txt").write_text("/a /b\n/a /b /a\n/b /a\n/c /a\n" * 3)
    name, *options = command.split()
    assert printed in run(name, "lists.txt", *options).stdout
