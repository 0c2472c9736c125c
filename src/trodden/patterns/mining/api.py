"""`itemsets`, `sequences` and `rules`."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from trodden.errors import TroddenError
from trodden.patterns.mining.association import all_rules
from trodden.patterns.mining.best import best_patterns, best_rules
from trodden.patterns.mining.query import Pages, Query
from trodden.patterns.mining.thresholds import MAX_PATTERNS, Listing
from trodden.patterns.mining.tree import Keeps, Level, as_table, unabsorbed
from trodden.quantities import parse_share
from trodden.sessions import Sessions


def itemsets(
    sessions: Sessions,
    min_support: float | str | None = None,
    *,
    kind: Keeps = "all",
    top: int | None = None,
    containing: Pages = (),
    without: Pages = (),
    min_length: int = 1,
    max_length: int | None = None,
    max_patterns: int = MAX_PATTERNS,
    warn: bool = True,
) -> pl.DataFrame:
    """Sets of pages that are viewed in the same session: `pages`, `count` and `support`.

    With `min_support`, such as 0.01 or "1%", this lists every set that reaches it, most frequent first. `kind` can
    keep only the `closed` ones (no larger set has the same count) or the `maximal` ones (no larger set is frequent).
    Without it, this gives the `top` ten that chance does not explain, strongest first, with no variants of each other.

    A set must hold a page that matches `containing`, if that is given, and none that matches `without`. An empty result
    comes with a `NoPatternsWarning` if `warn`, and more than `max_patterns` raise a `LimitError`; both name
    a better support.
    """
    query = Query(sessions, "set", containing, without, min_length, max_length, top, kind)
    return _patterns(query, "itemsets", min_support, max_patterns, warn)


def sequences(
    sessions: Sessions,
    min_support: float | str | None = None,
    *,
    contiguous: bool = False,
    kind: Keeps = "all",
    top: int | None = None,
    containing: Pages = (),
    without: Pages = (),
    min_length: int = 1,
    max_length: int | None = None,
    max_patterns: int = MAX_PATTERNS,
    warn: bool = True,
) -> pl.DataFrame:
    """Pages that are viewed in one order, with any others between them unless `contiguous`.

    The options and columns are those of `itemsets`. The best few also have `completion`: the share of the sessions with
    the first page that hold the whole sequence.
    """
    query = Query(
        sessions, "contiguous" if contiguous else "gaps", containing, without, min_length, max_length, top, kind
    )
    return _patterns(query, "sequences", min_support, max_patterns, warn)


def rules(
    sessions: Sessions,
    min_support: float | str | None = None,
    *,
    min_confidence: float | str = 0,
    top: int | None = None,
    containing: Pages = (),
    without: Pages = (),
    min_length: int = 2,
    max_length: int | None = None,
    max_patterns: int = MAX_PATTERNS,
    warn: bool = True,
) -> pl.DataFrame:
    """Association rules: `antecedent`, `consequent`, `count`, `support`, `confidence` and `lift`.

    With `min_support`, every way to split every frequent itemset in two. Without it, the best few, where a rule between
    two pages starts from the one that people usually reach first. The filters of `itemsets` see both sides together.
    """
    min_confidence = parse_share(min_confidence)
    if not 0 <= min_confidence <= 1:
        raise TroddenError(f"min_confidence is a share from 0 to 1, such as 0.6 for 60%, not {min_confidence}.")
    query = Query(sessions, "set", containing, without, max(min_length, 2), max_length, top)
    listing = Listing(query, "rules", partial(all_rules, query, min_confidence), warn)
    if min_support is not None:
        return listing.at(parse_share(min_support), max_patterns)
    return _explained_if_empty(best_rules(query, min_confidence), listing)


def _patterns(query: Query, noun: str, min_support: float | str | None, max_patterns: int, warn: bool) -> pl.DataFrame:
    if min_support is not None:
        return Listing(query, noun, partial(_tabulate, query), warn).at(parse_share(min_support), max_patterns)
    if query.keeps != "all":
        raise TroddenError(f"Listing the {query.keeps} {noun} needs a support. Give one, such as --min-support 1%.")
    query = query if query.max_length == 1 else replace(query, min_length=max(query.min_length, 2))
    return _explained_if_empty(best_patterns(query), Listing(query, noun, partial(_tabulate, query), warn))


def _tabulate(query: Query, levels: list[Level], most: int) -> pl.DataFrame:
    kept = [query.admits(level) for level in levels]
    if query.keeps != "all" and query.shape != "set":
        kept = [both & marks for both, marks in zip(kept, unabsorbed(levels, query.keeps == "closed"), strict=True)]
    chosen = [
        (level, None if marks.all() else np.flatnonzero(marks)) for level, marks in zip(levels, kept, strict=True)
    ]
    return as_table(chosen, query.sessions.pages, len(query.sessions))


def _explained_if_empty(best: pl.DataFrame, listing: Listing) -> pl.DataFrame:
    if best.is_empty():
        listing.warn(f"No {listing.noun} stand out from chance.")
    return best
