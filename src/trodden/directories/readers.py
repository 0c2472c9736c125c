"""Reading web directories: the DMOZ RDF dump, Curlie's dump and plain tables, a batch at a time."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from trodden.directories.batches import pieces_of
from trodden.directories.curlie import curlie_listings, is_curlie
from trodden.directories.dmoz import Rdf
from trodden.directories.listings import WebDirectory
from trodden.directories.tables import listings_in_frame, listings_in_text
from trodden.errors import FileError, TroddenError
from trodden.logs.files import find_files, open_text
from trodden.logs.tables import read_table
from trodden.progress import announce

PathLike = str | os.PathLike[str]
DirectorySource = WebDirectory | pl.DataFrame | PathLike | Sequence[PathLike]

_LICENCE = (
    "Licensed under CC BY 3.0 (creativecommons.org/licenses/by/3.0); cut down here to each community's categories."
)
DMOZ_CREDIT = f"With content from DMOZ, the Open Directory Project (dmoz.org). {_LICENCE}"
CURLIE_CREDIT = (
    "With content from Curlie.org - the largest human-edited directory of the web. "
    f"Contribute by submitting a website or becoming an editor. {_LICENCE}"
)
_DMOZ_BRANCHES = "Arts Business Computers Games Health Home News Recreation Reference Regional Science Shopping Society"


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
    if curlie := list(filter(is_curlie, files)):
        credits.add(CURLIE_CREDIT)
        yield from curlie_listings(curlie)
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
                yield from Rdf(file).batches(pieces_of(text))
        elif start.startswith(("PAR1", "{")):
            yield listings_in_frame(read_table(file))
        else:
            yield from listings_in_text(file)
