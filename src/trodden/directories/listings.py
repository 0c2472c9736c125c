"""A web directory: listings, each a URL and its category."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import polars as pl

from trodden.directories.tree import with_ancestor_paths
from trodden.ingest.lines.page_names import Naming, split_urls
from trodden.sessions.distinct import map_some

MAX_DEPTH = 32
LISTINGS = {"url": pl.String, "category": pl.String}


@dataclass(frozen=True)
class WebDirectory:
    """`listings` has `host` (empty for a bare path), `path`, `query` and `category`, such as `Arts/Music`.

    `categories` counts all of the directory's categories, with those that hold no listing.
    """

    listings: pl.DataFrame
    categories: int
    attribution: str = ""

    @classmethod
    def of(cls, batches: Iterable[pl.DataFrame], attribution: str = "") -> "WebDirectory":
        """Take tables of `url` and `category`. A row without a URL only says that its category exists."""
        listings, categories = [], []
        for batch in chain([pl.DataFrame(schema=LISTINGS)], batches):
            rows = batch.select("url", category=_category(pl.col("category"))).drop_nulls("category")
            categories.append(rows["category"].unique())
            rows = rows.drop_nulls("url")
            listings.append(split_addresses(rows["url"]).with_columns(rows["category"]).drop_nulls("host"))
        return cls(pl.concat(listings), len(with_ancestor_paths(pl.concat(categories))), attribution)

    def __repr__(self) -> str:
        return f"<WebDirectory: {self.listings.height:,} listings, {self.categories:,} categories>"


def split_addresses(addresses: pl.Series) -> pl.DataFrame:
    """The `host`, `path` and `query` of URLs, domains or bare paths. The host is null for what is none of these."""
    text = addresses.str.strip_chars()
    is_path = text.str.contains("^/(?:[^/]|$)")
    needs_scheme = ~is_path & ~text.str.contains("^[A-Za-z][A-Za-z0-9+.-]*://")
    urls = pl.select(pl.when(needs_scheme).then("http://" + text.str.strip_chars_start("*./")).otherwise(text))
    parts = split_urls(urls.to_series())
    parts = parts.with_columns(host=map_some(parts["host"], r"[^\x00-\x7f]", _punycode))
    return parts.with_columns(
        host=pl.when(is_path).then(pl.lit("")).when(pl.col("host").str.contains(r"[.:]")).then("host")
    )


def page_names(addresses: pl.Series, with_hosts: bool) -> pl.Series:
    """Name URLs that someone typed as the pages of a log are named. What is no URL stays as it is."""
    parts = split_addresses(addresses)
    path = Naming().name(parts)["page"]
    name = parts["host"] + path if with_hosts else path
    return name.zip_with(parts["host"].is_not_null(), addresses)


def _punycode(host: str) -> str:
    """A host as a log spells it."""
    try:
        return host.encode("idna").decode()
    except UnicodeError:
        return host


def _category(text: pl.Expr) -> pl.Expr:
    """`Top/Arts/Music/`, `/Arts/Music` and `Arts > Music` are all `Arts/Music`."""
    path = text.str.replace_all(r"[\s/>]*[/>][\s/>]*", "/").str.strip_chars("/ \t\r\n").str.strip_prefix("Top/")
    shallow = path.str.extract(rf"^[^/]*(?:/[^/]*){{0,{MAX_DEPTH - 1}}}", 0)
    return pl.when(~path.is_in(["", "Top"])).then(shallow)
