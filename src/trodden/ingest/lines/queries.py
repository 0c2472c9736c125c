"""What is kept of the query that a page's name drops: a key, a candidate for a route, and a post's action."""

from collections.abc import Sequence

import polars as pl

from trodden.ingest.lines.masking import masked
from trodden.ingest.lines.page_names import decoded

_NEVER_SELECTS_CONTENT = (
    r"(?:utm|mtm|pk|mc|gad)_\w+|\w*clid|srsltid|_g[al]|ref|source|from|v|ver|_|q|s|search|query|redirect\w*"
)
_PRIVATE = (
    r"[^=&]*(?:token|key|pass|pw|secret|code|sess|sid|auth|sig|hash|nonce"
    r"|mail|user|name|login|phone|term|word|text)[^=&]*"
)
_ACTION_KEY = r"[\w-]*(?:action|ajax|route)|act|do|op|cmd|task|method|mode|step|form"
_ACTION = rf"(?i)(?:^|&)((?:{_ACTION_KEY})=[a-z/%][a-z0-9_./%-]{{0,59}})(?:&|$)"
_TYPED = r"[\s+%@<>'\"\\]"
_LONGEST_ROUTE = 100


def _without(query: pl.Expr, keys: str) -> pl.Expr:
    return query.str.replace_all(f"(?i)(?:^|&)(?:{keys})=[^&]*", "").str.strip_chars("&").replace("", None)


def dropped_pairs(queries: pl.Series, kept_keys: Sequence[str]) -> pl.DataFrame:
    """The first `parameter` that is neither kept nor a tracker's, and as `query` the pairs that may be a route.

    Nothing that looks typed, personal or secret may be one.
    """
    rest = _without(pl.first(), "|".join([_NEVER_SELECTS_CONTENT, *map(pl.escape_regex, kept_keys)]))
    places = queries.is_not_null().arg_true()
    left = queries[places].to_frame().select(rest).with_columns(place=places).drop_nulls()
    keys = left.to_series().str.extract(r"(?:^|&)([A-Za-z_][A-Za-z_-]{0,29})=")
    routes = decoded(left.select(_without(pl.first(), _PRIVATE)).to_series())
    routes = pl.select(
        pl.when(~routes.str.contains(_TYPED) & (routes.str.len_chars() <= _LONGEST_ROUTE)).then(routes)
    ).to_series()
    found = {"parameter": keys, "query": routes}
    return pl.DataFrame(
        {name: queries.clear(len(queries)).scatter(left["place"], each) for name, each in found.items()}
    )


def actions(queries: pl.Series) -> pl.Series:
    """The pair that says what a post does, such as `wc-ajax=checkout`."""
    return masked(decoded(queries.str.extract(_ACTION)))


def with_pairs(name: pl.Expr, pairs: pl.Expr) -> pl.Expr:
    """A page's name or URL with more of a query, or with a fragment. Null `pairs` leave it as it is."""
    name, pairs = name.cast(pl.String), pairs.cast(pl.String)
    joint = pl.when(name.str.contains("?", literal=True)).then(pl.lit("&")).otherwise(pl.lit("?"))
    return name + pl.when(pairs.str.starts_with("#")).then(pairs).otherwise(joint + pairs).fill_null("")
