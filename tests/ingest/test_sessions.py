import numpy as np
import pytest

from tests.lines import line, walk
from trodden import Sessions, TroddenError, read

LISTS = [["/b", "/a", "/a"], ["/c/"], ["/a", "/d.css"]]


def test_lists_are_taken_as_they_are():
    sessions = Sessions.from_lists(LISTS)
    assert sessions.to_lists() == LISTS
    assert sessions.pages.to_list() == ["/a", "/b", "/c/", "/d.css"]
    assert (sessions.page_ids.tolist(), sessions.offsets.tolist()) == ([1, 0, 0, 2, 0, 3], [0, 3, 4, 6])
    assert sessions.matrix().toarray().tolist() == [[2, 1, 0, 0], [0, 0, 1, 0], [1, 0, 0, 1]]
    assert sessions.matrix(binary=True).sum() == 5
    assert Sessions.from_frame(sessions.views.to_pandas()).to_lists() == LISTS


def test_files_of_lists_are_taken_as_they_are(tmp_path):
    (tmp_path / "1.txt").write_text("".join(" ".join(pages) + "\n" for pages in LISTS))
    (tmp_path / "2.txt").write_text("/x /y\n/y /z\n")
    assert read(tmp_path).to_lists() == [*LISTS, ["/x", "/y"], ["/y", "/z"]]


@pytest.mark.parametrize("lists", [["/a", "/b"], [["/a"], []]])
def test_what_is_not_a_list_of_pages_is_refused(lists):
    with pytest.raises(TroddenError, match="list of one or more pages"):
        Sessions.from_lists(lists)


@pytest.mark.parametrize(
    ("chosen", "numbers"),
    [(slice(1, None), [1, 2]), (-1, [2]), ([2, 0], [2, 0]), (np.array([True, False, True]), [0, 2]), ([], [])],
)
def test_choosing_sessions(chosen, numbers):
    assert Sessions.from_lists(LISTS)[chosen].to_lists() == [LISTS[number] for number in numbers]


def test_other_requests_follow_their_session(read_lines):
    sessions = read_lines([*walk(["/"]), *walk(["/a", "/b"], "192.0.2.2", 5), line(40, "/x", "192.0.2.2", 404)])
    assert sessions[1].others.select("session", "page").rows() == [(0, "/x")]
    assert sessions[0].others.is_empty()
    assert sessions.table.select("duration", "views", "entry", "exit").rows() == [(0, 1, "/", "/"), (30, 2, "/a", "/b")]
    np.testing.assert_equal(sessions.stays, [np.nan, 30, np.nan])


def test_a_proxys_tunnels_become_views_on_request(read_lines):
    requests = ["GET http://example.org/a", "CONNECT www.example.com:443", "CONNECT example.com:443"]
    lines = [
        f"176589203{n}.000 5 10.0.0.1 TCP_MISS/200 9 {each} - HIER_DIRECT/192.0.2.1 -\n"
        for n, each in enumerate(requests)
    ]
    sessions = read_lines(lines)
    assert sessions.to_lists() == [["example.org/a"]]
    assert sessions.with_tunnels().to_lists() == [["example.org/a", "example.com/"]]
    assert sessions.with_tunnels().account.dropped == {"reload": 1}
