"""What a site's URLs are, learnt from how browsers use them. The lists in `resource_types` are only the first guess."""

import math
from dataclasses import dataclass, field, replace

import polars as pl

from trodden.ingest.lines.resource_types import IS_DOCUMENT
from trodden.ingest.picking import picked
from trodden.ingest.rules import Rules
from trodden.ingest.site.sites import referring_sites
from trodden.ingest.site.survey import Survey
from trodden.ingest.site.url_roles import FEWEST_FETCHES, RULING_SCHEMA, SEVERAL_VISITORS, rule_on
from trodden.ingest.site.usage import FORM, summed
from trodden.rows import rows_where
from trodden.sessions.distinct import map_each
from trodden.sessions.globs import matches
from trodden.store.schema import KIND

TELLING_SHARE = 0.8
_IS_INFORMATIVE = pl.col("stems") + pl.col("leaves") + pl.col("queried") > 0


def _no_pages() -> pl.Series:
    return pl.Series(dtype=pl.Categorical)


@dataclass(frozen=True)
class SiteModel:
    rulings: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=RULING_SCHEMA))
    routed: pl.Series = field(default_factory=_no_pages)
    """The pages whose query selects their content."""
    telling: pl.Series = field(default_factory=_no_pages)
    """The pages that nearly always load some part when they are shown."""
    pages: pl.Series = field(default_factory=_no_pages)
    """The pages that were served to browsers."""
    hosts: tuple[str, ...] = ()
    """The hosts whose referrers name this site's pages."""
    is_learnt: bool = False
    """The papers' presets take each line as it stands."""
    fetches_ahead: bool = False
    """Whether whole pages are fetched before a click, with nothing in the line to say so."""
    only_chromium: bool = False
    """Whether other browsers fetch nothing ahead."""
    hides_pages: bool = False
    """Whether browsers often name a page that they did not fetch, as they do behind a cache."""
    waste: float = math.inf
    """Among what may have been fetched ahead: the fetches that led nowhere, for each that was shown."""
    as_page: tuple[str, ...] = ()
    not_page: tuple[str, ...] = ()

    @property
    def is_own_referrer(self) -> pl.Expr:
        host = pl.col("referrer_host")
        return (host.is_in(self.hosts) | (host == pl.col("host"))).fill_null(False)

    def kinds(self, requests: pl.DataFrame) -> pl.Series:
        """What each request is, given its `page`, `parameter`, `method` and first guess of `kind`."""
        kinds = requests["kind"]
        if self.rulings.height:
            is_ruled = requests["page"].is_in(self.rulings["page"].implode())
            forms = picked(requests, (*FORM[:3], "method"), is_ruled).with_columns(is_post=pl.col("method") == "POST")
            found = forms.join(self.rulings, on=FORM, how="left", nulls_equal=True, maintain_order="left")
            kinds = kinds.clone().scatter(rows_where(is_ruled), found["learnt"].fill_null(found["kind"]))
        for patterns, ruled, given in (
            (self.as_page, ~pl.first().is_in(["speculative", "tunnel"]), "page"),
            (self.not_page, pl.first().is_in(["page", "speculative"]), "background"),
        ):
            if patterns:
                fits = map_each(requests["page"], matches(pl.col("page"), patterns))
                kinds = kinds.to_frame().select(kind=pl.when(fits, ruled).then(pl.lit(given, KIND)).otherwise("kind"))[
                    "kind"
                ]
        return kinds


def learn(survey: Survey, rules: Rules) -> SiteModel:
    given = SiteModel(as_page=tuple(rules.options.as_page), not_page=tuple(rules.options.not_page))
    if not rules.judges_behaviour:
        return given
    usage = survey.usage
    is_linked = _referrers_name_pages(usage)
    rulings = rule_on(usage, is_linked)
    kinds = replace(given, rulings=rulings).kinds(usage.with_columns(method=pl.lit("GET")))
    usage = usage.with_columns(kinds)
    is_step = pl.col("kind").is_in(["page", "speculative"]) & ~pl.col("is_post")
    narrow = (
        usage.lazy().filter(is_step).select("page", "kind", "fetches", "abandoned", "confirmed", tells=_IS_INFORMATIVE)
    )
    steps = narrow.collect()
    # Only a page that a loader of assets was linked to, or that had a query, has anything more to tell.
    used = usage.lazy().filter(is_step, pl.col("page").is_in(steps["page"].filter(steps["tells"]).implode()))
    pages = used.group_by("page").agg(pl.sum("stems", "stems_with_parts")).collect()
    plain = used.filter(kind="page")
    hosts = referring_sites(survey.referrals, usage).filter(pl.col("share") >= 0.05)["host"]
    fetches_ahead, only_chromium = _fetching_ahead(plain) if is_linked else (False, False)
    return replace(
        given,
        rulings=rulings,
        routed=_routed(plain),
        telling=_telling(pages),
        pages=steps["page"].filter(steps["fetches"] > 0).unique(),
        hosts=(*hosts, *rules.sites),
        is_learnt=True,
        fetches_ahead=fetches_ahead,
        only_chromium=only_chromium,
        hides_pages=_hides_pages(survey.referrals, steps),
        waste=_waste(steps if fetches_ahead else steps.filter(kind="speculative")),
    )


