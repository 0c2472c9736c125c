"""Trodden shows the paths that people wear into a website."""

from typing import TYPE_CHECKING

from trodden import display
from trodden.lazy import loader
from trodden.version import __version__ as __version__

if TYPE_CHECKING:
    from trodden.directories import Directories
    from trodden.errors import TroddenError
    from trodden.ingest.explaining import explain
    from trodden.ingest.files.session_files import write_sessions
    from trodden.ingest.history.adding import add
    from trodden.ingest.history.forgetting import forget
    from trodden.ingest.reading import read
    from trodden.patterns import (
        changes,
        faults,
        flows,
        funnel,
        itemsets,
        missing_links,
        paths,
        retention,
        rules,
        sequences,
        stats,
        totals,
        traffic,
    )
    from trodden.patterns.bots import bots, propose_robots_txt
    from trodden.predict import NextPage, classify, prefetch
    from trodden.report import explore, write_report
    from trodden.segments import Segments, compare, segmented
    from trodden.sessions import Sessions
    from trodden.similarity import dissimilarity

__all__ = [
    "Directories",
    "NextPage",
    "Segments",
    "Sessions",
    "TroddenError",
    "add",
    "bots",
    "changes",
    "classify",
    "compare",
    "dissimilarity",
    "explain",
    "explore",
    "faults",
    "flows",
    "forget",
    "funnel",
    "itemsets",
    "missing_links",
    "paths",
    "prefetch",
    "propose_robots_txt",
    "read",
    "retention",
    "rules",
    "segmented",
    "sequences",
    "stats",
    "totals",
    "traffic",
    "write_report",
    "write_sessions",
]
__getattr__ = loader(
    __name__,
    {
        "directories": ["Directories"],
        "errors": ["TroddenError"],
        "ingest.history.adding": ["add"],
        "ingest.explaining": ["explain"],
        "ingest.history.forgetting": ["forget"],
        "ingest.reading": ["read"],
        "ingest.files.session_files": ["write_sessions"],
        "patterns": [
            "changes",
            "faults",
            "flows",
            "funnel",
            "itemsets",
            "missing_links",
            "paths",
            "retention",
            "rules",
            "sequences",
            "stats",
            "totals",
            "traffic",
        ],
        "patterns.bots": ["bots", "propose_robots_txt"],
        "predict": ["NextPage", "classify", "prefetch"],
        "report": ["explore", "write_report"],
        "segments": ["Segments", "compare", "segmented"],
        "sessions": ["Sessions"],
        "similarity": ["dissimilarity"],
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


display.drawers.update({"notebook": _draw, "document": _as_document})
