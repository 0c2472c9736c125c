"""The URL tree, weighed by traffic."""

import numpy as np
import polars as pl

from trodden.patterns.selection import Filter, Selection, chooser, count_people, counted, view_sessions
from trodden.sessions import Bucketed
from trodden.sessions.counting import Ids, distinct, places_in


def url_tree(sessions: Bucketed, top: int | None = None, where: Filter = None, *, brief: bool = False) -> pl.DataFrame:
    """Each folder and page, with the `pages`, `people`, `visits` and `views` at or under it. Most viewed first.

    A parent comes before its children, so the `top` rows are a tree too. `brief` leaves out people and visits.
    """
    choose, pages, tree = chooser(sessions, where), sessions.pages, sessions.url_tree
    page_views = counted(sessions, choose, lambda chosen: chosen.count_views(chosen.page_ids(pages), len(pages)))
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
    table = pl.DataFrame(columns | {"views": views})[kept]
    if brief:
        return table
    paths = table["path"]
    people, visits = counted(sessions, choose, lambda chosen: _people_and_visits(chosen, paths))
    return table.insert_column(4, pl.Series("people", people)).insert_column(5, pl.Series("visits", visits))


def _people_and_visits(chosen: Selection, paths: pl.Series) -> Ids:
    """From the deepest level up, each visit's nodes give way to their parents, and so grow fewer."""
    sessions, tree = chosen.sessions, chosen.sessions.url_tree
    place = places_in(tree.names, paths)
    kept, is_kept = np.flatnonzero(place >= 0), np.append(place >= 0, False)
    counts = np.zeros((2, len(paths)), np.int64)
    if not len(kept):
        return counts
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
    counts[:, place[kept]] = people[kept], visits[kept]
    return counts
