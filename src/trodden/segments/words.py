"""The words of a page: those of its URL, in any script, and of its title."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trodden.segments.stop_words import STOP_WORDS
from trodden.sessions import Sessions
from trodden.sessions.distinct import changed_where, map_some

SUFFIX = r"(?i)\.(?:s?html?|php|aspx?|jsp|cfm|cgi|pl|txt|pdf)"
_MAX_CHARACTERS = 300
_PAGES_AT_A_TIME = 100_000
_TITLE_BREAK = r"\s+[-|–—·•»:]+\s+|\s*[|｜]\s*"
_CAMEL_HUMP = r"(\p{Ll}{3})(\p{Lu}\p{Ll})"
_MOST_PAGES = 0.7
_MONTH = r"(?:\d\d?|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)"
_DATED = rf"(?i)(?:[/=](?:19|20)\d\d(?:[-/_]?{_MONTH}(?:[-/_]?\d\d?)?)?|/page(?:/\d+)?|\?paged?=\d+)/?$"
# These scripts put no space between words, so overlapping runs of a usual word's length stand in for them.
_UNSPACED = {r"\p{Han}": 2, r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}": 5}
_RUNS = [*_UNSPACED, r"\p{Katakana}ー"]
_LETTER = rf"[\p{{L}}\p{{M}}--[{''.join(_RUNS)}\p{{Hiragana}}]]"
_WORD = "|".join([*(f"[{script}]+" for script in _RUNS), rf"{_LETTER}(?:{_LETTER}|[\d\u200c])*"])


def page_titles(sessions: Sessions) -> pl.Series:
    """The title of each of `sessions.pages`, or null. Where a page has had several, that of its last titled view.

    A part that most titles have, such as the site's name after a bar, is left out, and so is a title that many share.
    """
    titles = sessions.pages.clear(len(sessions.pages))
    given = sessions.views.get_column("title", default=None)
    if given is None or given.null_count() == len(given):
        return titles
    last = pl.DataFrame({"page": sessions.page_ids, "title": given}).drop_nulls().unique("page", keep="last")
    parts = last.select(
        "page", part=pl.col("title").cast(pl.String).str.replace_all(_TITLE_BREAK, "\n").str.split("\n")
    )
    own = parts.explode("part").filter(pl.len().over("part") <= max(2, last.height / 3), pl.col("part") != "")
    joined = own.group_by("page").agg(pl.col("part").str.join(": "))
    return titles.scatter(joined["page"], joined["part"])


def page_texts(pages: pl.Series, titles: pl.Series | None = None, folders: bool = True) -> pl.Series:
    """What each page's path, query values and title say. Without `folders`, of the path only its last wordy step."""
    text = map_some(pages.cast(pl.String).str.slice(0, _MAX_CHARACTERS), "%", unquote)
    text = changed_where(text, "[.?&:]", _without_syntax)
    if not folders:
        text = _last_wordy_steps(text)
    text = changed_where(text, r"\p{Lu}", lambda some: some.str.replace_all(_CAMEL_HUMP, "$1 $2"))
    if titles is not None:
        text = titles.cast(pl.String).str.slice(0, _MAX_CHARACTERS).fill_null("") + " / " + text
    return changed_where(text, "[^ -~]", lambda some: some.str.normalize("NFKC"))


def _without_syntax(pages: pl.Series) -> pl.Series:
    """Hosts, suffixes, masks and the keys of queries say nothing."""
    paths = pages.str.replace(r"^[^/]*\.[^/]*/", "/").str.replace(rf"{SUFFIX}(\?|$)", "$1")
    return paths.str.replace_all(r"[?&][^=&]*=|:id\b", " ")


def _last_wordy_steps(paths: pl.Series) -> pl.Series:
    steps = paths.str.split("/").list.last()
    places = (~steps.str.contains(r"\p{L}")).arg_true()
    return steps.scatter(places, paths[places].str.extract(r"([^/]*\p{L}[^/]*)\P{L}*$")).fill_null("")


