"""URLs to page names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import unquote, unquote_to_bytes

import polars as pl

from trodden.ingest.lines.masking import MAY_HOLD_ID, masked
from trodden.sessions.distinct import map_some
from trodden.sessions.globs import matches

CONTENT_PARAMETERS = (
    *("id", "p", "page", "page_id", "paged", "cat", "title", "curid", "topic", "route"),
    *("article_id", "articleid", "post_id", "product_id", "productid", "products_id", "id_product"),
    *("category_id", "categoryid", "id_category", "item_id"),
)
_FORUM_SCRIPT = r"/(?:view|show)(?:topic|forum|thread)\.php$"
_FORUM_PARAMETERS = ("t", "f")
_ORIGIN = r"^[A-Za-z][A-Za-z0-9+.-]*://[^/?#]*"
_SCHEMELESS = r"^(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,}(?::\d+)?/"
_PIECES = (
    r"(?s)^(?<path>[^?#]*)(?:\?(?<query>[^#]*))?(?:#!?(?<route>/[^?#]*)(?:\?(?<route_query>[^#]*))?|#(?<anchor>.+))?"
)
_PATH_PARAMETER = r";[\w.-]+=[^/;]*"
_COOKIELESS_SESSION = r"/\((?:[A-Z]\([\w-]+\))+\)"
_ROUTE = r"^(?:[A-Za-z][a-z_-]{2,}/[^=&]*|/[A-Za-z][a-z_-][^=&]*)(?:&|$)"
_INDEX_FILE = r"/index\.html?$"
_IS_NO_NAME_YET = f"%|^$|^//|/$|{_INDEX_FILE}|{MAY_HOLD_ID}"
_TYPED_HOST = re.compile(r"(?i)^(?:https?://|(?=[\w-]+(?:\.[\w-]+)+(?::\d+)?/))(?:www\.)?([^/?#:]*)(?::\d+)?")
_ESCAPES = re.compile(r"(?:%(?![01][0-9A-Fa-f]|7[Ff])[0-9A-Fa-f]{2})+")
ADDRESS_AS_HOST = r"^(?:[0-9.]+|\[.*\]|localhost)$"


def site_of(authority: pl.Expr) -> pl.Expr:
    """A host in lower case, without `www.` or port."""
    site = authority.str.to_lowercase().str.replace(r"\.?(?::\d*)?$", "").str.strip_prefix("www.")
    return pl.when(site.str.contains(r"^[\w\[][\w.:\[\]-]*[\w\]]$")).then(site)


def split_urls(urls: pl.Series, keeps_fragments: bool = False) -> pl.DataFrame:
    """Give each URL's `host` (null for a bare path), `path` and `query`, still escaped.

    With `keeps_fragments`, an anchor ends the query, since a tracker's anchors may turn out to be routes.
    """
    frame = urls.to_frame("rest").with_columns(host=pl.lit(None, pl.String))
    places = urls.str.starts_with("/").not_().arg_true()
    if len(places):
        given = urls[places]
        if given.str.contains(_SCHEMELESS).any():
            given = ("http://" + given).zip_with(given.str.contains(_SCHEMELESS), given)
        # A regex without groups is several times faster, and the few distinct origins can be taken apart later.
        parts = pl.DataFrame({"url": given, "origin": given.str.extract(_ORIGIN, 0)})
        rest = pl.col("url").str.strip_prefix(pl.col("origin"))
        rests = parts.select(pl.coalesce("/" + rest.str.strip_prefix("/"), "url")).to_series()
        hosts = _sites_of(parts["origin"])
        frame = pl.DataFrame([urls.alias("rest").scatter(places, rests), frame["host"].scatter(places, hosts)])
    halves = pl.col("rest").str.splitn("?", 2).struct.rename_fields(["path", "query"])
    return frame.with_columns(_tidied(frame["rest"], keeps_fragments)).select("host", halves.struct.unnest())


def _tidied(urls: pl.Series, keeps_fragments: bool) -> pl.Series:
    """A route in the fragment joins the path, path parameters join the query, and what is no part of a URL goes."""
    places = urls.str.contains_any(["#", ";", "/(", "X-ARR-LOG-ID="]).arg_true()
    if places.is_empty():
        return urls
    pieces = urls[places].str.extract_groups(_PIECES).struct.unnest()
    path, route, anchor = pl.col("path"), pl.col("route"), pl.col("anchor")
    pairs = (
        pl.col("query").str.replace_all("(?:^|&)X-ARR-LOG-ID=[^&]*", "").str.strip_prefix("&"),
        path.str.extract_all(_PATH_PARAMETER).list.join("").str.slice(1).str.replace_all(";", "&", literal=True),
        pl.col("route_query"),
        *["#" + anchor] * keeps_fragments,
    )
    query = pl.concat_str((each.replace("", None) for each in pairs), separator="&", ignore_nulls=True)
    bare = path.str.replace_all(_PATH_PARAMETER, "").str.replace(_COOKIELESS_SESSION, "")
    routed = pl.when(route.str.len_bytes() > 1).then(bare + "#" + route).otherwise(bare)
    tidy = pl.concat_str(routed, query.replace("", None), separator="?", ignore_nulls=True)
    return urls.clone().scatter(places, pieces.select(tidy).to_series())


def base_urls(urls: pl.Series) -> pl.Series:
    """How each absolute URL begins: its scheme, host and port, which a site's name leaves out."""
    places = urls.str.starts_with("http").arg_true()
    found = urls[places].str.extract(r"^https?://[\w.-]+(?::\d+)?(?:/|$)", 0).str.strip_suffix("/").str.to_lowercase()
    return urls.clear(len(urls)).scatter(places, found)


