"""The URL tree, weighed by traffic."""

import numpy as np
import polars as pl

from trodden.patterns.selection import Filter, Selection, count_people, view_sessions
from trodden.sessions import Sessions
from trodden.sessions.counting import Ids, distinct
from trodden.sessions.url_tree import UrlTree


def url_tree(sessions: Sessions, top: int | None = None, where: Filter = None, *, brief: bool = False) -> pl.DataFrame:
    """Each folder and page, with the `pages`, `people`, `visits` and `views` at or under it. Most viewed first.

    A parent comes before its children, so the `top` rows are a tree too. `brief` leaves out people and visits.
    """
    chosen, tree = Selection(sessions, where), UrlTree(sessions.pages)
    page_views = chosen.count_views(chosen.of_views(sessions.page_ids), len(sessions.pages))
    page, depth = np.nonzero((tree.paths >= 0) & (page_views > 0)[:, None])
    above = tree.paths[page, depth]
    views = np.bincount(above, page_views[page], len(tree)).astype(np.int64)
    kept = np.argsort(-views, kind="stable")[: np.count_nonzero(views)][:top]
    columns = {
        "path": tree.names,
        "parent": tree.names.gather(pl.Series(tree.parents).replace(-1, None)),
        "depth": tree.depths,
        "pages": np.bincount(above, minlength=len(tree)),
    }
    counts = {} if brief else _people_and_visits(chosen, tree, kept)
    return pl.DataFrame(columns | counts | {"views": views})[kept]


def _people_and_visits(chosen: Selection, tree: UrlTree, kept: Ids) -> dict[str, Ids]:
    """From the deepest level up, each visit's nodes give way to their parents, and so grow fewer."""
    sessions, is_kept = chosen.sessions, np.isin(np.arange(len(tree) + 1), kept)
    of_view, session = chosen.of_views(sessions.page_ids), chosen.of_views(view_sessions(sessions))
    visits, people = np.zeros((2, len(tree)), np.int64)
    levels = tree.depths[kept].max(initial=0)
    deepest_kept = tree.paths[np.arange(len(tree.paths)), is_kept[tree.paths].sum(axis=1) - 1]
    node = deepest_kept.take(of_view)
    depth_of_view = tree.depths[node]
    reached: Ids = node[:0]
    by: Ids = session[:0]
    for level in range(levels, -1, -1):
        here = np.flatnonzero(depth_of_view == level)
        reached, by = distinct(np.concatenate([node[here], tree.parents[reached]]), np.concatenate([session[here], by]))
        visits += np.bincount(reached, minlength=len(tree))
        people += count_people(sessions, reached, by, len(tree))
    return {"people": people, "visits": visits}
