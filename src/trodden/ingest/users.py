"""Who a table's rows are from."""

import polars as pl

from trodden.ingest.addresses import Identities
from trodden.ingest.agents import describe_agents
from trodden.sessions.distinct import describe_each, map_each
from trodden.store.schema import NETWORK


def table_clients(raw: pl.DataFrame, identities: Identities) -> pl.DataFrame:
    """The clean columns that a table's own columns give. They are laid over those made from its URLs."""

    def pseudonyms(ids: pl.Series) -> pl.DataFrame:
        return pl.select(pl.when(ids.is_not_null()).then(identities.pseudonyms(ids)).alias(ids.name))

    device = map_each(
        raw["device"], pl.col("device").str.to_lowercase().replace("mobile", "phone").cast(pl.Categorical)
    )
    ids = describe_each(raw["user"], pseudonyms).hstack(describe_each(raw["session"], pseudonyms))
    who = pl.coalesce("user", "session", pl.lit(0, pl.UInt64))
    return ids.hstack(describe_each(raw["agent"], describe_agents)).select(
        "user",
        "bot",
        "firefox",
        "browser",
        "browser_version",
        "os",
        agent=pl.col("agent").replace("blank", "unlogged"),
        device=pl.coalesce(device, "device"),
        address=who,
        visitor=who,
        visit="session",
        network=pl.lit("public", NETWORK),
    )
