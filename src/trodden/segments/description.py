"""What each segment is like, as tables."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from trodden.arrays import Array
from trodden.segments.features import by_label, touching
from trodden.segments.methods.base import NOISE
from trodden.segments.names import name_segments
from trodden.sessions import Sessions
from trodden.sessions.url_tree import UrlTree
from trodden.similarity import Vectors, between

NOISE_NAME = "Unplaced"
_TOP_PAGES, _TOP_ENDS = 5, 3
_MIN_LIFT, _MIN_VISITS = 1.2, 2
_NAMING_SESSIONS = 30_000
_MEDOID_SESSIONS = 400
_TYPICAL_VIEWS = 30


@dataclass(frozen=True)
class Description:
    segments: pl.DataFrame
    telling_pages: pl.DataFrame
    one_page_visits: pl.DataFrame


def describe_visits(sessions: Sessions, labels: Array, apart: Array, seed: int) -> Description:
    """Describe each label's sessions, leaving those that are shown `apart` to a table of their own."""
    rng = np.random.default_rng(seed)
    visits = sessions.table.with_columns(segment=labels)
    grouped = visits.filter(~apart)
    tree = UrlTree(sessions.pages)
    telling = _telling_pages(sessions, np.where(apart, labels.max() + 1, labels), labels.max() + 1)
    shuffled = rng.permutation(np.flatnonzero(~apart))
    typical = _typical_visits(sessions, shuffled, labels[shuffled])
    stays = pl.DataFrame(
        {"segment": np.repeat(labels, sessions.lengths), "stay": pl.Series(sessions.stays, nan_to_null=True)}
    )
    table = grouped.group_by("segment").agg(
        visits=pl.len().cast(pl.Int64),
        people=pl.col("visitor").n_unique().cast(pl.Int64),
        share=pl.len() / len(sessions),
        views=pl.col("views").median(),
        duration=pl.col("duration").median(),
    )
    lone = "Visits of several pages" if apart.any() else "All visits"
    for part in (
        _names(sessions, tree, shuffled[:_NAMING_SESSIONS], labels, lone),
        telling.group_by("segment").agg(pages="page", lifts="lift"),
        _commonest(grouped, "entry", "entries"),
        _commonest(grouped, "exit", "exits"),
        stays.group_by("segment").agg(pl.col("stay").median().cast(pl.Float64)),
        typical,
    ):
        table = table.join(part.cast({"segment": pl.Int32}), on="segment", how="left")
    columns = "segment name visits people share pages lifts entries exits views duration stay typical typical_session"
    table = table.with_columns(pl.col("pages", "lifts").fill_null([])).select(columns.split())
    return Description(_noise_last(table), telling, _by_section(visits.filter(apart), sessions, tree))


def describe_pages(sessions: Sessions, labels: Array) -> Description:
    """Describe groups of pages: `labels` has one for each of the sessions' pages."""
    pages = pl.DataFrame({"segment": labels, "page": sessions.pages, "views": np.bincount(sessions.page_ids)})
    busiest_first = pages.sort("views", descending=True, maintain_order=True)
    table = busiest_first.group_by("segment").agg(
        size=pl.len().cast(pl.Int64), views=pl.col("views").sum(), pages=pl.col("page").head(_TOP_PAGES)
    )
    views = np.random.default_rng(0).permutation(sessions.page_ids)[:_NAMING_SESSIONS]
    alone = Sessions(pl.DataFrame({"session": np.arange(len(labels)), "page": sessions.pages}))
    names = _names(alone, UrlTree(sessions.pages), np.concatenate((np.arange(len(labels)), views)), labels, "All pages")
    table = table.join(names, on="segment").with_columns(share=pl.col("views") / len(sessions.page_ids))
    table = table.select("segment", "name", "size", "views", "share", "pages")
    return Description(_noise_last(table), busiest_first.sort("segment", maintain_order=True), pl.DataFrame())


def _noise_last(table: pl.DataFrame) -> pl.DataFrame:
    return table.sort(pl.col("segment") == NOISE, "segment")


