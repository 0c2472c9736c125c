"""Clean requests: what is kept of each line. They hold no address, no agent and, once stored, no dropped query value.

An export's own columns (`own.NAME`) and the dimensions that copy a logged field follow these.
"""

import polars as pl

NETWORK = pl.Enum(["public", "private", "cdn", "excluded"])
AGENT = pl.Enum(["unlogged", "blank", "browser", "robot"])
ODDITY = pl.Enum(["malformed", "listed"])
KIND = pl.Enum(
    [
        *("page", "asset", "icon", "feed", "admin", "background", "robots_txt", "speculative", "tunnel"),
        *("script_post", "range"),  # only a visitor's other requests can show these
    ]
)
ORIGIN = pl.Enum(["server", "proxy", "events", "lists"])
METHOD = pl.Enum(["GET", "POST", "CONNECT", "other"])
CLEAN_SCHEMA: dict[str, pl.DataType] = {
    "line": pl.UInt32(),
    "fingerprint": pl.UInt64(),
    "time": pl.Datetime("us", "UTC"),
    "origin": ORIGIN,
    "format": pl.Categorical(),
    "address": pl.UInt64(),
    "subnet": pl.UInt64(),
    "peer": pl.UInt64(),
    "visitor": pl.UInt64(),
    "user": pl.UInt64(),
    "visit": pl.UInt64(),
    "network": NETWORK,
    "network_name": pl.Categorical(),
    "country": pl.Categorical(),
    "agent": AGENT,
    "oddity": ODDITY,
    "firefox": pl.Boolean(),
    "bot": pl.Categorical(),
    "verified": pl.Boolean(),
    "device": pl.Categorical(),
    "browser": pl.Categorical(),
    "browser_version": pl.UInt16(),
    "os": pl.Categorical(),
    "protocol": pl.Categorical(),
    "method": METHOD,
    "status": pl.Int16(),
    "kind": KIND,
    "probe": pl.Boolean(),
    "host": pl.Categorical(),
    "base_url": pl.Categorical(),
    "page": pl.Categorical(),
    "url": pl.Categorical(),
    "query_dropped": pl.Boolean(),
    "parameter": pl.Categorical(),
    "query": pl.Categorical(),
    "query_key": pl.UInt32(),
    "utm_source": pl.Categorical(),
    "medium": pl.Categorical(),
    "campaign": pl.Categorical(),
    "click_id": pl.Categorical(),
    "referrer_host": pl.Categorical(),
    "referrer_page": pl.Categorical(),
    "from_search": pl.Boolean(),
    "bytes": pl.Int64(),
    "seconds": pl.Float32(),
    "logged_at_end": pl.Boolean(),
    "event": pl.Categorical(),
    "value": pl.Float64(),
    "title": pl.Categorical(),
}
NEVER_STORED = ("query",)
"""The dropped pairs that may turn out to select a page's content. A store has only their pseudonym, `query_key`."""
