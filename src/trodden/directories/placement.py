"""Where a set of sessions lies in a tree of categories: a web directory's, or the site's own."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from trodden.directories.inference import infer
from trodden.directories.links import links
from trodden.directories.listings import WebDirectory
from trodden.directories.mapping import HOST, map_pages
from trodden.directories.matrices import ones
from trodden.directories.noise import is_known_noise, looks_like_noise
from trodden.directories.themes import Themes
from trodden.directories.tree import ROOT, Tree
from trodden.segments.features import incidence
from trodden.segments.items import visitor_numbers
from trodden.segments.words import page_titles
from trodden.sessions import Sessions
from trodden.sessions.counting import session_ids
from trodden.sessions.url_tree import UrlTree

UNMAPPED = pl.col("categories").is_null() & ~pl.col("noise")


@dataclass(frozen=True)
class Placement:
    """`pages` has a row for each of `sessions.pages`, with the columns of `map_pages`."""

    sessions: Sessions
    pages: pl.DataFrame
    tree: Tree

    @classmethod
    def of(cls, sessions: Sessions, directory: WebDirectory | None, own_host: str = "") -> "Placement":
        if directory is not None:
            return cls._in_categories(sessions, map_pages(sessions.pages, directory, own_host))
        noise = is_known_noise(HOST) | looks_like_noise(HOST) if sessions.account.forward_proxy else pl.lit(False)
        pages = sessions.pages.to_frame("page").with_columns(host=HOST, noise=noise)
        urls = UrlTree(sessions.pages.filter(~pages["noise"]))
        # A private page counts for the closest folder that holds a public one, so that no menu can name it.
        is_public = urls.pages.is_in(sessions.public_pages.implode()).to_numpy()
        open_nodes = np.isin(urls.paths, urls.paths[is_public]) & (urls.paths >= 0)
        closest = urls.paths[np.arange(len(is_public)), np.maximum(open_nodes.sum(1) - 1, 0)]
        nodes = sessions.pages.clear(pages.height).scatter(pages["noise"].not_().arg_true(), urls.names.gather(closest))
        categories = pl.when(nodes.is_not_null()).then(pl.concat_list(nodes))
        tree = Tree.of_urls(urls if is_public.all() else UrlTree(urls.pages.filter(is_public)))
        return cls(sessions, pages.with_columns(listing="page", categories=categories), tree)

    @classmethod
    def _in_categories(cls, sessions: Sessions, pages: pl.DataFrame) -> "Placement":
        return cls(sessions, pages, Tree.of_categories(pages["categories"].explode().drop_nulls()))

    @cached_property
    def views(self) -> pl.DataFrame:
        """`pages`, with the `views` of each, and whether it is `public`."""
        views = np.bincount(self.sessions.page_ids, minlength=self.pages.height)
        return self.pages.with_columns(views=views, public=pl.col("page").is_in(self.sessions.public_pages.implode()))

    @cached_property
    def visitors(self) -> NDArray[np.int32]:
        return visitor_numbers(self.sessions)

    @cached_property
    def _listed(self) -> tuple[csr_array, csr_array]:
        """Sessions by listings, and listings by categories. Listings with the same categories count as one."""
        groups = self.pages["categories"].list.join("\n").rank("dense")
        rows = self.pages.select("categories", group=groups).drop_nulls().unique("group").explode("categories")
        nodes = self.tree.find(rows["categories"])
        group = rows["group"].to_numpy()
        listed = incidence(group[nodes != ROOT] - 1, nodes[nodes != ROOT], (group.max(initial=0), len(self.tree)))
        return self._sessions_by(groups), listed

    def _sessions_by(self, ranks: pl.Series) -> csr_array:
        """Sessions by groups of pages, given each page's group as a number from 1, or null."""
        group = ranks.fill_null(0).to_numpy().astype(np.int32)[self.sessions.page_ids]
        session = session_ids(self.sessions)
        return incidence(session[group > 0], group[group > 0] - 1, (len(self.sessions), group.max(initial=0)))

    @cached_property
    def sets(self) -> csr_array:
        """Sessions by categories, with ancestors."""
        visits, listed = self._listed
        return self.tree.with_ancestors(visits @ listed)

    @cached_property
    def placed(self) -> NDArray[np.int64]:
        """The sessions that have a category."""
        return np.flatnonzero(np.diff(self.sets.indptr))

    def sets_in(self, tree: Tree) -> csr_array:
        """`sets` in another tree. A category that it lacks counts through its ancestors."""
        nodes = tree.find(self.tree.paths)
        known = np.flatnonzero(nodes != ROOT)
        return ones(self.sets @ incidence(known, nodes[known], (len(self.tree), len(tree))))

    def themes(self, seed: int) -> Themes:
        visits, listed = self._listed
        return Themes.of(self.tree, visits[self.placed], listed, self.visitors[self.placed], seed)

    def infer(self) -> pl.DataFrame:
        """Unlisted hosts whose category is clear from their sessions."""
        unlisted = self.pages.select(pl.when(UNMAPPED, pl.col("host") != "").then("host")).to_series()
        met = self._sessions_by(unlisted.rank("dense"))[self.placed]
        hosts = unlisted.drop_nulls().unique().sort()
        return infer(hosts, met, self.sets[self.placed], self.visitors[self.placed], self.tree)

    def with_inferred(self, inferred: pl.DataFrame) -> "Placement":
        if inferred.is_empty():
            return self
        guess = pl.col("host").replace_strict(
            inferred["host"], inferred["category"], default=None, return_dtype=pl.String
        )
        guessed = pl.when(UNMAPPED, guess.is_not_null()).then(pl.concat_list(guess)).otherwise("categories")
        return self._in_categories(self.sessions, self.pages.with_columns(categories=guessed))

    def titles(self) -> pl.Series:
        """In a site's own tree, the title of each category that is a page."""
        nodes = self.tree.find(self.sessions.pages)
        return self.tree.paths.clear(len(self.tree)).scatter(nodes, page_titles(self.sessions)).scatter(ROOT, None)

    def sites(self, is_own_tree: bool) -> pl.DataFrame:
        """Each category's visited listings and inferred hosts, busiest first, with a `link`."""
        site = pl.coalesce("listing", "host").str.replace(r"^([^/]+)/$", "$1")
        shown = self.views.filter("public") if is_own_tree else self.views
        placed = shown.select("views", category="categories", site=site, inferred=pl.col("listing").is_null())
        totals = placed.drop_nulls().explode("category").group_by("category", "site", "inferred").sum()
        totals = totals.with_columns(links(totals["site"], self.sessions))
        return totals.sort("views", "category", "site", descending=[True, False, False])

    def unmapped(self, inferred: pl.DataFrame) -> pl.DataFrame:
        """Unlisted hosts (on one site, public pages), busiest first, and any category `inferred` for them."""
        host = pl.when(pl.col("host") != "").then("host").otherwise("page")
        totals = (
            self.views.filter(UNMAPPED, pl.col("public") | (pl.col("host") != ""))
            .group_by(host)
            .agg(pl.col("views").sum())
        )
        marked = totals.join(inferred.select("host", inferred="category"), on="host", how="left")
        return marked.sort("views", "host", descending=[True, False])

    def figures(self, with_inferred: "Placement") -> dict[str, float]:
        """Shares of the views: noise among all, and the listed and the inferred among the rest."""
        views = self.views["views"].to_numpy()
        wanted = views[~self.pages["noise"].to_numpy()].sum()
        listed, placed = (
            views[each.pages["categories"].is_not_null().to_numpy()].sum() for each in (self, with_inferred)
        )
        return {
            "visited_categories": len(self.tree) - 1,
            "noise_share": float(1 - wanted / views.sum()),
            "mapped_share": float(listed / wanted),
            "inferred_share": float((placed - listed) / wanted),
            "mapped_session_share": len(self.placed) / len(self.sessions),
        }