def _names(sessions: Sessions, tree: UrlTree, chosen: Array, labels: Array, lone: str) -> pl.DataFrame:
    count = labels.max() + 1
    if count == 1 and labels.min() == 0:
        names = [lone]
    else:
        sample, own = sessions[chosen], labels[chosen]
        # The root stands for the home page here: every session lies under it, so as a folder it tells nothing.
        nodes = np.where((tree.paths == 0) & (tree.page_depths[:, None] > 0), -1, tree.paths)
        touched = touching(sample, nodes[sessions.pages.search_sorted(sample.pages)], len(tree))
        names = name_segments(tree, touched, own, count)
    return pl.DataFrame({"segment": np.arange(NOISE, count, dtype=np.int32), "name": [NOISE_NAME, *names]})


def _telling_pages(sessions: Sessions, labels: Array, apart: int) -> pl.DataFrame:
    """The pages that each segment sees most, and more often than other visits do. A lone segment has its commonest."""
    rows = touching(sessions, np.arange(len(sessions.pages), dtype=np.int32)[:, None], len(sessions.pages))
    counts = (by_label(labels - NOISE, apart + 2) @ rows)[:-1].tocoo()
    sizes = np.bincount(labels - NOISE, minlength=apart + 2)[:-1]
    share, other_visits = counts.data / sizes[counts.row], sizes.sum() - sizes[counts.row]
    # A page that nobody else saw counts as seen once, which keeps its lift finite and on the low side.
    lift = share * other_visits / np.maximum(counts.sum(0)[counts.col] - counts.data, 1)
    table = pl.DataFrame(
        {"segment": counts.row + NOISE, "page": counts.col, "share": share, "lift": lift, "visits": counts.data}
    ).cast({"segment": pl.Int32, "share": pl.Float64, "lift": pl.Float64})
    if (sizes > 0).sum() == 1:
        ranked = table.with_columns(lift=pl.lit(None, pl.Float64), rank="share")
    else:
        ranked = table.filter(pl.col("lift") >= _MIN_LIFT, pl.col("visits") >= _MIN_VISITS)
        ranked = ranked.with_columns(rank=pl.col("share") * pl.col("lift").clip(0, 20).log())
    top = ranked.sort("segment", -pl.col("rank"), "page").group_by("segment", maintain_order=True).head(_TOP_PAGES)
    return top.select("segment", sessions.pages.gather(top["page"]), "share", "lift")


def _commonest(visits: pl.DataFrame, column: str, name: str) -> pl.DataFrame:
    counted = (
        visits.group_by("segment", column).len().cast({column: pl.String}).sort("len", column, descending=[True, False])
    )
    return counted.group_by("segment").agg(pl.col(column).head(_TOP_ENDS).alias(name))


def _typical_visits(sessions: Sessions, shuffled: Array, labels: Array) -> pl.DataFrame:
    """Each segment's medoid under IASS, in a sample of its sessions, among those of about the median length."""
    segments = np.unique(labels)
    members = [shuffled[labels == segment][:_MEDOID_SESSIONS] for segment in segments]
    vectors, medoids = Vectors.of(sessions[np.concatenate(members)]), []
    for own, stop in zip(members, np.cumsum(list(map(len, members))), strict=True):
        lengths = sessions.lengths[own]
        low, high = np.quantile(lengths, [0.45, 0.6], method="nearest")
        totals = between(vectors[stop - len(own) : stop]).sum(1)
        medoids.append(own[np.where((low <= lengths) & (lengths <= high), totals, np.inf).argmin()])
    typical = [pages[:_TYPICAL_VIEWS] for pages in sessions[medoids].to_lists()]
    return pl.DataFrame({"segment": segments, "typical": typical, "typical_session": medoids})


def _by_section(visits: pl.DataFrame, sessions: Sessions, tree: UrlTree) -> pl.DataFrame:
    """One-page visits by where they land: the first level below what nearly all pages share, such as a host."""
    pages = sessions.page_ids[sessions.offsets[visits["session"].to_numpy()]]
    shared = [np.bincount(nodes[nodes >= 0], minlength=1).max() > 0.9 * len(pages) for nodes in tree.paths[pages].T]
    depth = max(1, int(np.argmin([*shared[:-1], False])))
    landed = visits.select("visitor", page=sessions.pages.gather(pages), section=tree.sections(depth).gather(pages))
    table = landed.group_by("section").agg(
        visits=pl.len().cast(pl.Int64),
        people=pl.col("visitor").n_unique().cast(pl.Int64),
        share=pl.len() / len(sessions),
        page=pl.col("page").mode().min(),
    )
    return table.sort("visits", "section", descending=[True, False])
