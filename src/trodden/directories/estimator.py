"""`Directories`, which chains the steps and keeps the results."""

from collections.abc import Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from trodden.directories.communities import NEWCOMERS, choose, nearest
from trodden.directories.description import category_shares, name_communities, tree_table
from trodden.directories.listings import WebDirectory, page_names
from trodden.directories.placement import Placement
from trodden.directories.readers import DirectorySource, read_directory
from trodden.directories.tuning import GRIDS, Target, best_method, examine, find, split, tune
from trodden.directories.verdict import coverage_notes, curve_table, recommend, score_table
from trodden.errors import TooLittleDataError, TroddenError
from trodden.estimator import Estimator
from trodden.progress import announce
from trodden.quantities import parse_share
from trodden.sessions import Bucketed, Sessions, require_bucketed

Method = Literal["auto", "ocdm", "opdm", "ocpdm"]
Pages = Sessions | Sequence[Sequence[str]]
MIN_SESSIONS = 20
MENU_SESSIONS = 5_000
_LEAST = {"max_communities": 2, "max_categories": 1, "sample_size": MIN_SESSIONS, "random_state": 0}


class Directories(Estimator):
    """Communities of interest, each with a directory cut to what it seeks (after Pierrakos and Paliouras).

    `directory` is a web directory, in any form that `read_directory` takes; without one, the site's URL tree serves.
    Directories are cut to hold what a share `coverage` of later sessions seek, each with at most `max_categories`
    categories. Of the sessions in order of time, at most `sample_size` of them, the first three fifths fit, the next
    fifth chooses the settings, and the last gives the figures. The communities that are kept are then fitted on all.

    Tables: `communities_`, `trees_`, `popular_`, `single_`, `scores_`, `curve_`, `sites_`, `unmapped_` and `inferred_`.
    `method_` is the best method, `recommended_` is that, `popular` or `single`, and `verdict_` says why.
    """

    def __init__(
        self,
        directory: DirectorySource | None = None,
        method: Method = "auto",
        coverage: float | str = 0.8,
        max_communities: int = 48,
        max_categories: int | None = None,
        sample_size: int = 60_000,
        attribution: str | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.directory = directory
        self.method = method
        self.coverage = coverage
        self.max_communities = max_communities
        self.max_categories = max_categories
        self.sample_size = sample_size
        self.attribution = attribution
        self.random_state = random_state

    def fit(self, sessions: Bucketed) -> Self:
        target, sessions = self._target(), _with_tunnels(require_bucketed(sessions))
        directory = None if self.directory is None else read_directory(self.directory)
        announce("Placing pages in categories")
        own_host = next(iter(sessions.account.sites), "")
        listed = Placement.of(sessions.sample(self.sample_size, target.seed), directory, own_host)
        _require_enough(listed, directory)
        self._directory, self._own_host, self._tree = directory, own_host, listed.tree

        # Inferred categories are chosen for the company that they keep, so they would flatter the scores.
        themes = listed.themes(target.seed)
        tuning, test = split(themes)
        outcomes = {}
        for method in GRIDS if self.method == "auto" else [self.method]:
            announce(f"Finding communities by {method.upper()}")
            outcomes[method] = examine(method, tune(method, tuning, target), test, target)
        self.method_ = best_method({method: outcome.choice for method, outcome in outcomes.items()})
        best = outcomes[self.method_]
        self.scores_ = score_table(outcomes, self.method_, directory.categories if directory else len(self._tree) - 1)
        self.curve_ = curve_table(outcomes, test)
        self.recommended_, self.verdict_ = recommend(self.method_, best)
        self.settings_ = {
            method: {**each.choice.settings, **each.choice.pruning._asdict(), "stopped": each.stopped}
            for method, each in outcomes.items()
        }

        announce("Cutting the directories")
        self.inferred_ = listed.infer()
        placement = listed.with_inferred(self.inferred_)
        themes = themes if placement is listed else placement.themes(target.seed)
        self._pruning, self._communities = best.choice.pruning, find(self.method_, best.choice.settings, themes, target)
        self._describe(
            themes.sets,
            themes.visitors,
            None if directory else placement.titles(),
            len(sessions) / len(listed.sessions),
        )
        self.popular_ = self._table(themes.most_sought[: round(best.popular.size)])
        self.single_ = self._table(themes.most_worthwhile[: round(best.single.size)])
        self.sites_, self.unmapped_ = placement.sites(directory is None), listed.unmapped(self.inferred_)
        self.mapping_ = {"sessions": len(sessions), "test_sessions": test.sessions, **listed.figures(placement)}
        self.attribution_ = self.attribution or (directory.attribution if directory else "")
        self.notes_ = self._notes(len(listed.sessions), len(sessions))
        self.warnings_ = list(sessions.account.warnings)
        return self

    def predict(self, sessions: Pages) -> list[list[int]]:
        """The communities of each session, best first, from its pages and its visitor's earlier sessions here.

        A session of which nothing is known has none.
        """
        placement = self._place(sessions)
        return self._chosen(self._communities.interests.of_sessions(placement.sets_in(self._tree), placement.visitors))

    def predict_visitors(self, sessions: Sessions) -> pl.DataFrame:
        """Each `visitor`, and the `communities` whose directories to offer at the start of their next session."""
        placement = self._place(sessions)
        fit = self._communities.interests.of_next_sessions(placement.sets_in(self._tree), placement.visitors)
        visitors = placement.sessions.views["visitor"].unique().sort()
        return pl.DataFrame([visitors, pl.Series("communities", self._chosen(fit), pl.List(pl.Int64))])

    def merged(self, communities: Sequence[int]) -> pl.DataFrame:
        """The directory of some communities together, with the columns of `popular_`. For none, a newcomer's."""
        self.require_fit()
        numbers, count = list(communities), self.communities_.height
        if not set(numbers) <= set(range(count)):
            raise TroddenError(f"Communities are numbered from 0 to {count - 1}, not {numbers}.")
        kept = np.unique(self._communities.directories(self._pruning.threshold)[numbers or [NEWCOMERS]].indices)
        return self._table(kept, numbers)

    def summary(self) -> dict[str, Any]:
        """What `trodden directories --json` prints."""
        from trodden.directories.export import summary

        self.require_fit()
        return summary(self)

    def write(self, folder: str | Path) -> Path:
        """Write `directories.json` and the page `directories.html` into a folder. Gives the page's path."""
        from trodden.directories.export import write

        self.require_fit()
        return write(self, Path(folder))

    def _target(self) -> Target:
        if self.method != "auto" and self.method not in GRIDS:
            raise TroddenError(f"There is no method {self.method!r}. Choose auto, {', '.join(GRIDS)}.")
        if not 0 < (coverage := parse_share(self.coverage)) <= 1:
            raise TroddenError(f"The coverage is a share above 0 and at most 1, such as 0.8, not {self.coverage!r}.")
        for name, least in _LEAST.items():
            value, optional = getattr(self, name), name in ("max_categories", "random_state")
            if not ((value is None and optional) or (isinstance(value, Integral) and int(value) >= least)):
                raise TroddenError(f"{name} must be a whole number, {least} or more, not {value!r}.")
        seed = int(np.random.default_rng(self.random_state).integers(2**31))
        return Target(coverage, self.max_communities, self.max_categories, seed)

    def _describe(self, sets: csr_array, visitors: NDArray[np.int32], titles: pl.Series | None, scale: float) -> None:
        """Number the communities by size, without those that are nobody's nearest, and make their tables."""
        nearest_one = self._communities.interests.of_sessions(sets, visitors).argmax(axis=1)
        sizes = np.bincount(nearest_one)
        ranking = np.argsort(-sizes, kind="stable")
        order = ranking[: np.count_nonzero(sizes)]
        self._communities, self._overall = self._communities.only(order), sets.sum(axis=0) / np.float64(len(visitors))
        self._shares = category_shares(sets, nearest_one, len(sizes))[order]
        directories = self._communities.directories(self._pruning.threshold)[:NEWCOMERS]
        self.communities_ = pl.DataFrame(
            {
                "community": np.arange(len(order)),
                "name": name_communities(self._tree, sets, np.argsort(ranking)[nearest_one], titles),
                "sessions": np.rint(sizes[order] * scale).astype(np.int64),
                "share": sizes[order] / sizes.sum(),
                "categories": np.diff(directories.indptr).astype(np.int64),
            }
        )
        self.trees_ = pl.concat(
            self._table(kept, [number]).select(pl.lit(number, pl.Int64).alias("community"), "*")
            for number, kept in enumerate(np.split(directories.indices, directories.indptr[1:-1]))
        )

    def _table(self, kept: NDArray[np.integer], communities: Sequence[int] = ()) -> pl.DataFrame:
        shares = self._shares[communities].mean(axis=0) if communities else self._overall
        return tree_table(self._tree, kept, shares, self._overall)

    def _notes(self, used: int, given: int) -> list[str]:
        notes = [f"Fitted and scored on a sample of {used:,} of the {given:,} sessions."] if used < given else []
        if self.settings_.get("ocdm", {}).get("stopped"):
            from trodden.directories.cliques import MAX_CLIQUES

            notes.append(f"OCDM's search stopped at {MAX_CLIQUES:,} cliques, and its communities come from those.")
        if not self.max_categories:
            scores, curve = (table.filter(method=self.method_) for table in (self.scores_, self.curve_))
            notes += coverage_notes(parse_share(self.coverage), scores.row(0, named=True), curve)
        return notes

    def _place(self, sessions: Pages) -> Placement:
        self.require_fit()
        if not isinstance(sessions, Sessions):
            typed = Sessions.from_lists(sessions).views
            with_hosts = self._directory is not None or not self._tree.paths[-1].startswith("/")
            sessions = Sessions(typed.with_columns(page=page_names(typed["page"].cast(pl.String), with_hosts)))
        # The fitted tree says what is public. These visits may be too few to show it.
        sessions = sessions.replace(views=sessions.views.drop("public"))
        return Placement.of(_with_tunnels(sessions).whole(), self._directory, self._own_host).with_inferred(
            self.inferred_
        )

    def _chosen(self, fit: NDArray[np.float32]) -> list[list[int]]:
        chosen = choose(fit, nearest(fit), self._pruning.closeness).tolist()
        return [[] if row[0] == NEWCOMERS else list(dict.fromkeys(row)) for row in chosen]


def menus(sessions: Bucketed, random_state: int | None = 0) -> Directories:
    """A site's audiences, at most 8, each with a menu of at most 20 entries. Quick: one method, on a sample."""
    model = Directories(
        method="opdm", max_communities=8, max_categories=20, sample_size=MENU_SESSIONS, random_state=random_state
    )
    return model.fit(sessions)


def _with_tunnels(sessions: Bucketed) -> Bucketed:
    return sessions.whole().with_tunnels() if sessions.account.forward_proxy else sessions


def _require_enough(placement: Placement, directory: WebDirectory | None) -> None:
    if len(placement.placed) < MIN_SESSIONS:
        found = f"{len(placement.placed):,} of {len(placement.sessions):,}"
        if directory is None or len(placement.sessions) < MIN_SESSIONS:
            raise TooLittleDataError(
                f"Finding communities takes {MIN_SESSIONS} sessions that reach a category (a public page but the home "
                f"page, or a listed site), and {found} do. Give a longer log."
            )
        busiest = placement.views.sort("views", "page", descending=[True, False])["page"][0]
        raise TooLittleDataError(
            f"Only {found} sessions visit anything that the directory lists, and {MIN_SESSIONS} are needed. "
            f"The busiest page is {busiest}. For one site's log, leave the directory out to use the site's own tree."
        )
    if len(placement.tree) < 3:
        raise TooLittleDataError("All the sessions visit the same category, so there are no communities to tell apart.")