def _sites_of(origins: pl.Series) -> pl.Series:
    distinct = origins.unique().to_frame("origin")
    sites = distinct.select(site_of(pl.col("origin").str.replace(r"(?s)^.*?//(?:.*@)?", ""))).to_series()
    return origins.replace_strict(distinct["origin"], sites, return_dtype=pl.String)


def decoded(texts: pl.Series) -> pl.Series:
    """Undo percent-escapes, but not those of control characters or of bytes that are not UTF-8."""

    def decode(run: re.Match[str]) -> str:
        try:
            return unquote_to_bytes(run[0]).decode()
        except UnicodeDecodeError:
            return run[0]

    return map_some(texts, "%[0-9A-Fa-f]{2}", lambda text: _ESCAPES.sub(decode, text))


def plain_url(typed: str) -> tuple[str | None, str, str]:
    """One URL's site, its path as a page is named, and its query, for a caller that cannot wait for a table.

    It masks nothing, and takes a path without its first slash too.
    """
    host = _TYPED_HOST.match(typed := typed.strip())
    path, _, query = typed[host.end() if host else 0 :].partition("#")[0].partition("?")
    path = re.sub(_INDEX_FILE, "", "/" + unquote(re.sub(_PATH_PARAMETER, "", path))).strip("/")
    return host[1].lower() if host else None, f"/{path}", query


@dataclass(frozen=True)
class Naming:
    keep_param: Sequence[str] = ()
    keep_ids: Sequence[str] = ()
    folds_case: bool = False

    @property
    def kept_keys(self) -> tuple[str, ...]:
        return (*CONTENT_PARAMETERS, *self.keep_param)

    def name(self, parts: pl.DataFrame) -> pl.DataFrame:
        """From `path` and `query`, give the `page` and the `url` that serves it, both with ids masked."""
        pairs = parts.select("path", kept=self._kept(parts))
        path = pairs["path"]
        places = (path.str.contains(_IS_NO_NAME_YET) | pairs["kept"].is_not_null() | self.folds_case).arg_true()
        changed = self._named_once_each(pairs[places])
        return pl.DataFrame([path.alias(each.name).scatter(places, each) for each in changed])

    def _named_once_each(self, pairs: pl.DataFrame) -> pl.DataFrame:
        if pairs.height < 2 * pairs["path"].n_unique():
            return self._named(pairs)
        distinct = pairs.unique()  # many URLs differ only in what is dropped
        named = distinct.hstack(self._named(distinct))
        return pairs.join(named, on=pairs.columns, nulls_equal=True, maintain_order="left").drop(pairs.columns)

    def _named(self, pairs: pl.DataFrame) -> pl.DataFrame:
        path, kept = pl.col("path"), pl.col("kept")
        plain = pairs.select(path=decoded(pairs["path"]), kept=decoded(pairs["kept"]))
        safe = plain.select(path=masked(plain["path"]), kept=masked(plain["kept"]))
        if self.keep_ids:
            spared = plain.select(matches(self._page(path, kept), self.keep_ids)).to_series()
            safe = safe.select(pl.when(spared).then(plain[name]).otherwise(name).alias(name) for name in safe.columns)
        served = [
            pl.when(pl.col(name).eq_missing(plain[name])).then(pairs[name]).otherwise(name) for name in safe.columns
        ]
        named = {"page": self._page(path, kept), "url": pl.concat_str(served, separator="?", ignore_nulls=True)}
        return safe.select(pl.when(path.is_not_null()).then(each).alias(name) for name, each in named.items())

    def _page(self, path: pl.Expr, kept: pl.Expr) -> pl.Expr:
        path = path.str.to_lowercase() if self.folds_case else path
        bare = path.str.replace(_INDEX_FILE, "").str.strip_chars_end("/").str.replace(r"^//+", "/")
        return pl.concat_str(bare.replace("", "/"), kept, separator="?", ignore_nulls=True)

    def _kept(self, parts: pl.DataFrame) -> pl.Series:
        """The pairs of each query that select content, in the order of their names."""

        def pairs(names: Sequence[str]) -> pl.Expr:
            pattern = f"(?i)(?:^|&)(?:{'|'.join(map(pl.escape_regex, names))})=[^&]+"
            found = pl.col("query").str.extract_all(pattern).list.eval(pl.element().str.strip_prefix("&"))
            return found.list.unique().list.sort().list.join("&").replace("", None)

        names = self.kept_keys
        wanted = [f"{name}=" for name in (*names, *_FORUM_PARAMETERS)]
        places = parts["query"].str.contains_any(wanted, ascii_case_insensitive=True).arg_true()
        in_forum = pl.col("path").str.contains(_FORUM_SCRIPT)
        kept = parts[places].select(pl.when(in_forum).then(pairs((*names, *_FORUM_PARAMETERS))).otherwise(pairs(names)))
        found = parts["query"].clear(parts.height).scatter(places, kept.to_series())
        # A query that starts with a path, and no key, is a route.
        routed = parts["query"].str.contains(_ROUTE).arg_true()
        routes = parts["query"][routed].str.extract("^[^&]*", 0)
        return found.scatter(
            routed, pl.select(pl.concat_str(routes, found[routed], separator="&", ignore_nulls=True)).to_series()
        )
