import subprocess
import sys

import polars as pl

from trodden.sessions.url_tree import MAX_DEPTH, UrlTree


def chains(pages):
    tree = UrlTree(pl.Series(pages, dtype=pl.String))
    return [[tree.names[int(node)] for node in path if node >= 0] for path in tree.paths]


def test_a_host_and_a_query_are_each_one_level():
    assert chains(["/", "/a/b", "/a.php?to=/x/y", "/?p=12", "example.com/", "example.com/a"]) == [
        ["/"],
        ["/", "/a", "/a/b"],
        ["/", "/a.php", "/a.php?to=/x/y"],
        ["/", "/?p=12"],
        ["/", "example.com"],
        ["/", "example.com", "example.com/a"],
    ]


def test_pages_share_their_folders_and_parents_come_first():
    tree = UrlTree(pl.Series(["/b/x", "/a", "/b/y", "/b"]))
    assert tree.names.to_list() == ["/", "/a", "/b", "/b/x", "/b/y"]
    assert tree.parents.tolist() == [-1, 0, 0, 2, 2]
    assert tree.page_nodes.tolist() == [3, 1, 4, 2]
    assert tree.is_folder.tolist() == [True, False, True, False, False]
    assert tree.sections().to_list() == ["/b", "/a", "/b", "/b"]


def test_an_endless_path_keeps_its_name_and_a_bounded_depth():
    (chain,) = chains(["/a" * 5000])
    assert (len(chain), chain[-1]) == (MAX_DEPTH + 1, "/a" * 5000)


def test_no_pages_leave_the_root():
    assert UrlTree(pl.Series([], dtype=pl.String)).names.to_list() == ["/"]


def test_the_tree_needs_no_numba():
    code = "import sys; from trodden.sessions.url_tree import UrlTree; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
