"""Views that made no request, because a cache answered or a script drew the page. Only referrers show them."""

import polars as pl

from trodden.ingest.lines.resource_types import names_a_page
from trodden.ingest.ordering import changes
from trodden.ingest.picking import picked
from trodden.ingest.site.site_model import SiteModel
from trodden.ingest.site.trails import IS_GET, NAMES_ITSELF, PROMPT_SECONDS, VISIT_SECONDS, for_visitor
from trodden.sessions.distinct import describe_each

_FEWEST_PARTS = 3
_LOADING_SECONDS = 2 * PROMPT_SECONDS
_TO_FIND_SWITCHES = ("place", "who", "second", "kind", "page", "referrer_page", "parent")
_TO_JUDGE_THEM = ("row", "lines", "method", "status", "is_view")


def unfetched_views(trail: pl.DataFrame, site: SiteModel) -> pl.DataFrame:
    """The rows that show a view with no request of its own: its `page`, its `second`, and the page `before` it.

    Such a row names a page other than the one on show. That is a view if the page was never fetched, or if it loads
    its parts anew. A click from a page seen earlier is not, since it may come from a tab that was left open.
    """
    rows = _switches(trail, site)
    second, is_first = pl.col("second"), pl.col("parent").is_null() & pl.col("named_before").is_null()
    by_part, in_visit = pl.col("by_part"), pl.col("before").is_not_null()
    # Some browsers name only the site's origin, which reads as its home page.
    is_telling = (pl.col("referrer_page") != "/") | pl.col("names_inner_pages")
    # Parts alone may be a crawler's renderer, or someone whose address has changed, unless the site hides pages.
    has_parts, has_views = pl.col("parts") >= _FEWEST_PARTS, pl.col("has_views")
    is_followed = ((pl.col("who").shift(-1) == pl.col("who")) & (by_part & in_visit).shift(-1)).fill_null(False)
    enters = has_parts & has_views & pl.col("is_served")
    if site.hides_pages:
        enters = has_parts | (by_part & (has_views | is_followed))
    goes_on = is_telling & (by_part | (pl.col("kind") != "page") | site.hides_pages) & ~pl.col("is_renamed")
    is_quiet = (pl.col("pause") > PROMPT_SECONDS) & (second - pl.col("named_before") > _LOADING_SECONDS).fill_null(True)
    returns = by_part & is_quiet & pl.col("was_viewed") & pl.when(in_visit).then(is_telling).otherwise(enters)
    is_view = pl.when(is_first).then(pl.when(in_visit).then(goes_on).otherwise(enters)).otherwise(returns)
    # A click names a page only on leaving it, so that view began some time before.
    by_click = in_visit & (pl.col("kind") == "page")
    began = pl.when(by_click).then(second - pl.col("pause") // 2).otherwise(second)
    views = rows.filter(is_view, ~pl.col("is_fetched_next"))
    return views.select("place", "row", "who", "before", "by_part", page="referrer_page", second=began)


def _switches(trail: pl.DataFrame, site: SiteModel) -> pl.DataFrame:
    """The rows that name another page than the one on show, with what went before them."""
    second, named, who = pl.col("second"), pl.col("referrer_page"), pl.col("who")
    # A CDN's edges share out one visitor's requests, so there a page and its parts seldom meet.
    is_whole = (pl.col("origin") == "server") & (pl.col("network") != "cdn") & site.is_learnt
    is_page = _are_pages(trail["referrer_page"], site)
    flags = trail.select(
        names=(site.is_own_referrer & is_whole & is_page & ~NAMES_ITSELF).fill_null(False),
        shows=pl.col("is_view") & ~pl.col("is_ahead"),
    )
    chosen = flags["names"] | flags["shows"]
    rows = picked(trail.hstack(flags), (*_TO_FIND_SWITCHES, *flags.columns), chosen)
    on_show = pl.when("shows").then("page").otherwise(named).shift()
    in_visit = ~changes("who") & (second.diff() <= VISIT_SECONDS)
    rows = rows.with_columns(before=pl.when(in_visit).then(on_show))
    is_switch = pl.col("names") & named.ne_missing(pl.col("before"))
    may_return = (pl.col("kind") != "page") & pl.lit(trail["is_view"]).gather("parent")
    is_suspect = is_switch & (pl.col("parent").is_null() | may_return)
    rows = rows.filter(for_visitor(rows, is_suspect) > 0)
    rows = rows.hstack(picked(trail, _TO_JUDGE_THEM, rows["place"]))
    rows = rows.with_columns(pause=pl.when(~changes("who")).then(second.diff()))
    run = (is_switch | changes("who")).cum_sum()
    is_prompt = (second - second.first() <= _LOADING_SECONDS) & (named == named.first())
    rows = rows.with_columns(
        by_part=_loads_with_its_page(site),
        was_viewed=(second - pl.lit(trail["second_shown"]).gather("parent") > _LOADING_SECONDS).fill_null(True),
        is_served=named.is_in(site.pages.implode()),
        # A page that is drawn anew under another name, or rewritten by a proxy, is still one view.
        is_renamed=(pl.col("shows").shift() & (pl.col("pause") <= PROMPT_SECONDS)).fill_null(False),
        named_before=pl.when("names").then(second).shift().over(who, named),
        names_inner_pages=for_visitor(rows, pl.col("names") & (named != "/")) > 0,
        has_views=for_visitor(rows, pl.col("is_view")) > 0,
        parts=(pl.col("lines") * (pl.col("names") & (pl.col("kind") == "asset") & is_prompt)).sum().over(run),
    )
    switches = rows.filter(is_suspect)
    # A page is logged when its last byte is sent, which can be after its first parts.
    fetches = rows.filter("is_view").select("who", "second", referrer_page="page", is_fetched_next=True)
    switches = switches.join_asof(
        fetches,
        on="second",
        by=["who", "referrer_page"],
        strategy="forward",
        tolerance=_LOADING_SECONDS,
        check_sortedness=False,
    )
    return switches.with_columns(pl.col("is_fetched_next").fill_null(False), pl.col("pause").fill_null(VISIT_SECONDS))


def _are_pages(names: pl.Series, site: SiteModel) -> pl.Series:
    is_known = names.is_in(site.pages.implode())
    others = names.to_frame().select(pl.when(~is_known).then(pl.first())).to_series()
    return is_known | describe_each(others, lambda each: _are_new_pages(each, site).to_frame()).to_series()


def _are_new_pages(names: pl.Series, site: SiteModel) -> pl.Series:
    pages = names.cast(pl.Categorical).to_frame("page")
    forms = pages.with_columns(kind=names_a_page(names), parameter=pl.lit(None, pl.Categorical), method=pl.lit("GET"))
    return (site.kinds(forms) == "page") & ~pages["page"].is_in(site.rulings["page"].implode())


def _loads_with_its_page(site: SiteModel) -> pl.Expr:
    """Not a poll, nor a range of a film that plays on in another tab."""
    prompt = site.rulings.filter(ground="unasked")["page"]
    is_part = (pl.col("kind") == "asset") | ((pl.col("kind") == "background") & pl.col("page").is_in(prompt.implode()))
    return (is_part & IS_GET & (pl.col("status") != 206)).fill_null(False)
