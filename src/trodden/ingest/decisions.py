"""What only the whole log can settle, decided once from the buckets' merged counts."""

from dataclasses import dataclass, replace

import polars as pl

from trodden.ingest.rules import Rules
from trodden.ingest.sites import Sites, referring_sites, viewed_sites
from trodden.ingest.survey import Survey

SMALLEST_GROUP, ASSET_SHARE = 5, 0.6
_CALIBRATION_GROUPS = ("follows_links", "from_search", "human_pace")


@dataclass(frozen=True)
class Decisions:
    formats_with_agents: list[str]
    """Where agents are logged, a blank one is a robot's."""
    has_referrers: bool
    from_servers: bool
    forward_proxy: bool
    proxy_addresses: list[int]
    behind_cdn: bool
    judges_behaviour: bool
    asset_rule: bool = False
    forged_engines: tuple[str, ...] = ()
    """Search engines whose supposed visitors load no assets: robots borrow their name as a referrer."""
    firefox_prefetches: bool = False
    sites: Sites = Sites([])  # noqa: RUF009 (frozen)
    unnamed_sites: tuple[str, ...] = ()
    """Several sites that the referrers show, in a log whose lines do not tell them apart."""
    parts_by_referrer: bool = False
    """Whether `--site` has to go by referrers: the lines name no host, and the referrers show other sites."""

    @property
    def is_declared_robot(self) -> pl.Expr:
        is_blank = (pl.col("agent") == "blank") & pl.col("format").is_in(self.formats_with_agents)
        return (pl.col("agent") == "robot") | is_blank

    @property
    def can_be_judged(self) -> pl.Expr:
        """Behaviour says nothing where one address stands for many people."""
        at_proxy = pl.col("address").is_in(pl.Series(self.proxy_addresses, dtype=pl.UInt64).implode())
        return ~(at_proxy | ((pl.col("network") == "cdn") & self.behind_cdn) | self.forward_proxy)

    @property
    def loads_assets(self) -> pl.Expr:
        return pl.col("loads_assets") | (pl.col("loads_bare_assets") & (not self.has_referrers))

    @property
    def is_tested_for_assets(self) -> pl.Expr:
        return self.can_be_judged & (pl.col("agent") == "browser") & (pl.col("origin") == "server")

    @property
    def is_unconfirmed(self) -> pl.Expr:
        """Whoever mostly follows links at a person's pace is spared too, since a warm cache may hide their assets."""
        searched = pl.col("from_search") & ~pl.col("engine").is_in(self.forged_engines).fill_null(False)
        is_confirmed = self.loads_assets | searched | (pl.col("clicks") >= pl.max_horizontal(2, pl.col("views") / 2))
        return self.is_tested_for_assets & ~is_confirmed & self.asset_rule

    def marks(self, survey: Survey) -> pl.DataFrame:
        in_force = (pl.col("rule") == "robot_robots_txt") | self.judges_behaviour
        return survey.marks.filter(self.can_be_judged, in_force).select("visitor", "time", "rule")


def decide(survey: Survey, rules: Rules) -> Decisions:
    formats = survey.formats
    with_agents = formats.filter("has_agents")["format"].unique().cast(pl.String).to_list()
    is_candidate = (pl.col("agent") != "blank") | ~pl.col("format").is_in(with_agents)
    viewers = survey.visitors.filter(is_candidate, pl.col("views") > 0, pl.col("network") != "excluded")
    forward_proxy = _is_forward_proxy(survey, viewers)
    on_servers = viewers.filter(origin="server").clear() if forward_proxy else viewers.filter(origin="server")
    so_far = Decisions(
        formats_with_agents=with_agents,
        has_referrers=formats["has_referrers"].any(),
        from_servers=not on_servers.is_empty(),
        forward_proxy=forward_proxy,
        proxy_addresses=_proxy_addresses(on_servers),
        behind_cdn=on_servers.filter(network="cdn")["views"].sum() > on_servers["views"].sum() / 2,
        judges_behaviour=rules.judges_behaviour,
    )
    viewers = viewers.filter(~pl.col("visitor").is_in(so_far.marks(survey)["visitor"].implode()))
    tested = viewers.with_columns(loads=so_far.loads_assets).filter(so_far.is_tested_for_assets)
    if rules.judges_behaviour and _assets_are_visible(tested):
        so_far = replace(so_far, asset_rule=True, forged_engines=_forged_engines(tested))
    people = viewers.filter(~so_far.is_unconfirmed)
    sites, referred = _sites(survey, people, rules, forward_proxy)
    prefetches = rules.judges_behaviour and _firefox_prefetches(people)
    return replace(
        so_far,
        firefox_prefetches=prefetches,
        sites=sites,
        unnamed_sites=referred if len(referred) > 1 else (),
        parts_by_referrer=bool(rules.sites) and not set(referred) <= set(rules.sites),
    )


def _is_forward_proxy(survey: Survey, viewers: pl.DataFrame) -> bool:
    """A proxy's own format says so. In a web server's format, it takes many tunnels, and a host in most URLs."""
    lines = survey.formats["lines"].sum()
    if survey.formats.filter(origin="proxy")["lines"].sum() > lines / 2:
        return True
    return survey.formats["tunnels"].sum() > lines / 20 and survey.hosts["views"].sum() >= viewers["views"].sum() / 2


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


def _assets_are_visible(tested: pl.DataFrame) -> bool:
    """Whether some group of likely people loads assets. Behind a CDN none does, and the asset rule would drop them."""
    groups = (tested["loads"].filter(tested[name]) for name in _CALIBRATION_GROUPS)
    return any(len(group) >= SMALLEST_GROUP and group.sum() >= ASSET_SHARE * len(group) for group in groups)


def _forged_engines(tested: pl.DataFrame) -> tuple[str, ...]:
    engines = tested.drop_nulls("engine").group_by("engine").agg(pl.len(), pl.mean("loads"))
    return tuple(engines.filter(pl.col("len") >= 20, pl.col("loads") < 0.05)["engine"])


def _firefox_prefetches(people: pl.DataFrame) -> bool:
    """Firefox alone fetches a page's `<link rel=next>` unasked. Then its quick steps far outnumber other browsers'."""
    (quick, views), (other_quick, other_views) = (
        people.filter(firefox=firefox).select(pl.sum("quick_steps", "views")).row(0) for firefox in (True, False)
    )
    return quick >= 30 and other_views >= 100 and quick / views > 5 * (other_quick + 1) / other_views


def _sites(survey: Survey, people: pl.DataFrame, rules: Rules, forward_proxy: bool) -> tuple[Sites, tuple[str, ...]]:
    """The sites and, where the lines name no host, the busy ones that the referrers show."""
    hosts = survey.hosts.join(people.select("visitor"), on="visitor", how="semi")
    viewed = viewed_sites(hosts.filter(pl.col("host").is_in(rules.sites)) if rules.sites else hosts)
    several = len(rules.sites) > 1 and bool(viewed) if rules.sites else len(viewed) > 1 or forward_proxy
    referring = referring_sites(survey.referrals, survey.pages["page"].unique())
    if hosts["views"].sum() > people.height / 2:
        return Sites(list(dict.fromkeys([*viewed, *rules.sites])), several, forward_proxy), ()
    own = list(dict.fromkeys([*rules.sites, *referring["host"], *viewed]))
    busy = tuple(referring.filter(pl.col("share") >= 0.05)["host"])
    return Sites(own, forward_proxy, forward_proxy), busy
