"""Each visitor's signs add up to one score. How much some signs weigh is learnt from the site's likely people."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from trodden.ingest.bots.crowds import fleets, with_crowds
from trodden.ingest.bots.releases import years_behind
from trodden.ingest.bots.signs import BOT_SCORE, HOSTING, PERSON_SCORE, SIGNS, UNCONFIRMED, Group
from trodden.sessions.distinct import map_each

FEWEST_LIKELY_PEOPLE = 3
MOST_MISSED = 0.5
"""If more of the likely people load no assets, as behind a CDN, then loading none shows nothing."""
_HEAVIEST_MISS = 1.75
"""Not enough for a bot by itself, since a warm cache hides a person's assets too."""
_MANY_VIEWS = 20
_OF_LIKELY_PEOPLE = (
    *("network", "oddity", "years", "page", "views", "documents"),
    *("loads", "follows_links", "from_search", "human_pace", "is_engaged"),
)
_LEAST_TO_NAME = 0.7
_IS_PUBLIC_ADDRESS = pl.col("referrer_host").str.contains(r"^[0-9.]+$") & ~pl.col("referrer_host").str.contains(
    r"^(?:10|127|172|192)\."
)
_IS_PLAIN = pl.col("oddity").is_null() & ~(pl.col("years") > 4).fill_null(False)


@dataclass(frozen=True)
class Weighing:
    visitors: pl.DataFrame
    """With each one's `score`, whether it `is_bot` or `undecided`, and the columns that `SIGNS` read."""
    weights: dict[str, float]
    """The weight of each sign on this site."""
    missed: float | None
    """The share of people who load no assets, where enough do for that to be evidence."""

    def terms(self, visitors: pl.DataFrame) -> pl.DataFrame:
        """What each sign adds to the score of each of `visitors`."""
        return visitors.select(**_terms(self.weights))


def _terms(weights: dict[str, float]) -> dict[str, pl.Expr]:
    return {name: SIGNS[name].holds.cast(pl.Float32).fill_null(0) * weight for name, weight in weights.items()}


def weigh(visitors: pl.DataFrame) -> Weighing:
    """`visitors` has the flags `is_weighed`, `is_marked`, `is_apart`, `is_vouched`, `has_bot_beside`."""
    visitors = _described(visitors)
    viewers = visitors.select(_OF_LIKELY_PEOPLE).filter(visitors["is_open"] & (visitors["views"] > 0))
    # A CDN's edges scatter a visitor's requests, so what its people load must be learnt apart.
    at_edge = pl.col("network") == "cdn"
    missed, missed_at_edge = (_missed(viewers.filter(each)) for each in (~at_edge, at_edge))
    share = pl.when(at_edge).then(pl.lit(missed_at_edge, pl.Float64)).otherwise(pl.lit(missed, pl.Float64))
    visitors = with_crowds(_with_omissions(visitors, share, _bare_pages(viewers)), share / (1 - share))
    visitors = visitors.with_columns(fleet=fleets(visitors))
    weights = _weights(visitors)
    score = pl.when("is_weighed").then(pl.sum_horizontal(*_terms(weights).values()))
    visitors = visitors.with_columns(score=score).with_columns(
        is_bot=(pl.col("score") >= BOT_SCORE).fill_null(False),
        undecided=pl.col("score").is_between(PERSON_SCORE, BOT_SCORE, closed="none").fill_null(False),
    )
    return Weighing(visitors, weights, missed)


def _described(visitors: pl.DataFrame) -> pl.DataFrame:
    referred, bare, views = pl.col("loads_assets"), pl.col("loads_bare_assets"), pl.col("views")
    # Where a site asks browsers to send no referrer, or the log has none, its assets are bare for everyone.
    assets_are_bare = referred.sum() < bare.sum() / 4
    loads = referred | (bare & assets_are_bare)
    follows_links = pl.col("clicks") >= pl.max_horizontal(1, (views - pl.col("reloads")) / 3)
    is_open = pl.col("is_weighed") & ~pl.col("is_marked")
    return visitors.with_columns(
        is_open=is_open,
        loads=loads,
        loads_little=(bare | pl.col("fetches_icon")) & ~loads & ~pl.col("names_its_page"),
        hides_referrers=assets_are_bare | (bare & ~referred & (pl.col("views_with_assets") >= views / 5)),
        follows_links=follows_links,
        is_engaged=is_open & (loads | pl.col("names_its_page") | follows_links),
        years=years_behind(visitors["browser"], visitors["browser_version"], visitors["first_second"]),
        is_hosted=map_each(visitors["network_name"], pl.col("network_name").str.contains(HOSTING)),
        is_sent_by_address=map_each(visitors["referrer_host"], _IS_PUBLIC_ADDRESS),
    )


