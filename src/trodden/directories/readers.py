"""Reading web directories: the DMOZ RDF dump, Curlie's dump and plain tables, a batch at a time."""

import os
import re
import tarfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TextIO
from xml.parsers import expat

import polars as pl

from trodden.directories.listings import LISTINGS, WebDirectory
from trodden.directories.tables import listings_in_frame, listings_in_text
from trodden.errors import FileError, TroddenError
from trodden.logs.files import KEEP_BYTES, find_files, open_bytes, open_text
from trodden.logs.tables import read_table
from trodden.progress import announce

PathLike = str | os.PathLike[str]
DirectorySource = WebDirectory | pl.DataFrame | PathLike | Sequence[PathLike]

BATCH_CHARACTERS = 1 << 24
_LICENCE = (
    "Licensed under CC BY 3.0 (creativecommons.org/licenses/by/3.0); cut down here to each community's categories."
)
DMOZ_CREDIT = f"With content from DMOZ, the Open Directory Project (dmoz.org). {_LICENCE}"
CURLIE_CREDIT = (
    "With content from Curlie.org - the largest human-edited directory of the web. "
    f"Contribute by submitting a website or becoming an editor. {_LICENCE}"
)
_DMOZ_BRANCHES = "Arts Business Computers Games Health Home News Recreation Reference Regional Science Shopping Society"
_CURLIE_PART = re.compile(r"(rdf-[^/\\]*-)([cs])(\.tsv(?:\.\w+)?)$")
_ARCHIVE = re.compile(r"\.(?:tgz|tar(?:\.\w+)?)$")


def read_directory(source: DirectorySource) -> WebDirectory:
    """Read one or more files or folders, or a Polars table of URLs and categories."""
    if isinstance(source, WebDirectory):
        return source
    if isinstance(source, pl.DataFrame):
        return WebDirectory.of([listings_in_frame(source)])
    if not isinstance(source, str | os.PathLike | Sequence):
        raise TroddenError(f"A directory is a path, a list of paths or a Polars table, not {type(source).__name__}.")
    given = [source] if isinstance(source, str | os.PathLike) else source
    if not given:
        raise TroddenError("The list of directory files is empty. Name a file, or pass None for the site's own tree.")
    credits: set[str] = set()
    directory = WebDirectory.of(_batches(find_files(given), credits))
    if directory.listings.is_empty():
        raise FileError(
            ", ".join(map(str, given)),
            "no site is listed there. Give DMOZ's content dump (not its structure alone), Curlie's dump, "
            "or a table of URLs and categories.",
        )
    branches = directory.listings["category"].unique().str.extract(r"^[^/]*", 0)
    if not credits and set(_DMOZ_BRANCHES.split()) <= set(branches.unique()):
        credits.add(f"The categories are those of the Open Directory Project (dmoz.org, curlie.org). {_LICENCE}")
    return replace(directory, attribution=" ".join(sorted(credits)))


def _batches(files: list[str], credits: set[str]) -> Iterator[pl.DataFrame]:
    """The listings of all the files. What their makers are owed goes into `credits`."""
    if curlie := [file for file in files if _CURLIE_PART.search(file) or _ARCHIVE.search(file)]:
        credits.add(CURLIE_CREDIT)
        yield from _curlie(curlie)
    for file in files:
        if file in curlie or re.match(r"(?i)readme|licen[cs]e", Path(file).name):
            continue
        if file == "-" or Path(file).is_fifo():
            raise FileError(file, "a directory cannot be read from a pipe. Save it to a file, compressed if you like.")
        announce(f"Reading {Path(file).name}")
        with open_text(file) as text:
            start = text.read(1_000).lstrip()
        if start.startswith("<"):
            credits.add(DMOZ_CREDIT)
            with open_text(file) as text:
                yield from _Rdf(file).batches(_pieces(text))
        elif start.startswith(("PAR1", "{")):
            yield listings_in_frame(read_table(file))
        else:
            yield from listings_in_text(file)


def _pieces(text: TextIO) -> Iterator[str]:
    while piece := text.read(BATCH_CHARACTERS):
        yield piece + text.readline(BATCH_CHARACTERS)


