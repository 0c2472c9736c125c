"""Which fetches of pages were shown, on sites that fetch ahead or navigate in the browser."""

from typing import NamedTuple

import numpy as np
import polars as pl

from trodden.ingest.site.site_model import SiteModel
from trodden.ingest.site.trails import (
    IS_GET,
    NAMES_ITSELF,
    PROMPT_SECONDS,
    VISIT_SECONDS,
    ends_visit,
    flags,
    for_visitor,
)
from trodden.ingest.site.usage import IS_STEP
from trodden.sessions.events import IS_SERVED
from trodden.store.schema import KIND

_LITTLE_WASTE, _MUCH_WASTE = 0.2, 0.5


class Corrections(NamedTuple):
    """Where the trail overrules what lines say alone. A request is known by its `order`."""

    changed: pl.DataFrame
    """Requests with their true `kind`, and the `second` at which a page that was fetched ahead was shown."""
    unfetched: pl.DataFrame
    """Views that made no request: the `page`, its `second`, the page `before`, and the request that named it."""


def with_views(trail: pl.DataFrame, site: SiteModel) -> pl.DataFrame:
    """Add `is_view`, the `second_shown` of each view, and the kind that each request `turns_out` to be, if another."""
    kind, second, status = pl.col("kind"), pl.col("second"), pl.col("status")
    is_fetch = IS_STEP & IS_SERVED
    earlier = second - second.gather("previous") <= VISIT_SECONDS
    is_range = (kind == "page") & (status == 206) & (earlier | (NAMES_ITSELF & pl.col("parent").is_not_null()))
    is_range, is_ahead = is_range & site.is_learnt, (kind == "speculative") & site.is_learnt
    if site.fetches_ahead:
        loads = for_visitor(trail, (kind == "asset") & pl.col("parent").is_not_null()) > 0
        is_ahead |= pl.col("parent").is_not_null() & loads & (pl.col("is_chromium") | (not site.only_chromium))
    trail = trail.with_columns(
        is_range=is_range.fill_null(False), is_ahead=is_fetch & is_ahead & (pl.col("origin") == "server")
    )
    was_shown, shown_at = _shown(trail, site) if trail["is_ahead"].any() else (pl.lit(False), second)
    is_view = is_fetch & ~pl.col("is_range") & pl.when("is_ahead").then(was_shown).otherwise(kind == "page")
    shown_at = pl.when("is_ahead").then(shown_at).otherwise(second)
    trail = trail.with_columns(is_view=is_view.fill_null(False), second_shown=shown_at)
    turns_out = (
        pl.when("is_range")
        .then(pl.lit("range", KIND))
        .when("is_ahead", "is_view")
        .then(pl.lit("page", KIND))
        .when("is_ahead", kind == "page")
        .then(pl.lit("speculative", KIND))
    )
    route = pl.when(pl.col("page").is_in(site.routed.implode())).then("query_key")
    return trail.with_columns(turns_out=turns_out, route=route)


def _shown(trail: pl.DataFrame, site: SiteModel) -> tuple[pl.Expr, pl.Expr]:
    """Whether each fetch that may have been made ahead was shown, and when.

    It was if a later request names it. If none does, it was not, unless the site seldom fetches in vain and this page
    would have left no trace.
    """
    second = pl.col("second")
    namer = pl.lit(_first_namers(trail))
    is_named = namer.is_not_null()
    had_parts_before = is_named.gather("previous").fill_null(False)
    would_tell = pl.col("page").is_in(site.telling.implode()) & ~had_parts_before
    is_likely = (site.waste < _LITTLE_WASTE) | (pl.lit(ends_visit(trail, IS_STEP)) & (site.waste < _MUCH_WASTE))
    may_be_click = is_likely & pl.col("parent").is_not_null() & ~would_tell & ~pl.col("unasked") & ~NAMES_ITSELF
    may_be_click |= pl.lit(_went_back(trail))
    # A part names its page as soon as that is shown. A click does so only on leaving it.
    by_part = (((pl.col("kind") != "page") & ~IS_STEP) | pl.col("unasked")).gather(namer)
    just_before = second.shift().gather(namer)
    named_at = pl.when(by_part).then(second.gather(namer)).otherwise(just_before)
    shown_at = (
        pl.when(named_at > second + PROMPT_SECONDS).then(named_at).otherwise(pl.max_horizontal(second, just_before))
    )
    return is_named | may_be_click, shown_at


def _went_back(trail: pl.DataFrame) -> pl.Series:
    """After Back, a router fetches the data of the page that it already shows. So the step before was taken, too."""
    is_back = NAMES_ITSELF & ~pl.col("unasked") & (pl.col("kind") == "speculative")
    steps = trail.select("place", "parent", is_back=is_back).filter(trail.select(IS_STEP).to_series())
    was_left = pl.col("is_back").shift(-1) & (pl.col("parent") == pl.col("parent").shift(-1))
    return flags(trail, steps.filter(pl.col("is_back") | was_left)["place"])


def _first_namers(trail: pl.DataFrame) -> pl.Series:
    namers = (
        trail.select("parent").with_row_index().filter(trail.select(~NAMES_ITSELF | ~IS_GET).to_series()).drop_nulls()
    )
    first = np.full(trail.height, trail.height, np.uint32)
    np.minimum.at(first, namers["parent"].to_numpy(), namers["index"].to_numpy())
    return pl.Series(first).replace(trail.height, None)
