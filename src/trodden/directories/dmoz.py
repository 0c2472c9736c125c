"""DMOZ's RDF dump."""

from collections.abc import Iterable, Iterator
from xml.parsers import expat

import polars as pl

from trodden.directories.listings import LISTINGS
from trodden.errors import FileError


class Rdf:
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
