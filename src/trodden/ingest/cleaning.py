"""Raw requests to clean ones, which hold no address, no agent and no dropped query value.

Each line is judged alone here. What needs a visitor's other lines comes later, so clean requests can be stored.
"""

from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from trodden.ingest.addresses import NETWORK, Identities
from trodden.ingest.agents import AGENT, describe_agents
from trodden.ingest.masking import masked
from trodden.ingest.page_names import Naming, decoded, site_of, split_urls
from trodden.ingest.resource_types import KIND, kind_of_content, kinds_of_urls
from trodden.sessions.distinct import describe_each, map_each
from trodden.sessions.model import TIME

ORIGIN = pl.Enum(["server", "proxy", "events", "lists"])
METHOD = pl.Enum(["GET", "POST", "CONNECT", "other"])
CLEAN_SCHEMA: dict[str, pl.DataType] = {
    "line": pl.UInt32(),
    "time": TIME,
    "origin": ORIGIN,
    "format": pl.Categorical(),
    "address": pl.UInt64(),
    "visitor": pl.UInt64(),
    "visit": pl.UInt64(),
    "network": NETWORK,
    "agent": AGENT,
    "firefox": pl.Boolean(),
    "robot": pl.Categorical(),
    "device": pl.Categorical(),
    "method": METHOD,
    "status": pl.Int16(),
    "kind": KIND,
    "probe": pl.Boolean(),
    "host": pl.Categorical(),
    "page": pl.Categorical(),
    "url": pl.Categorical(),
    "query_dropped": pl.Boolean(),
    "parameter": pl.Categorical(),
    "campaign": pl.Categorical(),
    "referrer_host": pl.Categorical(),
    "referrer_page": pl.Categorical(),
    "from_search": pl.Boolean(),
    "bytes": pl.Int64(),
    "seconds": pl.Float32(),
}
_SEARCH_ENGINE = (
    r"^(?:(?:[a-z]+\.)*search\.[a-z.]+|(?:(?:m|encrypted|images|cn|html|lite)\.)?"
    r"(?:google|bing|baidu|yahoo|duckduckgo|yandex|ecosia|qwant|startpage|kagi|sogou|ask)\.[a-z]{2,3}(?:\.[a-z]{2})?"
    r"|com\.google\.android\.googlequicksearchbox)$"
)
_NEVER_SELECTS_CONTENT = r"(?i)(?:^|&)(?:utm_\w+|\w*clid|ref|source|from|v|ver|_|q|s|search|query|redirect\w*)=[^&]*"


def encoded(requests: pl.DataFrame, words: pl.Categorical) -> pl.DataFrame:
    """Replace text by codes. Raw text gets a dictionary of its own, which goes when its requests do."""
    return requests.with_columns(pl.col(pl.String).cast(words))


