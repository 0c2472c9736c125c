"""Where every line went, and what a reader of the results has to know."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

REASONS = {
    "unreadable": "Lines that could not be read",
    "comment": "Headers, comments and blank lines",
    "duplicate": "Lines that were given twice",
    "outside_period": "Outside the chosen period",
    "excluded_client": "From excluded clients",
    "other_site": "For other sites",
    "robot_agent": "Robots, known by their user agent",
    "robot_robots_txt": "Robots that read robots.txt",
    "robot_probe": "Scanners that probe for weak spots",
    "robot_speed": "Robots, too fast for a person",
    "robot_no_assets": "Unconfirmed: never loaded a style, script or image",
    "asset": "Styles, scripts, images, fonts and media",
    "feed": "Feeds",
    "admin": "Admin pages",
    "background": "Background calls",
    "speculative": "Prefetches",
    "tunnel": "Proxy tunnels",
    "other_method": "Form posts and other methods",
    "redirect": "Redirects",
    "failed": "Failed requests",
    "excluded_page": "Excluded pages",
    "reload": "Reloads",
    "brief_view": "Views that were too brief",
    "rare_page": "Pages that were too rare",
    "short_session": "Visits that were too short",
    "backward": "Steps back, which forward references leave out",
}


class Robot(NamedTuple):
    """The robots of one name that one rule caught. `rule` is a key of `REASONS`."""

    name: str
    rule: str
    visitors: int
    lines: int


@dataclass(frozen=True)
class Account:
    """What reading found. `lines` is the page views plus the sum of `dropped`, whose keys are those of `REASONS`."""

    lines: int = 0
    dropped: dict[str, int] = field(default_factory=dict)
    robots: list[Robot] = field(default_factory=list)
    asset_rule: bool = False
    """Whether visitors who load no assets were taken for robots."""
    unconfirmed: int = 0
    """The visitors that the asset rule alone removed."""
    warnings: list[str] = field(default_factory=list)
    """What changes the meaning of the numbers. It belongs at the top of every result."""
    notes: list[str] = field(default_factory=list)
    formats: list[str] = field(default_factory=list)
    sites: list[str] = field(default_factory=list)
    """The site's own hosts, busiest first, from the log's host field or its referrers."""
    forward_proxy: bool = False
    timezone: str = "UTC"
    """The zone to show times in: `--timezone`, else the log's own offset, as a name that Polars takes."""
    options: dict[str, Any] = field(default_factory=dict)
    """The reading options that were given, without addresses."""
    samples: list[str] = field(default_factory=list, repr=False)
    """A few unreadable lines. They may hold addresses, so they go to the terminal and into no file."""