def _referrers_name_pages(usage: pl.DataFrame) -> bool:
    """Not so where browsers cut referrers to the origin: every request then seems to be from the home page."""
    pages = usage.lazy().filter(~pl.col("is_post"), kind="page").select("page", "entered", "opened").collect()
    entered, opened = pages.filter(pl.col("page") != "/").select(pl.sum("entered", "opened")).row(0)
    return bool(entered < max(5, pages["entered"].sum() / 5) or opened > pages["opened"].sum() / 20)


def _routed(plain: pl.LazyFrame) -> pl.Series:
    """Most views have a query, visits move between its values, and people enter there, as they do not on a search."""
    queried, moves = pl.col("queried"), pl.col("moves")
    are_most = queried >= (pl.col("fetches") - pl.col("unasked")) / 2
    is_entered = pl.col("entered_with_query") >= pl.max_horizontal(2, queried / 20)
    moved_on = plain.filter(moves > 0).select("page").collect()["page"]
    pages = summed(plain.filter(pl.col("page").is_in(moved_on.implode())), "page").collect()
    return pages.filter(are_most, moves >= 5, moves >= queried / 5, is_entered, SEVERAL_VISITORS)["page"]


def _telling(pages: pl.DataFrame) -> pl.Series:
    """A page that few went on from is taken to be like the rest of the site."""
    usual = pl.sum("stems_with_parts") / (pl.sum("stems") + 1)
    share = (pl.col("stems_with_parts") + 2 * usual) / (pl.col("stems") + 2)
    is_document = map_each(pages["page"], pl.col("page").str.contains(IS_DOCUMENT))
    return pages.filter(share >= TELLING_SHARE, ~is_document)["page"]


def _hides_pages(referrals: pl.DataFrame, steps: pl.DataFrame) -> bool:
    """A few such referrers come from tabs that were left open. The home page is no evidence: bots claim it."""
    page = pl.col("referrer_page")
    orphans, named = (
        referrals.filter(page != "/", page.is_in(steps["page"].implode())).select(pl.sum("orphans", "steps")).row(0)
    )
    return bool(orphans >= max(FEWEST_FETCHES, named / 20))


def _waste(steps: pl.DataFrame) -> float:
    abandoned, confirmed = steps.select(pl.sum("abandoned", "confirmed")).row(0)
    return abandoned / confirmed if confirmed >= FEWEST_FETCHES else math.inf


def _fetching_ahead(plain: pl.LazyFrame) -> tuple[bool, bool]:
    """Whether browsers fetch pages ahead, and whether only Chromium does, as under speculation rules.

    A page loads its parts whether or not people go on from it. If it seems not to, some fetches were never shown.
    """
    counts = plain.group_by("page").agg(pl.sum("^(stems|leaves|chromium_leaves)(_with_parts)?$"))
    pages, rate = counts.filter(pl.col("stems") > 0).collect(), pl.col("stems_with_parts") / pl.col("stems")
    everyone, chromium = (
        pages.select((pl.col(leaves) * rate).sum(), pl.sum(f"{leaves}_with_parts")).row(0)
        for leaves in ("leaves", "chromium_leaves")
    )
    falls_short = any(
        found <= 0.7 * expected and expected - found >= max(5, 2.5 * expected**0.5)
        for expected, found in (everyone, chromium)
    )
    expected, found = everyone[0] - chromium[0], everyone[1] - chromium[1]
    return falls_short, falls_short and expected >= 3 and found >= 0.7 * expected
