"""What the evidence means for one bucket's visitors, and so for each of their requests."""

from typing import NamedTuple

import polars as pl

from trodden.ingest.bots.marks import EVIDENCE_HOLDS
from trodden.ingest.decisions import Decisions
from trodden.ingest.observation import Observation
from trodden.ingest.picking import picked
from trodden.ingest.rules import Rules
from trodden.ingest.site.prefetches import Corrections
from trodden.ingest.site.sites import is_on
from trodden.rows import rows_where
from trodden.sessions.account import REASONS
from trodden.store.schema import KIND

REASON = pl.Enum(list(REASONS))
_REASON_OF_KIND = {"icon": "asset", "robots_txt": "background", "script_post": "background", "range": "reload"}
_NAME_BY_RULE = {
    "robot_agent": "No user agent",
    "robot_robots_txt": "Readers of robots.txt",
    "robot_probe": "Scanners",
    "robot_speed": "Fast crawlers",
}


class Verdicts(NamedTuple):
    marks: pl.DataFrame
    disguised: pl.DataFrame
    """The `visitor`, `bot` name and `reason` of those whose score is a bot's."""
    undecided: pl.Series
    elsewhere: pl.Series
    present: pl.Series
    """Those whose failures count: they viewed a page, or a link or a loaded asset shows that they meant to."""
    corrections: Corrections

    @classmethod
    def of(cls, observed: Observation, weighed: pl.DataFrame, bots: pl.DataFrame, decisions: Decisions) -> "Verdicts":
        was_sent = (pl.col("arrival") != "direct") & ~(
            pl.col("referrer_host").is_in(decisions.sites.own) & decisions.asset_rule
        )
        flags = weighed.select(
            "undecided",
            elsewhere=~pl.col("names_site") & decisions.parts_by_referrer,
            present=(pl.col("views") > 0) | pl.col("loads") | pl.col("fetches_icon") | was_sent | pl.col("is_vouched"),
        )
        disguised = bots.select("visitor", "bot", "reason")
        undecided, elsewhere, present = (weighed["visitor"].filter(flag) for flag in flags)
        return cls(decisions.marks(observed.marks), disguised, undecided, elsewhere, present, observed.corrections)


def not_a_person(requests: pl.DataFrame, verdicts: Verdicts, decisions: Decisions, rules: Rules) -> pl.Series:
    """For each request, why it is not one of the site's people's, if it is not."""
    on_site = is_on(rules.sites, requests["host"]) if rules.sites else True
    visitor = pl.col("visitor")
    of_bots = _of_suspects(requests, verdicts, decisions)
    return requests.select(
        pl.when(network="excluded")
        .then(reason("excluded_client"))
        .when(~pl.lit(on_site) | (visitor.is_in(verdicts.elsewhere.implode()) if len(verdicts.elsewhere) else False))
        .then(reason("other_site"))
        .when(decisions.vouched.holds)
        .then(None)
        .otherwise(pl.coalesce(of_bots, pl.when(decisions.is_declared_bot).then(reason("robot_agent"))))
    ).to_series()


def _of_suspects(requests: pl.DataFrame, verdicts: Verdicts, decisions: Decisions) -> pl.Series:
    """The reason that a mark or a score gives to each request."""
    marks, disguised = verdicts.marks, verdicts.disguised
    is_suspect = requests["visitor"].is_in(pl.concat([marks["visitor"], disguised["visitor"]]).implode())
    rows = picked(requests, ("visitor", "time", "agent", "format"), is_suspect)
    scored = pl.col("visitor").replace_strict(disguised["visitor"], disguised["reason"].cast(REASON), default=None)
    found = rows.select(
        pl.when(decisions.is_declared_bot)
        .then(_marked(rows, marks.filter("impostor")))
        .otherwise(pl.lit(_marked(rows, marks)).fill_null(scored))
    )
    return pl.Series(dtype=REASON).clear(requests.height).scatter(rows_where(is_suspect), found.to_series())


def bot_names(bots: pl.DataFrame, verdicts: Verdicts) -> pl.Series:
    """For requests that `why` gives to a bot: its own name, that of its disguised group, or that of the rule."""
    why = pl.col("why")
    groups = verdicts.disguised.select(
        "visitor", why=pl.col("reason").cast(REASON), group=pl.col("bot").cast(pl.Categorical)
    )
    named = bots.select("visitor", "why", "bot").join(groups, on=["visitor", "why"], how="left", maintain_order="left")
    by_rule = why.replace_strict(_NAME_BY_RULE, default=None, return_dtype=pl.Categorical)
    return named.select(pl.coalesce(pl.when(why == "robot_agent").then("bot"), "group", by_rule)).to_series()


def not_a_view(rules: Rules) -> pl.Expr:
    """Why a person's request is no page view, if it is none."""
    kind, status = pl.col("kind"), pl.col("status")
    reasons = pl.Series([_REASON_OF_KIND.get(name, name) for name in KIND.categories]).cast(REASON, strict=False)
    is_served = status.is_between(200, 299) | ((status == 304) & (not rules.only_2xx))
    return (
        pl.when(~status.is_between(200, 399).fill_null(False) | pl.col("page").is_null())
        .then(reason("failed"))
        .when(kind != "page")
        .then(kind.replace_strict(KIND.categories, reasons))
        .when(pl.col("method") != "GET")
        .then(reason("other_method"))
        .when(~is_served)
        .then(reason("redirect"))
    )


def reason(name: str) -> pl.Expr:
    return pl.lit(name, REASON)


def _marked(requests: pl.DataFrame, marks: pl.DataFrame) -> pl.Series:
    """For each request, the first rule that marks its visitor within a day of it."""
    nothing = pl.Series(dtype=REASON).clear(requests.height)
    if marks.is_empty():
        return nothing
    is_marked = requests["visitor"].is_in(marks["visitor"].implode())
    rows = requests.select("visitor", "time").filter(is_marked).with_columns(place=is_marked.arg_true()).sort("time")
    found = []
    for rule in marks["rule"].unique().sort():
        own = marks.filter(rule=rule).sort("time").select("visitor", "time", rule=reason(rule))
        nearest = rows.join_asof(
            own, on="time", by="visitor", strategy="nearest", tolerance=EVIDENCE_HOLDS, check_sortedness=False
        )
        found.append(nearest["rule"])
    return nothing.scatter(rows["place"], pl.select(pl.coalesce(found)).to_series())
