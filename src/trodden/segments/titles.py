"""Pages' titles, from a table, a sitemap or feed, or the folder of a built site."""

import html
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from trodden.errors import FileError, TroddenError
from trodden.ingest.files.sitemaps import read_xml
from trodden.logs.files import open_bytes, open_text
from trodden.logs.tables import read_table
from trodden.sessions import Bucketed, Sessions

Titles = str | os.PathLike[str] | Mapping[str, str] | pl.DataFrame
_SCHEMA = pl.Schema({"page": pl.String, "title": pl.String})
NO_TITLES = _SCHEMA.to_frame()
_PAGE_COLUMN = r"(?i)(?:page|post)?[ _]?(?:url|uri|path|page|address|permalink|link|loc(?:ation)?)(?: and .*)?"
_TITLE_COLUMN = r"(?i)(?:page|post)?[ _]?(?:title|headline|name)(?: 1| and .*)?"
_HEAD_BYTES = 200_000
_TITLE = re.compile(rb"(?is)<title[^<>]*>([^<]*)")
_CHARSET = re.compile(rb"""(?i)<meta[^<>]{0,200}charset=["']?([\w-]+)""")
_LINK = re.compile(r"""(?is)<a\s[^<>]*?href=["']?([^"'\s<>#]+)[^<>]*>(.{1,500}?)</a>""")


def read_titles(source: Titles, sessions: Bucketed) -> pl.DataFrame:
    """The `page` and `title` of those of the sessions' pages that `source` has a title for.

    It is a mapping or table of URLs and titles; a sitemap, RSS or Atom feed with titles; a page of links; or a
    folder of HTML files. Hosts, letter case, `index.html`, `.html` and a last slash need not agree with the log.
    """
    given = _listed(source).drop_nulls().with_columns(pl.col("title").str.replace_all(r"\s+", " ").str.strip_chars())
    given = given.filter(pl.col("title") != "")
    urls = pl.Series([unquote(url.strip()) for url in given["page"]], dtype=pl.String)
    found = sessions.pages.to_frame("page").with_columns(title=pl.lit(None, pl.String))
    for with_host in (True, False):
        known = given.with_columns(key=_keys(urls, with_host)).unique("key", keep="first")
        titles = _keys(sessions.pages, with_host).replace_strict(
            known["key"], known["title"], default=None, return_dtype=pl.String
        )
        found = found.with_columns(pl.col("title").fill_null(titles))
    if len(sessions) and found["title"].null_count() == found.height:
        example = f"They are for URLs such as {urls[0]}, and the log has {sessions.pages[-1]}." if len(urls) else ""
        raise TroddenError(f"None of the {given.height:,} titles is for a page of this input. {example}".strip())
    return found.drop_nulls()


def with_titles(sessions: Sessions, titles: pl.DataFrame) -> Sessions:
    """The sessions with these titles, of which a page's first counts, in place of any that their views have."""
    if titles.is_empty() or not len(sessions):
        return sessions
    known = titles.unique("page", keep="first")
    of_pages = sessions.pages.replace_strict(known["page"], known["title"], default=None, return_dtype=pl.String)
    of_views = of_pages.cast(pl.Categorical).gather(sessions.page_ids)
    titled = sessions.replace(views=sessions.views.with_columns(title=pl.coalesce(of_views, "title")))
    titled.cluster = sessions.cluster
    return titled


def _keys(urls: pl.Series, with_host: bool) -> pl.Series:
    bare = urls.str.to_lowercase().str.replace(r"^(?:[a-z]+:)?//(?:www\.)?", "").str.replace("#[^/!].*", "")
    if not with_host:
        bare = bare.str.replace(r"^[^/?]+\.[^/?]+/", "/")
    return bare.str.replace(r"(?:/index\.(?:html?|php)|\.html?|/+)(\?|$)", "$1").str.strip_chars_start("/")


def _listed(source: Titles) -> pl.DataFrame:
    if isinstance(source, Mapping):
        return pl.DataFrame([(str(url), str(title)) for url, title in source.items()], _SCHEMA, orient="row")
    if isinstance(source, pl.DataFrame):
        return _in_table(source)
    if not isinstance(source, str | os.PathLike):
        raise TroddenError(f"Titles are a path, a mapping or a Polars table, not {type(source).__name__}.")
    if (path := Path(source)).is_dir():
        rows = list(_in_folder(path))
    else:
        with open_text(path) as file:
            start = file.read(2000).lstrip()
            if not start.startswith("<"):
                return _in_table(read_table(path))
            rows = list(
                _in_links(start + file.read()) if re.search("(?i)<!doctype html|<html", start) else _in_xml(path)
            )
    if not rows:
        raise FileError(
            path,
            "it holds no titles. A plain sitemap has only URLs, whose words are used anyway. Give a feed, a news or "
            "video sitemap, a table of URLs and titles, or the folder of the built site.",
        )
    return pl.DataFrame(rows, _SCHEMA, orient="row")


def _in_table(table: pl.DataFrame) -> pl.DataFrame:
    def named(pattern: str) -> list[str]:
        return [name for name in table.columns if re.fullmatch(pattern, name.strip())]

    pages, titles = named(_PAGE_COLUMN), sorted(named(_TITLE_COLUMN), key=lambda name: "title" not in name.lower())
    if not (pages and titles):
        raise TroddenError(f"A table of titles needs a header with url and title, not {', '.join(table.columns[:8])}.")
    return table.select(page=pl.col(pages[0]).cast(pl.String), title=pl.col(titles[0]).cast(pl.String))


def _in_folder(folder: Path) -> Iterator[tuple[str, str]]:
    for path in sorted(folder.rglob("*.htm*")):
        if path.suffix.lower() in (".html", ".htm") and path.is_file():
            with open_bytes(path) as file:
                head = file.read(_HEAD_BYTES)
            if title := _TITLE.search(head):
                yield f"/{path.relative_to(folder).as_posix()}", html.unescape(_decoded(title[1], head))


def _decoded(text: bytes, head: bytes) -> str:
    declared = _CHARSET.search(head)
    try:
        return text.decode(declared[1].decode() if declared else "utf-8")
    except (LookupError, UnicodeError):
        return text.decode("cp1252", "replace")


def _in_links(page: str) -> Iterator[tuple[str, str]]:
    for url, text in _LINK.findall(page):
        yield html.unescape(url), html.unescape(re.sub("<[^<>]*>", " ", text))


def _in_xml(path: Path) -> Iterator[tuple[str, str]]:
    """A sitemap's `url`, RSS's `item` and Atom's `entry` each have an address and, somewhere below, a title."""
    root = read_xml(path)
    for entry in (each for name in ("url", "item", "entry") for each in root.iterfind(f".//{{*}}{name}")):
        links = [*entry.iterfind("{*}loc"), *entry.iterfind("{*}link")]
        urls = [link.get("href") or link.text for link in links if link.get("rel", "alternate") == "alternate"]
        if urls and urls[0] and (title := entry.findtext("{*}title") or entry.findtext(".//{*}title")):
            yield urls[0], title