def page_words(pages: pl.Series, titles: pl.Series | None = None, folders: bool = True) -> pl.DataFrame:
    """A row for each word of each page: `page`, its place in `pages`, and `word`, in lower case and singular.

    Numbers, dates and the small words that any title has are left out.

    >>> page_words(pl.Series(["/2015/03/how-to-pitch-tents.html"]))["word"].to_list()
    ['pitch', 'tent']
    """
    parts = (slice(start, start + _PAGES_AT_A_TIME) for start in range(0, len(pages) or 1, _PAGES_AT_A_TIME))
    texts = {part.start: page_texts(pages[part], None if titles is None else titles[part], folders) for part in parts}
    return pl.concat(_words_in(each, first) for first, each in texts.items())


def _words_in(texts: pl.Series, first_page: int) -> pl.DataFrame:
    spellings = texts.str.to_lowercase().str.extract_all(_WORD).to_frame("spelling")
    table = spellings.with_row_index("page", first_page).explode("spelling").drop_nulls()
    words = _words_of(table["spelling"].unique()).with_columns(number=pl.col("word").rank("dense"))
    table = table.join(words, on="spelling", maintain_order="left_right")
    pair = pl.col("page").cast(pl.UInt64) * words.height + pl.col("number")
    return table.filter(pair.is_first_distinct()).select("page", "word")


def _words_of(spellings: pl.Series) -> pl.DataFrame:
    word = pl.col("word")
    is_short = (word.str.len_chars() < 2) | (word.str.len_bytes() < 3)
    table = spellings.to_frame().with_columns(word="spelling").filter(~is_short, ~word.is_in(STOP_WORDS))
    if (table["word"].str.len_bytes() > table["word"].str.len_chars()).any():
        table = _cut_unspaced(table)
    return table.with_columns(word.str.replace(r"^([a-z]{3,}[^siu])s$", "$1"))


def shared_words(words: pl.DataFrame, pages: int) -> pl.Series:
    """Of the rows of `page_words`, the words that tie pages together: on two or more, but not on nearly all."""
    counted = words.group_by("word").len()
    return counted.filter(pl.col("len").is_between(2, _MOST_PAGES * pages))["word"].sort()


def is_dated(paths: pl.Series) -> NDArray[np.bool_]:
    """Whether each path ends in a year, a month, a day or the number of a list's page, which name no subject."""
    return paths.str.contains(_DATED).to_numpy()


def is_home(pages: pl.Series) -> NDArray[np.bool_]:
    return pages.str.contains("^[^/]*/$").to_numpy()


def _cut_unspaced(table: pl.DataFrame) -> pl.DataFrame:
    word, size = pl.col("word"), pl.col("word").str.len_chars().cast(pl.Int64)
    for script, length in _UNSPACED.items():
        size = pl.when(word.str.contains(f"^[{script}]")).then(length).otherwise(size)
    starts = pl.int_ranges((word.str.len_chars() - size).clip(0) + 1)
    runs = table.with_columns(size=size, start=starts).explode("start")
    return runs.select("spelling", word.str.slice("start", "size"))


def spelled_out(word: str, texts: Sequence[str], share: float = 0.8) -> str:
    """A word as the texts mostly spell it, with the neighbours that it has in a `share` of them: `big data`."""
    texts = [re.sub(r"[-_+\s]+", " ", text) for text in texts]
    spaced = not pl.Series([word]).str.contains(f"^[{''.join(_UNSPACED)}]").item()
    start, step = (r"(?<!\w)", r"[^\W\d]{2,}(?!\w)") if spaced else ("", r"[^\s\d\u3040-\u309f/|:,.。、]")
    gap, phrase = " " * spaced, re.escape(word) + r"s?(?!\w)" * spaced

    def commonest(pattern: str) -> tuple[str, int]:
        found = [match[0] for text in texts if (match := re.search(start + pattern, text, re.IGNORECASE))]
        folded = [each.lower() for each in found]
        best = max(found, key=lambda each: (folded.count(each.lower()), each != each.lower(), each), default=word)
        return best, folded.count(best.lower())

    spelling, _ = commonest(phrase)
    for _ in range(2 if spaced else 8):
        known = re.escape(spelling)
        longer = [commonest(known + gap + step), commonest(step + gap + known)]
        usual = [text for text, count in longer if count >= max(2, share * len(texts))]
        if not (usual := [text for text in usual if not set(text.lower().split()) & set(STOP_WORDS)]):
            break
        spelling = usual[0]
    return spelling
