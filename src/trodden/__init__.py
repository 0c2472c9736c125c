"""Trodden shows the paths that people wear into a website."""

from typing import TYPE_CHECKING

from trodden import display
from trodden.lazy import loader

if TYPE_CHECKING:
    from trodden.directories import Directories
    from trodden.errors import TroddenError
    from trodden.ingest.adding import add
    from trodden.ingest.forgetting import forget
    from trodden.ingest.reading import read
    from trodden.ingest.session_files import write_sessions
    from trodden.patterns import funnel, itemsets, rules, sequences
    from trodden.predict import NextPage, classify, prefetch
    from trodden.report import write_report
    from trodden.segments import Segments, compare
    from trodden.sessions import Sessions
    from trodden.similarity import dissimilarity

__version__ = "0.1.0"
__all__ = [
    "Directories",
    "NextPage",
    "Segments",
    "Sessions",
    "TroddenError",
    "add",
    "classify",
    "compare",
    "dissimilarity",
    "forget",
    "funnel",
    "itemsets",
    "prefetch",
    "read",
    "rules",
    "sequences",
    "write_report",
    "write_sessions",
]
__getattr__ = loader(
    __name__,
    {
        "directories": ["Directories"],
        "errors": ["TroddenError"],
        "patterns": ["funnel", "itemsets", "rules", "sequences"],
        "predict": ["NextPage", "classify", "prefetch"],
        "report": ["write_report"],
        "segments": ["Segments", "compare"],
        "similarity": ["dissimilarity"],
        "ingest.adding": ["add"],
        "ingest.forgetting": ["forget"],
        "ingest.reading": ["read"],
        "ingest.session_files": ["write_sessions"],
        "sessions": ["Sessions"],
    },
)


def __dir__() -> list[str]:
    return __all__


def _draw(thing: object) -> str | None:
    from trodden.report.notebook import to_html

    return to_html(thing)


def _as_document(thing: object) -> str:
    from trodden.report.documents import to_document

    return to_document(thing)


display.drawers.update(notebook=_draw, document=_as_document)
