"""Page patterns, as `--include`, `--group`, `--goal` and funnels take them."""

from collections.abc import Iterable
from urllib.parse import unquote

import polars as pl


def glob_regex(pattern: str) -> str:
    """`*` stands for anything, `/blog/*` takes in `/blog` itself, and a bare path matches on any host."""
    is_url = "://" in pattern[:10]
    pattern = unquote(pattern.strip()).removeprefix("https://").removeprefix("http://").removeprefix("www.")
    pattern = pattern.removesuffix("index.html") if pattern.endswith("/index.html") else pattern
    whole_folder = pattern.endswith("/*")
    stem = pattern.removesuffix("/*").rstrip("/")
    host = "[^/]*" if pattern.startswith("/") else ""
    if is_url:  # a lone site's pages are named without its host
        named, slash, path = stem.partition("/")
        host, stem = f"(?:{pl.escape_regex(named)})?", slash + path
    return f"^{host}{'.*'.join(map(pl.escape_regex, stem.split('*')))}{'([/?].*)?' if whole_folder else '/?'}$"


def matches(page: pl.Expr, patterns: Iterable[str]) -> pl.Expr:
    """Whether a page's name fits any of the patterns. Give it distinct pages: it runs a regex on each."""
    return page.cast(pl.String).str.contains("|".join(f"(?:{glob_regex(each)})" for each in patterns) or r"\b\B")
