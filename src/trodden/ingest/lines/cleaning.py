"""Raw requests to clean ones, which hold no address and no agent.

Each line is judged alone here. What needs a visitor's other lines comes later, so clean requests can be stored.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from trodden.ingest.bots.bot_ranges import BotRanges
from trodden.ingest.lines.addresses import CLIENT_COLUMNS, Identities
from trodden.ingest.lines.agents import describe_agents
from trodden.ingest.lines.countries import country_codes
from trodden.ingest.lines.masking import masked
from trodden.ingest.lines.page_names import Naming, site_of
from trodden.ingest.lines.resource_types import (
    kind_of_content,
)
from trodden.ingest.lines.targets import describe_listed_pages, describe_referrers, describe_targets, with_actions
from trodden.ingest.lines.users import table_clients
from trodden.ingest.picking import picked
from trodden.logs.batch import OWN
from trodden.options import ReadOptions
from trodden.rows import padded
from trodden.sessions.dimensions import logged_fields
from trodden.sessions.distinct import describe_each, map_each
from trodden.sessions.events import OWN_IDS, conform
from trodden.store.schema import CLEAN_SCHEMA, KIND, METHOD, ORIGIN

_AS_READ = ("line", "time", "status", "bytes", "seconds", "logged_at_end", "value", "fingerprint")


def encoded(requests: pl.DataFrame, words: pl.Categorical) -> pl.DataFrame:
    """Replace text by codes. Raw text gets a dictionary of its own, which goes when its requests do."""
    schema = {name: words if kind == pl.String else kind for name, kind in requests.schema.items()}
    kept = (each for each in requests if each.dtype != pl.String or each.null_count() < len(each))
    coded = {each.name: each.cast(words) if each.dtype == pl.String else each for each in kept}
    return padded(coded, schema, requests.height)


@dataclass(frozen=True)
class Cleaner:
    identities: Identities
    naming: Naming

    @classmethod
    def of(cls, options: ReadOptions, key: bytes | None = None) -> "Cleaner":
        identities = Identities(key, options.exclude_client, options.geoip, BotRanges.read(options.bot_ranges))
        return cls(identities, Naming(options.keep_param, options.keep_ids))

    def clean(self, raw: pl.DataFrame, origin: str, format_name: str, folds_case: bool = False) -> pl.DataFrame:
        """Turn `encoded` requests of one format into rows of `CLEAN_SCHEMA`."""
        naming = replace(self.naming, folds_case=folds_case)
        of_clients = (
            self._clients if origin in ("server", "proxy") else partial(table_clients, identities=self.identities)
        )
        with ThreadPoolExecutor(2) as beside:
            clients = beside.submit(of_clients, raw)
            referrers = beside.submit(describe_each, raw["referrer"], partial(describe_referrers, naming))
            requests = self._described(raw, origin, naming).hstack(referrers.result())
        return self._combined(requests.with_columns(clients.result()), raw, origin, format_name)

    def _described(self, raw: pl.DataFrame, origin: str, naming: Naming) -> pl.DataFrame:
        """What the target and the lesser fields each say by themselves."""
        describe_target = (
            describe_listed_pages
            if origin == "lists"
            else partial(describe_targets, naming, self.identities, origin == "events")
        )
        columns = [
            picked(raw, (name for name in _AS_READ if name in raw)),
            pl.DataFrame({name: _as_logged(raw[field]) for name, field in _copied_fields(raw).items()}),
            describe_each(raw["target"], describe_target),
            pl.DataFrame(
                {
                    "method": map_each(raw["method"], pl.col("method").cast(METHOD, strict=False).fill_null("other")),
                    "named_host": map_each(raw["host"], site_of(pl.col("host")).cast(pl.Categorical)),
                    "content": map_each(raw["content_type"], kind_of_content(pl.col("content_type"))),
                    "is_early": map_each(raw["purpose"], pl.col("purpose").str.contains("(?i)pre(fetch|render|view)")),
                }
            ),
        ]
        return pl.concat(columns, how="horizontal")

    def _combined(self, requests: pl.DataFrame, raw: pl.DataFrame, origin: str, format_name: str) -> pl.DataFrame:
        kind, is_tunnel = pl.col("kind"), pl.col("method") == "CONNECT"
        if raw["country"].count():
            logged = describe_each(raw["country"], lambda each: country_codes(each).cast(pl.Categorical).to_frame())
            requests = requests.with_columns(country=pl.coalesce(logged.to_series(), pl.col("^country$")))
        requests = with_actions(requests, raw["target"]).with_columns(
            origin=pl.lit(origin, ORIGIN),
            format=pl.lit(format_name, pl.Categorical),
            host=_first_known(requests, "host", "named_host"),
            base_url=_first_known(requests, "base_url", "referrer_base"),
            probe=pl.col("probe")
            | (pl.col("probe_if_refused") & pl.col("status").is_between(403, 404).fill_null(False)),
            kind=pl.when(is_tunnel)
            .then(pl.lit("tunnel", KIND))
            .when("is_early", kind != "asset")
            .then(pl.lit("speculative", KIND))
            .when(kind == "page", "for_a_file")
            .then(pl.lit("asset", KIND))
            .when(kind == "page", pl.col("status") < 300)
            .then(pl.coalesce("content", kind))
            .otherwise(kind),
        )
        more = [*_copied_fields(raw), *(name for name in OWN_IDS if name in requests)]
        return conform(requests, CLEAN_SCHEMA | dict.fromkeys(more, pl.Categorical()))

    def _clients(self, raw: pl.DataFrame) -> pl.DataFrame:
        def describe_agent(agents: pl.Series) -> pl.DataFrame:
            return describe_agents(agents).with_columns(key=self.identities.pseudonyms(agents.replace("-", "")))

        wanted = [name for name in CLIENT_COLUMNS if name != "in_ranges" or self.identities.ranges.bots]
        clients = describe_each(raw["client"], lambda each: self.identities.of_peers(each).select(wanted))
        if raw["forwarded_for"].null_count() < raw.height:
            forwarded = describe_each(raw["forwarded_for"], self.identities.of_forwarded)
            named = pl.when(pl.col("address").is_not_null())
            clients = forwarded.select(
                *(named.then(name).otherwise(clients[name]).alias(name) for name in wanted),
                peer=pl.when(pl.col("address") != clients["address"], clients["network"] == "public").then(
                    clients["address"]
                ),
            )
        clients = clients.hstack(describe_each(raw["agent"], describe_agent))
        if self.identities.ranges.bots:
            clients = clients.with_columns(
                verified=self.identities.ranges.verified(clients["bot"], clients["in_ranges"])
            )
        return clients.with_columns(visitor=pl.col("address") ^ pl.col("key")).drop("key")


def _first_known(requests: pl.DataFrame, *names: str) -> pl.Expr:
    """`pl.coalesce`, without the work for columns that are empty."""
    return pl.coalesce([name for name in names if requests[name].count()] or names[0])


def _copied_fields(raw: pl.DataFrame) -> dict[str, str]:
    """The clean columns that are plain copies, each with its raw one."""
    own = {
        name: name for name in ("protocol", "event", "title", *(each for each in raw.columns if each.startswith(OWN)))
    }
    return own | {name: field for name, field in logged_fields().items() if field in raw.columns}


def _as_logged(column: pl.Series) -> pl.Series:
    return describe_each(
        column, lambda each: masked(each.replace(["", "-"], None)).cast(pl.Categorical).to_frame()
    ).to_series()
