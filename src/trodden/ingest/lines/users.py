"""Who a table's rows are from, and what its columns say of them."""

from collections.abc import Callable, Mapping

import polars as pl

from trodden.ingest.lines.addresses import CLIENT_COLUMNS, Identities
from trodden.ingest.lines.agents import describe_agents
from trodden.ingest.lines.campaigns import campaign_fields
from trodden.ingest.lines.masking import masked
from trodden.ingest.lines.page_names import split_urls
from trodden.sessions.distinct import describe_each

_LONGEST_LABEL = 80
# Each tracker's spellings, as those of the agent parser. The first that fits is taken.
_DEVICES = {
    "tablet": "tablet|ipad",
    "phone": "mobile|phone|phablet|android|ipod",
    "desktop": r"desktop|laptop|computer|^(?:pc|mac|windows|linux|chrom\w* ?os)\b",
}
_BROWSERS = {
    "Edge": "edge",
    "Samsung Internet": "^samsung",
    "Android WebView": "android webview|chromium-webview",
    "iOS WebView": r"ios-webview|\(in-app\)",
    "Chrome": "^(?:google )?chrome|^crios",
    "Firefox": "firefox|^fxios",
    "Safari": "safari|^ios$",
    "Opera": "^opera",
}
_SYSTEMS = {
    "iOS": r"^ios\b|iphone|ipad",
    "macOS": "^mac|^os x",
    "Windows": "^windows",
    "Android": "^android",
    "ChromeOS": r"^chrom\w* ?os",
    "Linux": "linux|ubuntu|fedora|debian",
}
_NO_TAG = ["(direct)", "direct", "(none)", "(organic)", "(referral)", "(data not available)"]


def table_clients(raw: pl.DataFrame, identities: Identities) -> pl.DataFrame:
    """The clean columns that a table's own columns give. They are laid over those made from its URLs.

    The `visitor` is the anonymous id, else the user, else the session, else the address with the agent. `stitching`
    later joins it to the `user` who signs in there.
    """

    def pseudonyms(name: str) -> pl.Series:
        return describe_each(raw[name], lambda ids: _pseudonyms(identities, ids, name).to_frame()).to_series()

    def describe_agent(agents: pl.Series) -> pl.DataFrame:
        return describe_agents(agents).with_columns(key=identities.pseudonyms(agents.replace("-", "")))

    def describe_client(clients: pl.Series) -> pl.DataFrame:
        known = identities.of_peers(clients).select(CLIENT_COLUMNS)
        # The ids tell people apart, so a private or a CDN's address hides nobody.
        network = known["network"].replace(["private", "cdn"], "public")
        return known.with_columns(network, subnet=pl.when(clients.is_not_null()).then("subnet"))

    clients = describe_each(raw["client"], describe_client).hstack(describe_each(raw["agent"], describe_agent))
    anonymous, user, visit = map(pseudonyms, ("anonymous", "user", "session"))
    named = pl.coalesce(anonymous, user, visit)
    return clients.with_columns(
        *_labels(raw, {"device": _DEVICES, "browser": _BROWSERS, "os": _SYSTEMS}),
        *_campaign(raw),
        *_own_ids(raw),
        agent=pl.col("agent").replace("blank", "unlogged"),
        user=user,
        visit=visit,
        visitor=named.fill_null(pl.col("address") ^ pl.col("key")),
        address=named.fill_null(pl.col("address")),
    ).drop("key")


def pseudonyms_of(identities: Identities, given: str) -> list[int]:
    """Each `visitor` that an id can be: a signed-in user or an anonymous one."""
    ids = pl.Series([given])
    return sorted({_pseudonyms(identities, ids, role).item() for role in ("user", "anonymous")})


def _pseudonyms(identities: Identities, ids: pl.Series, role: str) -> pl.Series:
    """One text is one person in any column, but user 17, visitor 17 and session 17 are each counted on their own."""
    if role != "user":
        ids = (f"{role} " + ids).zip_with(ids.str.contains("^[0-9]+$"), ids)
    return pl.select(pl.when(ids.is_not_null()).then(identities.pseudonyms(ids))).to_series()


def _each(column: pl.Series, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    return describe_each(column, lambda values: change(values).cast(pl.Categorical).to_frame()).to_series()


def _own_ids(raw: pl.DataFrame) -> list[pl.Series]:
    if not raw["time"].count() and not raw["user"].count():  # a list's sessions are only line numbers
        return []
    ids = {"user_id": raw["user"].fill_null(raw["anonymous"]), "session_id": raw["session"]}
    return [_each(column, lambda each: each).alias(name) for name, column in ids.items() if column.count()]


def _labels(raw: pl.DataFrame, spellings: Mapping[str, Mapping[str, str]]) -> list[pl.Expr]:
    """A table's own word for a device, a browser or a system comes before what its agent says."""

    def usual(values: pl.Series) -> pl.Series:
        text = pl.first().str.to_lowercase()
        known = (pl.when(text.str.contains(each)).then(pl.lit(name)) for name, each in spellings[values.name].items())
        other = pl.when(~text.str.contains(r"^unknown$|mozilla/")).then(text if values.name == "device" else pl.first())
        return values.to_frame().select(pl.coalesce(*known, other.str.head(_LONGEST_LABEL))).to_series()

    return [pl.coalesce(_each(raw[name], usual), name).alias(name) for name in spellings if name in raw]


def _campaign(raw: pl.DataFrame) -> list[pl.Expr]:
    """A table's campaign columns, and the URL's tags where they are empty."""

    def tag(values: pl.Series) -> pl.Series:
        values = masked(values.replace(_NO_TAG, None)).str.head(_LONGEST_LABEL)
        return values.str.to_lowercase() if values.name == "medium" else values

    def tags_in(urls: pl.Series) -> pl.DataFrame:
        return campaign_fields(split_urls(urls)["query"]).cast(pl.Categorical)

    if not (names := [name for name in ("utm_source", "medium", "campaign") if name in raw]):
        return []
    in_urls = describe_each(raw["target"], tags_in)
    return [pl.coalesce(_each(raw[name], tag), in_urls[name]).alias(name) for name in names]
