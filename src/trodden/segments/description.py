"""What each segment is like, as tables."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from trodden.arrays import Array
from trodden.segments import differences as contrasts
from trodden.segments.features import by_label, spread_of, touching
from trodden.segments.methods.base import NOISE
from trodden.segments.names import Nodes, name_groups
from trodden.segments.storage import saved_as
from trodden.segments.words import is_dated, page_titles
from trodden.sessions import Sessions, splits
from trodden.sessions.counting import visitors
from trodden.sessions.merging import Counts
from trodden.sessions.url_tree import UrlTree
from trodden.similarity import Vectors, between

UNPLACED, PRIVATE = "Unplaced", "(private)"
_TOP_PAGES, _TOP_ENDS = 5, 3
_MIN_LIFT, _MIN_VISITS = 1.2, 2
_NAMING_SESSIONS, _NAMING_PEOPLE = 30_000, 3
_MEDOID_SESSIONS = 400
_TYPICAL_VIEWS = 30


@saved_as("Description")
@dataclass(frozen=True)
class Description:
    segments: pl.DataFrame
    telling_pages: pl.DataFrame
    one_page_visits: pl.DataFrame
    differences: pl.DataFrame = field(default_factory=contrasts.SCHEMA.to_frame)

    def only_of(self, public: pl.Series) -> "Description":
        """With `PRIVATE` for each page or folder that holds no public page."""
        known = pl.concat([public, UrlTree(public).names] if len(public) else [public]).implode()

        def hidden(page: pl.Expr) -> pl.Expr:
            return pl.when(page.is_in(known)).then(page).otherwise(pl.lit(PRIVATE))

        def in_table(table: pl.DataFrame) -> pl.DataFrame:
            lists = [name for name in ("pages", "entries", "exits", "typical") if name in table]
            cells = [hidden(pl.col(name)).alias(name) for name in ("page", "section") if name in table]
            return table.with_columns(*cells, pl.col(lists).list.eval(hidden(pl.element())))

        segments, telling, apart = map(in_table, (self.segments, self.telling_pages, self.one_page_visits))
        return Description(segments, telling, apart, self.differences)

    def of_whole(self, sizes: "Sizes", sampled: Array) -> "Description":
        """This description of a sample, with the sizes and the visits' numbers of what it was drawn from."""
        typical = pl.Series("typical_session", sampled).gather(self.segments["typical_session"])
        segments = self.segments.update(sizes.by_segment(), on="segment").with_columns(typical)
        return replace(self, segments=segments, one_page_visits=sizes.by_section())

    def without_visits(self) -> "Description":
        no_visit = pl.col("typical").list.head(0), pl.lit(None, pl.Int64).alias("typical_session")
        return replace(self, segments=self.segments.with_columns(no_visit))


class Sizes(NamedTuple):
    """The visits and people of each segment, and of the visits that are shown apart by section. These add up."""

    segments: Counts
    sections: Counts
    landings: Counts
    visits: int

    @classmethod
    def of(cls, sessions: Sessions, labels: Array, apart: Array, depth: int) -> "Sizes":
        """A date is no section, so a page below one stands for itself."""
        named = sessions.url_tree.sections(depth)
        sections, pages = sessions.pages.zip_with(pl.Series(is_dated(named)), named), _landing_pages(sessions, apart)
        visits = pl.DataFrame({"segment": labels.astype(np.int32), "visitor": visitors(sessions)})
        landed = visits.filter(apart).with_columns(page=sessions.pages.gather(pages), section=sections.gather(pages))
        figures = {"visits": pl.len().cast(pl.Int64), "people": pl.n_unique("visitor").cast(pl.Int64)}
        return cls(
            Counts.by(visits.filter(~apart).group_by("segment").agg(**figures), "segment"),
            Counts.by(landed.group_by("section").agg(**figures), "section"),
            Counts.by(landed.group_by("section", "page").len(), "section", "page"),
            len(sessions),
        )

    def by_segment(self) -> pl.DataFrame:
        return self.segments.rows.with_columns(share=pl.col("visits") / self.visits)

    def by_section(self) -> pl.DataFrame:
        usual = self.landings.rows.sort("len", "page", descending=[True, False]).unique("section", keep="first")
        table = self.sections.rows.with_columns(share=pl.col("visits") / self.visits)
        return table.join(usual.drop("len"), on="section").sort("visits", "section", descending=[True, False])


def name_visits(sessions: Sessions, labels: Array, apart: Array, keywords: Mapping[int, str], seed: int) -> list[str]:
    if labels.min() == labels.max() == 0:
        return ["Visits of several pages" if apart.any() else "All visits"]
    chosen = np.flatnonzero(~apart)
    chosen = chosen[splits.sample(len(chosen), _NAMING_SESSIONS, seed)]
    return _names(sessions, chosen, labels, sessions.public_pages, keywords)


