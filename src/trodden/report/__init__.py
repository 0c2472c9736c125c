"""The dashboard, live or frozen into a file. Sections ask the other packages and return data, which templates draw."""

from typing import TYPE_CHECKING

from trodden.lazy import loader

if TYPE_CHECKING:
    from trodden.report.file import PAGE_NAME, Report, write_report
    from trodden.report.live.server import explore

__all__ = ["PAGE_NAME", "Report", "explore", "write_report"]
__getattr__ = loader(__name__, {"file": ["PAGE_NAME", "Report", "write_report"], "live.server": ["explore"]})
