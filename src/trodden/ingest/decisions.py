"""What only the whole log can settle, decided once from the buckets' merged counts."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trodden.ingest.bots.weighing import Weighing, weigh
from trodden.ingest.lines.addresses import Networks
from trodden.ingest.observation import Observation
from trodden.ingest.rules import Rules
from trodden.ingest.site.site_model import SiteModel
from trodden.ingest.site.sites import Sites, host_counts, referring_sites, viewed_sites
from trodden.ingest.site.survey import Survey
from trodden.ingest.site.trails import DAY, SECOND
from trodden.store.per_bucket import PerBucket, folded

_VIEWS = pl.col("views")


@dataclass(frozen=True)
class Decisions:
    site: SiteModel
    vouched: Networks
    formats_with_agents: list[str]
    """Where agents are logged, a blank one is a bot's."""
    has_referrers: bool
    from_servers: bool
    forward_proxy: bool
    proxy_addresses: list[int]
    behind_cdn: bool
    judges_behaviour: bool
    asset_rule: bool = False
    """Whether so many people load assets that loading none is a sign of a bot."""
    firefox_prefetches: bool = False
    sites: Sites = Sites([])  # noqa: RUF009 (frozen)
    unnamed_sites: tuple[str, ...] = ()
    """Several sites that the referrers show, in a log whose lines do not tell them apart."""
    parts_by_referrer: bool = False
    """Whether `--site` has to go by referrers: the lines name no host, and the referrers show other sites."""

    @property
    def is_declared_bot(self) -> pl.Expr:
        is_blank = (pl.col("agent") == "blank") & pl.col("format").is_in(self.formats_with_agents)
        return (pl.col("agent") == "robot") | is_blank

    @property
    def is_apart(self) -> pl.Expr:
        """Pace and deeds say nothing where one address stands for many people."""
        at_proxy = pl.col("address").is_in(pl.Series(self.proxy_addresses, dtype=pl.UInt64).implode())
        return ~(at_proxy | ((pl.col("network") == "cdn") & self.behind_cdn) | self.forward_proxy)

    def marks(self, marks: pl.DataFrame) -> pl.DataFrame:
        in_force = (pl.col("rule") == "robot_robots_txt") | self.judges_behaviour
        return marks.filter(self.is_apart, in_force)


def decide(
    survey: Survey, observed: PerBucket[Observation], site: SiteModel, rules: Rules, vouched: Networks
) -> tuple[Decisions, Weighing]:
    formats = survey.formats
    with_agents = formats.filter("has_agents")["format"].unique().cast(pl.String).to_list()
    is_candidate = ((pl.col("agent") != "blank") | ~pl.col("format").is_in(with_agents)) & (
        pl.col("network") != "excluded"
    )
    visitors, is_viewer = observed.field("visitors"), is_candidate & (_VIEWS > 0)
    on_server = is_viewer & (pl.col("origin") == "server")
    sums = visitors.sums(
        pl.col("loads_assets", "loads_bare_assets"),
        views=_VIEWS.filter(is_viewer),
        on_servers=_VIEWS.filter(on_server),
        at_edges=_VIEWS.filter(on_server, network="cdn"),
        agents=on_server,
    )
    forward_proxy = _is_forward_proxy(survey, observed, sums["views"])
    from_servers = sums["agents"] > 0 and not forward_proxy
    so_far = Decisions(
        site=SiteModel(),
        vouched=vouched,
        formats_with_agents=with_agents,
        has_referrers=formats["has_referrers"].any(),
        from_servers=from_servers,
        forward_proxy=forward_proxy,
        proxy_addresses=_proxy_addresses(visitors, on_server, sums["on_servers"], sums["agents"])
        if from_servers
        else [],
        behind_cdn=from_servers and sums["at_edges"] > sums["on_servers"] / 2,
        judges_behaviour=rules.judges_behaviour,
    )
    is_weighed = is_candidate & (pl.col("origin") == "server") & (rules.judges_behaviour and not forward_proxy)
    # Where a site asks browsers to send no referrer, or the log has none, its assets are bare for everyone.
    assets_are_bare = sums["loads_assets"] < sums["loads_bare_assets"] / 4
    flagged = partial(_flagged, so_far, is_weighed, _bot_days(survey, observed, so_far))
    weighing = weigh(observed.field("visitors").map(flagged, observed.field("marks")), assets_are_bare)
    is_person = is_viewer & ~pl.col("is_bot") & ~pl.col("is_marked")
    sites, referred = _sites(survey, observed, weighing.visitors, is_person, rules, forward_proxy)
    decisions = replace(
        so_far,
        site=site,
        asset_rule=weighing.missed is not None,
        firefox_prefetches=rules.judges_behaviour and _firefox_prefetches(weighing.visitors, is_person),
        sites=sites,
        unnamed_sites=referred if len(referred) > 1 else (),
        parts_by_referrer=bool(rules.sites) and not set(referred) <= set(rules.sites),
    )
    return decisions, weighing


def _is_forward_proxy(survey: Survey, observed: PerBucket[Observation], views: int) -> bool:
    """A proxy's own format says so. In a web server's format, it takes many tunnels, and a host in most URLs."""
    lines = survey.formats["lines"].sum()
    if survey.formats.filter(origin="proxy")["lines"].sum() > lines / 2:
        return True
    return (
        survey.formats["tunnels"].sum() > lines / 20 and sum(observed.field("hosts").sums(_VIEWS).values()) >= views / 2
    )