class _Rdf:
    """A `Topic` links to its sites, and an `ExternalPage` names its `topic`. A dump may say it either way, or both."""

    def __init__(self, file: str) -> None:
        self.file, self.topic, self.page = file, "", ""
        self.linked: set[str] = set()
        self.words: list[str] = []
        self.rows: list[tuple[str | None, str]] = []
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self._start
        self.parser.EntityDeclHandler = self._refuse_entity

    def batches(self, pieces: Iterable[str]) -> Iterator[pl.DataFrame]:
        try:
            for piece in pieces:
                self.parser.Parse(piece)
                yield pl.DataFrame(self.rows, LISTINGS, orient="row")
                self.rows = []
            self.parser.Parse("", True)
        except expat.ExpatError as error:
            raise FileError(self.file, f"it is cut off or not well-formed XML ({error}). Fetch it again.") from error
        yield pl.DataFrame(self.rows, LISTINGS, orient="row")

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if name == "Topic":
            self.topic, self.linked = attributes.get("r:id", ""), set()
            self.rows.append((None, self.topic))
        elif name in ("link", "link1") and (url := attributes.get("r:resource")):
            self.linked.add(url)
            self.rows.append((url, self.topic))
        elif name == "ExternalPage":
            self.page = attributes.get("about") or attributes.get("r:about", "")
        elif name == "topic" and self.page not in self.linked:
            self.words = []
            self.parser.CharacterDataHandler, self.parser.EndElementHandler = self.words.append, self._end_topic

    def _end_topic(self, name: str) -> None:
        self.rows.append((self.page, "".join(self.words)))
        self.parser.CharacterDataHandler = self.parser.EndElementHandler = None

    def _refuse_entity(self, name: str, *_: object) -> None:
        raise FileError(
            self.file, f"it declares the XML entity '{name}', and Trodden expands none. Remove the DOCTYPE."
        )


def _curlie(files: list[str]) -> Iterator[pl.DataFrame]:
    """`-c` files hold a URL first and its category's id last; `-s` files hold an id and then its path."""
    parts: dict[str, list[pl.DataFrame]] = {"c": [], "s": []}
    for kind, piece in _curlie_pieces(files):
        fields = pl.Series(piece.split("\n")).str.strip_chars_end().str.split("\t").list
        first, second, last = (fields.get(place, null_on_oob=True) for place in (0, 1, -1))
        key, value = (last, first) if kind == "c" else (first, second)
        # Adding "" copies the text, so that the descriptions around it can be freed.
        parts[kind].append(pl.DataFrame({"id": key.cast(pl.Int64, strict=False), "value": value + ""}).drop_nulls())
    if not (parts["c"] and parts["s"]):
        raise FileError(
            files[0], "Curlie's dump needs both rdf-NAME-c.tsv and rdf-NAME-s.tsv. Give a folder with both."
        )
    paths = pl.concat(parts["s"]).unique("id", keep="first").rename({"value": "category"})
    yield paths.select(url=pl.lit(None, pl.String), category="category")
    while parts["c"]:
        yield parts["c"].pop().rename({"value": "url"}).join(paths, on="id", maintain_order="left")


def _curlie_pieces(files: list[str]) -> Iterator[tuple[str, str]]:
    partners = [_CURLIE_PART.sub(rf"\1{kind}\3", file) for file in files for kind in "cs"]
    for file in dict.fromkeys([*files, *filter(os.path.exists, partners)]):
        announce(f"Reading {Path(file).name}")
        if part := _CURLIE_PART.search(file):
            with open_text(file) as text:
                yield from ((part[2], piece) for piece in _pieces(text))
        else:
            yield from _archived_pieces(file)


def _archived_pieces(file: str) -> Iterator[tuple[str, str]]:
    try:
        with open_bytes(file) as content, tarfile.open(fileobj=content, mode="r|") as archive:
            for member in archive:
                part = _CURLIE_PART.search(member.name)
                if part and member.isfile() and (stored := archive.extractfile(member)):
                    while piece := stored.read(BATCH_CHARACTERS) + stored.readline(BATCH_CHARACTERS):
                        yield part[2], piece.decode("utf-8-sig", KEEP_BYTES)
    except tarfile.TarError as error:
        raise FileError(file, f"this archive cannot be read ({error}). Fetch it again.") from error
