"""Curlie's dump: pairs of tab-separated files, loose or in an archive."""

import os
import re
import tarfile
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from trodden.directories.batches import pieces_of
from trodden.errors import FileError
from trodden.logs.files import KEEP_BYTES, open_bytes, open_text
from trodden.progress import announce

_PART = re.compile(r"(rdf-[^/\\]*-)([cs])(\.tsv(?:\.\w+)?)$")
_ARCHIVE = re.compile(r"\.(?:tgz|tar(?:\.\w+)?)$")


def is_curlie(file: str) -> bool:
    return bool(_PART.search(file) or _ARCHIVE.search(file))


def curlie_listings(files: list[str]) -> Iterator[pl.DataFrame]:
    """`-c` files hold a URL first and its category's id last; `-s` files hold an id and then its path."""
    parts: dict[str, list[pl.DataFrame]] = {"c": [], "s": []}
    for letter, piece in _letters_and_pieces(files):
        fields = pl.Series(piece.split("\n")).str.strip_chars_end().str.split("\t").list
        first, second, last = (fields.get(place, null_on_oob=True) for place in (0, 1, -1))
        key, value = (last, first) if letter == "c" else (first, second)
        # Adding "" copies the text, so that the descriptions around it can be freed.
        parts[letter].append(pl.DataFrame({"id": key.cast(pl.Int64, strict=False), "value": value + ""}).drop_nulls())
    if not (parts["c"] and parts["s"]):
        raise FileError(
            files[0], "Curlie's dump needs both rdf-NAME-c.tsv and rdf-NAME-s.tsv. Give a folder with both."
        )
    paths = pl.concat(parts["s"]).unique("id", keep="first").rename({"value": "category"})
    yield paths.select(url=pl.lit(None, pl.String), category="category")
    while parts["c"]:
        yield parts["c"].pop().rename({"value": "url"}).join(paths, on="id", maintain_order="left")


def _letters_and_pieces(files: list[str]) -> Iterator[tuple[str, str]]:
    partners = [_PART.sub(rf"\1{letter}\3", file) for file in files for letter in "cs"]
    for file in dict.fromkeys([*files, *filter(os.path.exists, partners)]):
        announce(f"Reading {Path(file).name}")
        if part := _PART.search(file):
            with open_text(file) as text:
                yield from ((part[2], piece) for piece in pieces_of(text))
        else:
            yield from _archived_pieces(file)


def _archived_pieces(file: str) -> Iterator[tuple[str, str]]:
    try:
        with open_bytes(file) as content, tarfile.open(fileobj=content, mode="r|") as archive:
            for member in archive:
                part = _PART.search(member.name)
                if part and member.isfile() and (stored := archive.extractfile(member)):
                    for piece in pieces_of(stored):
                        yield part[2], piece.decode("utf-8-sig", KEEP_BYTES)
    except tarfile.TarError as error:
        raise FileError(file, f"this archive cannot be read ({error}). Fetch it again.") from error
