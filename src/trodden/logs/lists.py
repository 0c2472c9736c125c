"""Session lists: one session a line, as pages or in SPMF's form."""

from collections.abc import Iterable, Iterator
from functools import partial

import polars as pl

from trodden.logs.batch import Batch, Job, account_for, request_table
from trodden.logs.chunks import LONG_LINE_MARK, Chunk

COMMENT = r"^[\s,;]*(?:[#%@]|$)"
PAGE = r"(?:/|https?://|[0-9a-z.-]+\.[a-z]+/)[^\s]*"
PAGES = rf"^\s*{PAGE}(?:\s+{PAGE})*\s*$"
NUMBERS = r"^\s*[0-9]+(?:[\s,;]+(?:[0-9]+|-1|-2))*[\s,;]*$"
WORDS = r"^\s*[\w./-]*[\w/](?:(?:\s+|[,;])[\w./-]*[\w/])*\s*$"
SPMF = r"\s-1\s+-2\s*$"


def looks_like_lists(sample: pl.Series) -> bool:
    """Paths and numbers speak for themselves. Bare words must repeat as pages do, and not form a table."""
    text = sample.filter(~sample.str.contains(COMMENT))
    if text.is_empty():
        return False
    pages = text.str.extract_all(r"[^\s,;]+")
    varied = pages.list.len().n_unique() > 1
    if 0.9 * len(text) <= text.str.contains(PAGES).sum() or 2 * text.str.contains(SPMF).sum() > len(text):
        return True
    if 0.9 * len(text) <= text.str.contains(NUMBERS).sum():
        return varied or (len(text) > 1 and not text.str.contains("[,;]|[0-9]{10}").any())
    words = pages.explode()
    return varied and bool(text.str.contains(WORDS).all()) and 3 * words.n_unique() <= 2 * len(words)


def jobs(chunks: Iterable[Chunk], sample: pl.Series) -> Iterator[Job]:
    text = sample.filter(~sample.str.contains(COMMENT)).str.strip_chars()
    # Pages may hold commas, so these separate only where white space never does.
    commas = text.str.contains(NUMBERS).all() or not text.str.contains(r"[^,;\s]\s").any()
    names: dict[str, str] = {}
    first_line = 1
    for chunk in chunks:
        if b"@ITEM=" in chunk.data:
            items = chunk.lines()["text"].str.extract_groups("^@ITEM=([0-9]+)=(.+)").struct.unnest()
            names = names | dict(items.drop_nulls().iter_rows())
        yield partial(_read, chunk, first_line, bool(commas), names)
        first_line += chunk.data.count(b"\n")


def _read(chunk: Chunk, first_line: int, commas: bool, names: dict[str, str]) -> Batch:
    lines = chunk.lines()
    text = pl.col("text").str.replace_all(r"\s", " ")
    if commas:
        text = text.str.replace_all("[,;]+ *(/|https?://)", " $1").str.strip_chars_end(",;")
        text = pl.when(text.str.contains("^ *(?:/|https?://)")).then(text).otherwise(text.str.replace_all("[,;]", " "))
    pages = text.str.split(" ").list.filter(~pl.element().is_in(["", "-1", "-2"]))
    listed = ~pl.col("text").str.contains(COMMENT) & (pl.col("text") != LONG_LINE_MARK.decode())
    rows = lines.select("text", session=pl.col("line").cast(pl.Int64) + first_line, page=pl.when(listed).then(pages))
    rows = rows.explode("page", empty_as_null=True, keep_nulls=True).with_row_index("line")
    left = rows.filter(pl.col("page").is_null())
    views = rows.drop_nulls("page").select(
        "line", "session", target=pl.col("page").replace(names), method=pl.lit("GET"), status=200
    )
    skipped, samples = account_for(left, left["text"].str.contains(COMMENT))
    return Batch(request_table(views.to_dict()), skipped, "lists", "session lists", samples=samples, done=chunk.done)
