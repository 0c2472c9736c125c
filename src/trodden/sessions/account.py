"""Where every line went, and what a reader of the results has to know."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

REASONS = {
    "unreadable": "Lines that could not be read",
    "incomplete": "Rows with no person, or with neither a page nor an event",
    "comment": "Headers, comments and blank lines",
    "duplicate": "Lines that were given twice",
    "outside_period": "Outside the chosen period",
    "filtered_out": "Views in visits that a filter left out",
    "excluded_client": "From excluded clients",
    "other_site": "For other sites",
    "robot_agent": "Bots, known by their user agent",
    "robot_robots_txt": "Bots that read robots.txt",
    "robot_probe": "Scanners that probe for weak spots",
    "robot_speed": "Bots, too fast or too regular for a person",
    "robot_no_assets": "Bots disguised as browsers",
    "asset": "Styles, scripts, images, fonts and media",
    "feed": "Feeds",
    "admin": "Admin pages",
    "background": "Background calls",
    "speculative": "Prefetches",
    "tunnel": "Proxy tunnels",
    "other_method": "Form posts and other methods",
    "named_event": "Named events",
    "redirect": "Redirects",
    "failed": "Failed requests",
    "excluded_page": "Excluded pages",
    "reload": "Reloads",
    "brief_view": "Views that were too brief",
    "rare_page": "Pages that were too rare",
    "short_session": "Visits that were too short",
    "backward": "Steps back, which forward references leave out",
}


class Bot(NamedTuple):
    """The bots of one name that one rule caught. `rule` is a key of `REASONS`."""

    name: str
    rule: str
    visitors: int
    lines: int
    evidence: str = ""
    """What gave a disguised group away, in words."""


@dataclass(frozen=True)
class Account:
    """What reading found. `lines` is the page views plus the sum of `dropped`, whose keys are those of `REASONS`."""

    lines: int = 0
    dropped: dict[str, int] = field(default_factory=dict)
    bots: list[Bot] = field(default_factory=list)
    asset_rule: bool = False
    """Whether visitors who load no assets were taken for bots."""
    unconfirmed: int = 0
    """The visitors that were set aside under `robot_no_assets`."""
    warnings: list[str] = field(default_factory=list)
    """What changes the meaning of the numbers. It belongs at the top of every result."""
    notes: list[str] = field(default_factory=list)
    formats: list[str] = field(default_factory=list)
    origins: list[str] = field(default_factory=list)
    """What the inputs were: `server`, `proxy`, `events` or `lists`."""
    columns: dict[str, str] = field(default_factory=dict)
    """The column of a table that was taken for each role."""
    sites: list[str] = field(default_factory=list)
    """The site's own hosts, busiest first, from the log's host field or its referrers."""
    base_urls: dict[str, str] = field(default_factory=dict)
    """How each site's URLs begin, such as `http://www.example.com:8080`."""
    forward_proxy: bool = False
    timezone: str = "UTC"
    """The zone to show times in: `--timezone`, else the log's own offset, as a name that Polars takes."""
    options: dict[str, Any] = field(default_factory=dict)
    """The reading options that were given, without addresses."""
    samples: list[str] = field(default_factory=list, repr=False)
    """A few unreadable lines, for the terminal. They go into no file."""

    def counting(self, more: Mapping[str, int]) -> "Account":
        """With `more` lines under their reasons. Fewer than none, as when a slice repeats visits, are new lines."""
        counts = {name: self.dropped.get(name, 0) + more.get(name, 0) for name in {**REASONS, **self.dropped}}
        repeated = -sum(count for count in counts.values() if count < 0)
        return replace(self, lines=self.lines + repeated, dropped={name: n for name, n in counts.items() if n > 0})
