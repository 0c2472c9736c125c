"""Each visitor's signs add up to one score. How much some signs weigh is learnt from the site's likely people."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from trodden.ingest.bots.crowds import with_crowds, with_fleets
from trodden.ingest.bots.releases import years_behind
from trodden.ingest.bots.signs import BOT_SCORE, HOSTING, PERSON_SCORE, SIGNS, UNCONFIRMED, Group
from trodden.sessions.distinct import map_each
from trodden.store.per_bucket import PerBucket

FEWEST_LIKELY_PEOPLE = 3
MOST_MISSED = 0.5
"""If more of the likely people load no assets, as behind a CDN, then loading none shows nothing."""
_HEAVIEST_MISS = 1.75
"""Not enough for a bot by itself, since a warm cache hides a person's assets too."""
_MANY_VIEWS = 20
_GROUNDS = ("follows_links", "from_search", "human_pace")
"""What makes a visitor a likely person, whatever it loads."""
_LEAST_TO_NAME = 0.7
_IS_PUBLIC_ADDRESS = pl.col("referrer_host").str.contains(r"^[0-9.]+$") & ~pl.col("referrer_host").str.contains(
    r"^(?:10|127|172|192)\."
)
_IS_PLAIN = pl.col("oddity").is_null() & ~(pl.col("years") > 4).fill_null(False)
_IS_VIEWER = pl.col("is_open") & (pl.col("views") > 0)
_AT_EDGE = pl.col("network") == "cdn"


@dataclass(frozen=True)
class Weighing:
    visitors: PerBucket[pl.DataFrame]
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


def weigh(visitors: PerBucket[pl.DataFrame], assets_are_bare: bool) -> Weighing:
    """`visitors` have the flags `is_weighed`, `is_marked`, `is_apart`, `is_vouched`, `has_bot_beside`."""
    visitors = visitors.map(partial(_described, assets_are_bare))
    # A CDN's edges scatter a visitor's requests, so what its people load must be learnt apart.
    loaders = visitors.summed(_loaders, "at_edge", "is_plain")
    missed, missed_at_edge = (_missed(loaders.filter(at_edge=each)) for each in (False, True))
    share = pl.when(_AT_EDGE).then(pl.lit(missed_at_edge, pl.Float64)).otherwise(pl.lit(missed, pl.Float64))
    visitors = visitors.map(partial(_with_omissions, missed=share, bare_pages=_bare_pages(visitors)))
    visitors = with_fleets(with_crowds(visitors, share / (1 - share)))
    weights = _weights(visitors)
    return Weighing(visitors.map(partial(_scored, weights)), weights, missed)


def _scored(weights: dict[str, float], visitors: pl.DataFrame) -> pl.DataFrame:
    score = pl.when("is_weighed").then(pl.sum_horizontal(*_terms(weights).values()))
    return visitors.with_columns(score=score).with_columns(
        is_bot=(pl.col("score") >= BOT_SCORE).fill_null(False),
        undecided=pl.col("score").is_between(PERSON_SCORE, BOT_SCORE, closed="none").fill_null(False),
    )


def _described(assets_are_bare: bool, visitors: pl.DataFrame) -> pl.DataFrame:
    referred, bare, views = pl.col("loads_assets"), pl.col("loads_bare_assets"), pl.col("views")
    loads = referred | (bare & assets_are_bare)
    follows_links = pl.col("clicks") >= pl.max_horizontal(1, (views - pl.col("reloads")) / 3)
    is_open = pl.col("is_weighed") & ~pl.col("is_marked")
    return visitors.with_columns(
        is_open=is_open,
        fleet=pl.lit(0, pl.Float32),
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


def _loaders(visitors: pl.LazyFrame) -> pl.LazyFrame:
    """How many viewers seem people on each ground, and how many of those load no assets."""
    likely = {name: pl.col(name) & (pl.col("views") > pl.col("documents")) for name in _GROUNDS}
    without = {f"{name}_without": each & ~pl.col("loads") for name, each in likely.items()}
    counts = visitors.filter(_IS_VIEWER).select(at_edge=_AT_EDGE, is_plain=_IS_PLAIN, **likely, **without)
    return counts.group_by("at_edge", "is_plain").sum()


def _missed(loaders: pl.DataFrame) -> float | None:
    """The share without assets among those who seem people on other grounds. Bots only raise it, so take the least."""
    counts = loaders.filter(is_plain=loaders["is_plain"].any()).sum().row(0, named=True)
    grounds = (name for name in _GROUNDS if counts[name] >= FEWEST_LIKELY_PEOPLE)
    shares = [(counts[f"{name}_without"] + 0.5) / (counts[name] + 1) for name in grounds]
    least = min(shares, default=math.inf)
    return least if least <= MOST_MISSED else None


def _bare_pages(visitors: PerBucket[pl.DataFrame]) -> pl.Series:
    """The pages that have no parts: browsers that enter there fetch an icon and nothing else."""
    is_entry = pl.col("is_engaged") & (pl.col("views") == 1)
    entries = visitors.summed(
        lambda rows: rows.filter(is_entry).group_by("page").agg(pl.len(), pl.sum("loads")), "page"
    )
    return entries.filter(pl.col("len") >= 3, pl.col("loads") <= pl.col("len") / 10)["page"]


def _weights(visitors: PerBucket[pl.DataFrame]) -> dict[str, float]:
    is_likely = pl.col("is_engaged") & (pl.col("views") > 0)
    relative = {name: sign.holds & is_likely for name, sign in SIGNS.items() if sign.is_relative}
    counts = visitors.sums(likely=is_likely, **relative)
    shares = {name: counts[name] / counts["likely"] if counts["likely"] else 1 for name in relative}
    return {name: sign.weight * (1 - shares.get(name, 0)) for name, sign in SIGNS.items()}


def disguised_bots(weights: dict[str, float], visitors: pl.DataFrame) -> pl.DataFrame:
    """For each `visitor` that is a bot, its `bot` name and `reason`, and whether each sign speaks against it."""
    bots = visitors.filter("is_bot")
    terms = bots.select(**_terms(weights))
    groups = list(dict.fromkeys(sign.group for sign in SIGNS.values() if sign.group != UNCONFIRMED))
    totals = terms.select(
        pl.sum_horizontal(name for name, sign in SIGNS.items() if sign.group == group).alias(group.bot)
        for group in groups
    )
    claims = totals.to_numpy() / [1 + each.is_vague for each in groups]
    leading = np.column_stack([np.full(bots.height, _LEAST_TO_NAME), claims]).argmax(axis=1)
    names = pl.DataFrame([UNCONFIRMED, *groups], Group._fields, orient="row")[leading]
    return pl.DataFrame([bots["visitor"], names["bot"], names["reason"], *terms.select(pl.all() > 0)])


def bot_groups(disguised: PerBucket[pl.DataFrame]) -> pl.DataFrame:
    """For each `bot` name and `reason`, its number of `visitors`, and the `evidence` that most of them share."""
    names = ("bot", "reason")
    counts = disguised.summed(lambda bots: bots.group_by(names).agg(pl.sum(*SIGNS), visitors=pl.len()), *names)
    texts = (pl.when(pl.col(name) * 2 >= pl.col("visitors")).then(pl.lit(sign.text)) for name, sign in SIGNS.items())
    return counts.select(*names, "visitors", evidence=pl.concat_str(texts, separator="; ", ignore_nulls=True))