def _proxy_addresses(visitors: PerBucket[pl.DataFrame], is_viewer: pl.Expr, views: int, everyone: int) -> list[int]:
    """The few addresses that nearly all visitors share. A scraper's many agents load no assets, so it is not one."""
    counts = {"views": _VIEWS, "loaders": pl.col("loads_assets"), "is_private": pl.col("network") == "private"}
    viewers = visitors.lazy().map(lambda rows: rows.filter(is_viewer).select("address", **counts).collect())
    agents, share = pl.col("agents"), _VIEWS / views
    is_private = pl.col("is_private") & ((share >= 0.9) | ((agents >= 3) & (share >= 0.05)))
    is_crowded = (agents >= 10) & (pl.col("loaders") >= 5)
    is_alone = (agents >= 3) & (agents == everyone)
    suspects = pl.concat(
        rows.group_by("address")
        .agg(pl.sum("views", "loaders"), pl.any("is_private"), agents=pl.len())
        .filter(is_private | is_alone | is_crowded)
        for rows in viewers.in_shares("address")
    )
    crowds_are_most = agents.filter(is_crowded).sum() >= 0.8 * everyone
    return suspects.filter(is_private | is_alone | crowds_are_most)["address"].to_list()


def _bot_days(survey: Survey, observed: PerBucket[Observation], decisions: Decisions) -> NDArray[np.uint64]:
    """The addresses and days at which a declared or marked bot was seen, as sorted keys."""
    marked = observed.field("marks").each(lambda own: _day_keys(decisions.marks(own), SECOND // DAY))
    return np.sort(np.concatenate([_day_keys(survey.bot_days, pl.col("day")), *marked]))


def _day_keys(rows: pl.DataFrame, day: pl.Expr) -> NDArray[np.uint64]:
    """An address is a hash, so the sum of it and a day is as distinct as the pair."""
    return rows["address"].fill_null(0).to_numpy() + rows.select(day).to_series().to_numpy().astype(np.uint64)


def _flagged(
    decisions: Decisions, is_weighed: pl.Expr, bot_days: NDArray[np.uint64], visitors: pl.DataFrame, marks: pl.DataFrame
) -> pl.DataFrame:
    """A visitor `has_bot_beside` it if one was seen at its address within a day of its first request."""
    day_before = _day_keys(visitors, pl.col("first_second") // DAY - 1)
    order = day_before.argsort()
    is_near = np.empty(len(order), bool)
    is_near[order] = bot_days.searchsorted(day_before[order] + 3) > bot_days.searchsorted(day_before[order])
    is_apart = decisions.is_apart & (pl.col("network") != "cdn")
    return visitors.with_columns(
        is_weighed=is_weighed,
        is_marked=pl.col("visitor").is_in(decisions.marks(marks)["visitor"].implode()),
        is_apart=is_apart,
        is_vouched=decisions.vouched.holds,
        has_bot_beside=is_apart & pl.Series(is_near) & pl.col("address").is_not_null(),
    )


def _firefox_prefetches(visitors: PerBucket[pl.DataFrame], is_person: pl.Expr) -> bool:
    """Firefox alone fetches a page's `<link rel=next>` unasked. Then its quick steps far outnumber other browsers'."""
    (quick, views), (other_quick, other_views) = (
        visitors.sums(pl.col("quick_steps", "views").filter(is_person, firefox=firefox)).values()
        for firefox in (True, False)
    )
    return quick >= 30 and other_views >= 100 and quick / views > 5 * (other_quick + 1) / other_views


def _sites(
    survey: Survey,
    observed: PerBucket[Observation],
    visitors: PerBucket[pl.DataFrame],
    is_person: pl.Expr,
    rules: Rules,
    forward_proxy: bool,
) -> tuple[Sites, tuple[str, ...]]:
    """The sites and, where the lines name no host, the busy ones that the referrers show."""

    def of_people(hosts: pl.LazyFrame, weighed: pl.LazyFrame) -> pl.DataFrame:
        people = weighed.filter(is_person).select("visitor")
        return host_counts(hosts.join(people, on="visitor", how="semi").with_columns(visitors=1))

    counts = observed.field("hosts").lazy().each(of_people, visitors.lazy())
    hosts = folded(counts, lambda several: host_counts(pl.concat(several).lazy()))
    is_table = not survey.formats["origin"].is_in(["server", "proxy"]).any()
    viewed = viewed_sites(hosts.filter(pl.col("host").is_in(rules.sites)) if rules.sites else hosts, is_table)
    several = len(rules.sites) > 1 and bool(viewed) if rules.sites else len(viewed) > 1 or forward_proxy
    if hosts["views"].sum() > visitors.sums(people=is_person)["people"] / 2:
        return Sites(list(dict.fromkeys([*viewed, *rules.sites])), several, forward_proxy), ()
    referring = referring_sites(survey.referrals, survey.usage)
    own = list(dict.fromkeys([*rules.sites, *referring["host"], *viewed]))
    busy = tuple(referring.filter(pl.col("share") >= 0.05)["host"])
    return Sites(own, forward_proxy, forward_proxy), busy