@dataclass(frozen=True)
class Cleaner:
    identities: Identities
    naming: Naming

    def clean(self, raw: pl.DataFrame, origin: str, format_name: str, folds_case: bool = False) -> pl.DataFrame:
        """Turn `encoded` requests of one format into rows of `CLEAN_SCHEMA`."""
        naming = replace(self.naming, folds_case=folds_case)
        describe_target = _as_they_are if origin == "lists" else partial(_targets, naming)
        columns = [
            raw.select("line", "time", "status", "bytes", "seconds"),
            self._clients(raw) if origin in ("server", "proxy") else self._users(raw),
            describe_each(raw["target"], describe_target),
            describe_each(raw["referrer"], partial(_referrers, naming)),
            pl.DataFrame(
                {
                    "method": map_each(raw["method"], pl.col("method").cast(METHOD, strict=False).fill_null("other")),
                    "named_host": map_each(raw["host"], site_of(pl.col("host")).cast(pl.Categorical)),
                    "content": map_each(raw["content_type"], kind_of_content(pl.col("content_type"))),
                    "is_early": map_each(raw["purpose"], pl.col("purpose").str.contains("(?i)pre(fetch|render|view)")),
                }
            ),
        ]
        kind, is_tunnel = pl.col("kind"), pl.col("method") == "CONNECT"
        requests = pl.concat(columns, how="horizontal").with_columns(
            origin=pl.lit(origin, ORIGIN),
            format=pl.lit(format_name, pl.Categorical),
            host=pl.coalesce("host", "named_host"),
            probe=pl.col("probe")
            | (pl.col("probe_if_refused") & pl.col("status").is_between(403, 404).fill_null(False)),
            kind=pl.when(is_tunnel)
            .then(pl.lit("tunnel", KIND))
            .when("is_early")
            .then(pl.lit("speculative", KIND))
            .when(kind == "page", pl.col("status") < 300)
            .then(pl.coalesce("content", kind))
            .otherwise(kind),
        )
        return requests.select(list(CLEAN_SCHEMA))

    def _clients(self, raw: pl.DataFrame) -> pl.DataFrame:
        def describe_agent(agents: pl.Series) -> pl.DataFrame:
            return describe_agents(agents).with_columns(key=self.identities.pseudonyms(agents.replace("-", "")))

        clients = describe_each(raw["client"], lambda each: self.identities.of_peers(each).select("address", "network"))
        if raw["forwarded_for"].null_count() < raw.height:
            forwarded = describe_each(raw["forwarded_for"], self.identities.of_forwarded)
            clients = forwarded.select(pl.col(name).fill_null(clients[name]) for name in clients.columns)
        return (
            clients.hstack(describe_each(raw["agent"], describe_agent))
            .with_columns(visitor=pl.col("address") ^ pl.col("key"), visit=pl.lit(None, pl.UInt64))
            .drop("key")
        )

    def _users(self, raw: pl.DataFrame) -> pl.DataFrame:
        def pseudonyms(ids: pl.Series) -> pl.DataFrame:
            return pl.select(pl.when(ids.is_not_null()).then(self.identities.pseudonyms(ids)).alias(ids.name))

        device = map_each(
            raw["device"], pl.col("device").str.to_lowercase().replace("mobile", "phone").cast(pl.Categorical)
        )
        ids = describe_each(raw["user"], pseudonyms).hstack(describe_each(raw["session"], pseudonyms))
        who = pl.coalesce("user", "session", pl.lit(0, pl.UInt64))
        return ids.hstack(describe_each(raw["agent"], describe_agents)).select(
            "robot",
            "firefox",
            agent=pl.col("agent").replace("blank", "unlogged"),
            device=pl.coalesce(device, "device"),
            address=who,
            visitor=who,
            visit="session",
            network=pl.lit("public", NETWORK),
        )


def _targets(naming: Naming, targets: pl.Series) -> pl.DataFrame:
    tunnel = r"^([^/\s]+):\d+$"
    parts = split_urls(targets.str.replace(tunnel, "https://$1/") if targets.str.contains(tunnel).any() else targets)
    query = pl.col("query")
    found = parts.select(
        "host",
        parameter=query.str.replace_all(_NEVER_SELECTS_CONTENT, "").str.extract(
            r"(?:^|&)([A-Za-z][A-Za-z_]{0,19})=[^&]"
        ),
        campaign=pl.coalesce(query.str.extract(rf"(?:^|&)utm_{name}=([^&]+)") for name in ("campaign", "source")),
    )
    campaign = masked(decoded(found["campaign"].str.replace_all("+", " ", literal=True))).str.head(80)
    named = naming.name(parts)
    pairs = parts["query"].str.count_matches("[^&]+").fill_null(0)
    kept_pairs = named["url"].str.count_matches("[?&]") * named["url"].str.contains("?", literal=True)
    described = [found.with_columns(campaign=campaign, query_dropped=pairs > kept_pairs), named, kinds_of_urls(parts)]
    return pl.concat(described, how="horizontal").with_columns(pl.col(pl.String).cast(pl.Categorical))


def _as_they_are(pages: pl.Series) -> pl.DataFrame:
    return (
        pages.cast(pl.Categorical)
        .to_frame("page")
        .with_columns(
            *(pl.lit(None, pl.Categorical).alias(name) for name in ("host", "url", "parameter", "campaign")),
            kind=pl.lit("page", KIND),
            query_dropped=pl.lit(None, pl.Boolean),
            probe=False,
            probe_if_refused=False,
        )
    )


def _referrers(naming: Naming, referrers: pl.Series) -> pl.DataFrame:
    """A referrer's host and page. The host is null where none is logged, and empty for a visit without one."""
    parts = split_urls(referrers.replace(["", "-"], None))
    from_search = parts["host"].str.contains(_SEARCH_ENGINE).fill_null(False)
    parts = parts.with_columns(query=pl.when(~from_search).then("query"))
    is_page = pl.col("path").str.starts_with("/")
    return parts.select(
        referrer_host=pl.when(referrers.is_not_null()).then(pl.col("host").fill_null("")).cast(pl.Categorical),
        referrer_page=pl.when(is_page).then(naming.name(parts)["page"]).cast(pl.Categorical),
        from_search=from_search,
    )