def _with_omissions(visitors: pl.DataFrame, missed: pl.Expr, bare_pages: pl.Series) -> pl.DataFrame:
    """Add what each visitor failed to do, given that a share `missed` of people load no assets."""
    views, logins = pl.col("views"), pl.col("logins")
    has_parts = (views > pl.col("documents")) & ~pl.col("page").is_in(bare_pages.implode())
    loads_nothing, assets_tell = ~pl.col("loads") & ~pl.col("names_its_page"), missed.is_not_null()
    stirs = pl.col("is_engaged") | pl.col("loads_bare_assets") | pl.col("revalidates")
    has_many_views = (views - pl.col("reloads") >= _MANY_VIEWS) & (pl.col("agent") == "browser") & assets_tell
    return visitors.with_columns(
        missing_parts=(0.9 / missed).log().clip(0, _HEAVIEST_MISS).fill_null(0) * (has_parts & loads_nothing),
        is_idle=pl.col("is_open") & has_parts & ~stirs,
        never_loads=has_many_views & loads_nothing & has_parts,
        seldom_loads=has_many_views & (pl.col("views_with_assets") < views / 5),
        guesses_logins=(logins > 0) & loads_nothing & (assets_tell | (logins >= 10)) & ~pl.col("follows_links"),
    )


def _missed(viewers: pl.DataFrame) -> float | None:
    """The share without assets among those who seem people on other grounds. Bots only raise it, so take the least."""
    likely = viewers.filter(_IS_PLAIN.or_(~_IS_PLAIN.any()), pl.col("views") > pl.col("documents"))
    groups = (likely["loads"].filter(likely[name]) for name in ("follows_links", "from_search", "human_pace"))
    shares = [
        (len(each) - int(each.sum()) + 0.5) / (len(each) + 1) for each in groups if len(each) >= FEWEST_LIKELY_PEOPLE
    ]
    least = min(shares, default=math.inf)
    return least if least <= MOST_MISSED else None


def _bare_pages(viewers: pl.DataFrame) -> pl.Series:
    """The pages that have no parts: browsers that enter there fetch an icon and nothing else."""
    entries = viewers.filter("is_engaged", pl.col("views") == 1).group_by("page").agg(pl.len(), pl.sum("loads"))
    return entries.filter(pl.col("len") >= 3, pl.col("loads") <= pl.col("len") / 10)["page"]


def _weights(visitors: pl.DataFrame) -> dict[str, float]:
    is_likely = pl.col("is_engaged") & (pl.col("views") > 0)
    relative = {name: sign.holds.fill_null(False) for name, sign in SIGNS.items() if sign.is_relative}
    shares = visitors.lazy().filter(is_likely).select(**relative).mean().collect().fill_null(1).row(0, named=True)
    return {name: sign.weight * (1 - shares.get(name, 0)) for name, sign in SIGNS.items()}


def bot_groups(weighing: Weighing) -> pl.DataFrame:
    """For each visitor that `is_bot`, its `bot` name and `reason`, and the `evidence` that most of that name share."""
    bots = weighing.visitors.filter("is_bot")
    terms = weighing.terms(bots)
    groups = list(dict.fromkeys(sign.group for sign in SIGNS.values() if sign.group != UNCONFIRMED))
    totals = terms.select(
        pl.sum_horizontal(name for name, sign in SIGNS.items() if sign.group == group).alias(group.bot)
        for group in groups
    )
    claims = totals.to_numpy() / [1 + each.is_vague for each in groups]
    leading = np.column_stack([np.full(bots.height, _LEAST_TO_NAME), claims]).argmax(axis=1)
    terms = terms.hstack(pl.DataFrame([UNCONFIRMED, *groups], Group._fields, orient="row")[leading])
    texts = (pl.when((pl.col(name) > 0).mean() >= 0.5).then(pl.lit(sign.text)) for name, sign in SIGNS.items())
    evidence = terms.group_by("bot").agg(evidence=pl.concat_str(texts, separator="; ", ignore_nulls=True))
    return terms.select("bot", "reason", visitor=bots["visitor"]).join(evidence, on="bot")
