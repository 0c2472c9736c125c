"""What only the whole log can settle, decided once from the buckets' merged counts."""

from dataclasses import dataclass, replace

import polars as pl

from trodden.ingest.bots.weighing import Weighing, weigh
from trodden.ingest.lines.addresses import Networks
from trodden.ingest.observation import Observation
from trodden.ingest.rules import Rules
from trodden.ingest.site.site_model import SiteModel
from trodden.ingest.site.sites import Sites, referring_sites, viewed_sites
from trodden.ingest.site.survey import Survey
from trodden.ingest.site.trails import DAY, SECOND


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
    survey: Survey, observed: Observation, site: SiteModel, rules: Rules, vouched: Networks
) -> tuple[Decisions, Weighing]:
    formats = survey.formats
    with_agents = formats.filter("has_agents")["format"].unique().cast(pl.String).to_list()
    is_candidate = ((pl.col("agent") != "blank") | ~pl.col("format").is_in(with_agents)) & (
        pl.col("network") != "excluded"
    )
    viewers = observed.visitors.filter(is_candidate, pl.col("views") > 0)
    forward_proxy = _is_forward_proxy(survey, observed, viewers)
    on_servers = viewers.clear() if forward_proxy else viewers.filter(origin="server")
    so_far = Decisions(
        site=site,
        vouched=vouched,
        formats_with_agents=with_agents,
        has_referrers=formats["has_referrers"].any(),
        from_servers=not on_servers.is_empty(),
        forward_proxy=forward_proxy,
        proxy_addresses=_proxy_addresses(on_servers),
        behind_cdn=on_servers.filter(network="cdn")["views"].sum() > on_servers["views"].sum() / 2,
        judges_behaviour=rules.judges_behaviour,
    )
    marks = so_far.marks(observed.marks)
    is_marked = pl.col("visitor").is_in(marks["visitor"].implode())
    is_apart = so_far.is_apart & (pl.col("network") != "cdn")
    is_weighed = is_candidate & (pl.col("origin") == "server") & (rules.judges_behaviour and not forward_proxy)
    weighing = weigh(
        observed.visitors.with_columns(
            is_weighed=is_weighed,
            is_marked=is_marked,
            is_apart=is_apart,
            is_vouched=vouched.holds,
            has_bot_beside=is_apart & pl.col("visitor").is_in(_beside_bots(observed.visitors, survey, marks).implode()),
        )
    )
    people = weighing.visitors.filter(is_candidate, pl.col("views") > 0, ~pl.col("is_bot"), ~pl.col("is_marked"))
    sites, referred = _sites(survey, observed, people, rules, forward_proxy)
    decisions = replace(
        so_far,
        asset_rule=weighing.missed is not None,
        firefox_prefetches=rules.judges_behaviour and _firefox_prefetches(people),
        sites=sites,
        unnamed_sites=referred if len(referred) > 1 else (),
        parts_by_referrer=bool(rules.sites) and not set(referred) <= set(rules.sites),
    )
    return decisions, weighing


def _is_forward_proxy(survey: Survey, observed: Observation, viewers: pl.DataFrame) -> bool:
    """A proxy's own format says so. In a web server's format, it takes many tunnels, and a host in most URLs."""
    lines = survey.formats["lines"].sum()
    if survey.formats.filter(origin="proxy")["lines"].sum() > lines / 2:
        return True
    return survey.formats["tunnels"].sum() > lines / 20 and observed.hosts["views"].sum() >= viewers["views"].sum() / 2


def _proxy_addresses(viewers: pl.DataFrame) -> list[int]:
    """The few addresses that nearly all visitors share. A scraper's many agents load no assets, so it is not one."""
    per_address = viewers.group_by("address").agg(
        pl.sum("views"),
        agents=pl.len(),
        loaders=pl.sum("loads_assets"),
        is_private=(pl.col("network") == "private").any(),
    )
    agents, share = pl.col("agents"), pl.col("views") / pl.sum("views")
    is_private = pl.col("is_private") & ((share >= 0.9) | ((agents >= 3) & (share >= 0.05)))
    is_crowded = (agents >= 10) & (pl.col("loaders") >= 5)
    is_alone = (agents >= 3) & (pl.len() == 1)
    crowds_are_most = agents.filter(is_crowded).sum() >= 0.8 * agents.sum()
    return per_address.filter(is_private | is_alone | (is_crowded & crowds_are_most))["address"].to_list()


def _beside_bots(visitors: pl.DataFrame, survey: Survey, marks: pl.DataFrame) -> pl.Series:
    """The visitors at whose address a declared or marked bot was seen, within a day of their first request."""
    days = pl.concat([survey.bot_days, marks.select("address", day=SECOND // DAY)])
    near = pl.concat(days.with_columns(pl.col("day") + shift) for shift in (-1, 0, 1))
    firsts = visitors.select("visitor", "address", day=pl.col("first_second") // DAY)
    return firsts.join(near, on=["address", "day"], how="semi")["visitor"]


def _firefox_prefetches(people: pl.DataFrame) -> bool:
    """Firefox alone fetches a page's `<link rel=next>` unasked. Then its quick steps far outnumber other browsers'."""
    (quick, views), (other_quick, other_views) = (
        people.select(pl.col("quick_steps", "views").filter(firefox=firefox).sum()).row(0) for firefox in (True, False)
    )
    return quick >= 30 and other_views >= 100 and quick / views > 5 * (other_quick + 1) / other_views


def _sites(
    survey: Survey, observed: Observation, people: pl.DataFrame, rules: Rules, forward_proxy: bool
) -> tuple[Sites, tuple[str, ...]]:
    """The sites and, where the lines name no host, the busy ones that the referrers show."""
    hosts = observed.hosts.join(people.select("visitor"), on="visitor", how="semi")
    is_table = not survey.formats["origin"].is_in(["server", "proxy"]).any()
    viewed = viewed_sites(hosts.filter(pl.col("host").is_in(rules.sites)) if rules.sites else hosts, is_table)
    several = len(rules.sites) > 1 and bool(viewed) if rules.sites else len(viewed) > 1 or forward_proxy
    if hosts["views"].sum() > people.height / 2:
        return Sites(list(dict.fromkeys([*viewed, *rules.sites])), several, forward_proxy), ()
    referring = referring_sites(survey.referrals, survey.usage)
    own = list(dict.fromkeys([*rules.sites, *referring["host"], *viewed]))
    busy = tuple(referring.filter(pl.col("share") >= 0.05)["host"])
    return Sites(own, forward_proxy, forward_proxy), busy