def name_pages(sessions: Sessions, labels: Array) -> list[str]:
    """Name groups of pages, in which busy ones count for more: `labels` has one for each of the sessions' pages."""
    if labels.min() == labels.max() == 0:
        return ["All pages"]
    views = sessions.page_ids[splits.sample(len(sessions.page_ids), _NAMING_SESSIONS)]
    pages: Array = np.concatenate((np.arange(len(labels)), views))
    alone = {"page": sessions.pages.gather(pages), "title": page_titles(sessions).gather(pages)}
    as_visits = Sessions(pl.DataFrame({"session": np.arange(len(pages)), **alone}))
    return _names(as_visits, np.arange(len(pages)), labels[pages], sessions.public_pages, {})


def describe_visits(sessions: Sessions, labels: Array, apart: Array, seed: int) -> Description:
    """Describe each label's sessions, leaving those that are shown `apart` to a table of their own."""
    count, labels = labels.max() + 1, labels.astype(np.int32)
    visits = sessions.table.select("session", "visitor", "views", "duration", "entry", "exit", segment=labels)
    grouped = visits.filter(~apart)
    telling = _telling_pages(sessions, np.where(apart, count, labels), count)
    differences = contrasts.differences(sessions, np.where(apart | (labels == NOISE), count, labels), count)
    shuffled = np.random.default_rng(seed).permutation(np.flatnonzero(~apart))
    stays = pl.DataFrame(
        {"segment": np.repeat(labels, sessions.lengths), "stay": pl.Series(sessions.stays, nan_to_null=True)}
    )
    sizes = Sizes.of(sessions, labels, apart, section_depth(sessions, apart))
    table = sizes.by_segment()
    for part in (
        grouped.group_by("segment").agg(pl.median("views", "duration")),
        telling.group_by("segment").agg(pages="page", lifts="lift"),
        _commonest(grouped, "entry", "entries"),
        _commonest(grouped, "exit", "exits"),
        stays.group_by("segment").agg(pl.col("stay").median().cast(pl.Float64)),
        _typical_visits(sessions, shuffled, labels[shuffled]),
        contrasts.in_phrases(differences),
    ):
        table = table.join(part.cast({"segment": pl.Int32}), on="segment", how="left")
    columns = "visits people share pages lifts entries exits views duration stay typical typical_session differences"
    table = table.with_columns(pl.col("pages", "lifts", "differences").fill_null([])).select(
        "segment", *columns.split()
    )
    return Description(_noise_last(table), telling, sizes.by_section(), differences)


def describe_pages(sessions: Sessions, labels: Array) -> Description:
    pages = pl.DataFrame({"segment": labels, "page": sessions.pages, "views": np.bincount(sessions.page_ids)})
    busiest_first = pages.sort("views", descending=True, maintain_order=True)
    table = busiest_first.group_by("segment").agg(
        size=pl.len().cast(pl.Int64),
        views=pl.col("views").sum(),
        share=pl.col("views").sum() / len(sessions.page_ids),
        pages=pl.col("page").head(_TOP_PAGES),
    )
    return Description(_noise_last(table), busiest_first.sort("segment", maintain_order=True), pl.DataFrame())


def _noise_last(table: pl.DataFrame) -> pl.DataFrame:
    return table.sort(pl.col("segment") == NOISE, "segment")


def _names(
    sessions: Sessions, chosen: Array, labels: Array, public: pl.Series, keywords: Mapping[int, str]
) -> list[str]:
    """A name is saved and shown, so it comes from pages that are public or that several people saw."""
    tree = sessions.url_tree
    # The root stands for the home page here: every session lies under it, so as a folder it tells nothing.
    nodes = np.where((tree.paths == 0) & (tree.page_depths[:, None] > 0), -1, tree.paths)
    touched, people = (sessions.matrix()[chosen] @ spread_of(nodes, len(tree))).sign(), visitors(sessions)[chosen]
    may_name = np.append((by_label(people, people.max() + 1) @ touched).sign().sum(0) >= _NAMING_PEOPLE, False)
    may_name[tree.paths[sessions.pages.is_in(public.implode()).to_numpy()]] = True
    titles = tree.names.clear(len(tree)).scatter(tree.page_nodes, page_titles(sessions))
    touched = (touched * may_name[:-1]).tocsr()
    return name_groups(Nodes(tree.names, tree.is_folder, titles), touched, labels[chosen], labels.max() + 1, keywords)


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


def _landing_pages(sessions: Sessions, apart: Array) -> Array:
    return sessions.page_ids[sessions.offsets[:-1][apart]]


def section_depth(sessions: Sessions, apart: Array) -> int:
    """The first level below what nearly all one-page visits share, such as a host."""
    paths = sessions.url_tree.paths[_landing_pages(sessions, apart)]
    shared = [np.bincount(nodes[nodes >= 0], minlength=1).max() > 0.9 * len(paths) for nodes in paths.T]
    return max(1, int(np.argmin([*shared[:-1], False])))
