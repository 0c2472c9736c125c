"""robots.txt: who disobeys it, and one that refuses the purposes that the owner chooses."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote

import polars as pl

from trodden.errors import FileError, TroddenError
from trodden.ingest.bots.bot_counts import total
from trodden.ingest.bots.bot_names import known_bot, well_known_bots
from trodden.logs import open_text
from trodden.output import drafting
from trodden.patterns.bots.ai import AI_PURPOSES, visits_at_risk
from trodden.patterns.bots.load import AS_TEXT, REQUESTS, Filter, chosen
from trodden.sessions import Bucketed
from trodden.sessions.dimensions import PURPOSES, nearest

if TYPE_CHECKING:
    from protego import Protego

_MARK = "# Proposed by `trodden bots`"
_TOKEN = r"[A-Za-z][A-Za-z0-9_.-]{2,39}"
_DEAF = ("scanner", "disguised")
_LARGEST_FILE = 500 * 1024  # RFC 9309 lets a crawler stop reading here


def _text_of(path: str | Path) -> str:
    with open_text(Path(path)) as file:
        text = file.read(_LARGEST_FILE + 1)
    if len(text) > _LARGEST_FILE:
        raise FileError(path, "it is over 500 KiB, where crawlers may stop reading a robots.txt.")
    if re.sub(r"#.*|\s", "", text) and not re.search(r"(?im)^\s*(?:user-?agent|sitemap)\s*:", text):
        raise FileError(path, "it has no User-agent line, so it is no robots.txt.")
    return text


def _parsed(text: str) -> "Protego":
    from protego import Protego

    return Protego.parse(text)


def disobeying(sessions: Bucketed, robots: str | Path, where: Filter = None) -> pl.DataFrame:
    """The named bots that asked for what the file refuses them, with the `page` that each asked for most.

    The file may be newer than the log, so see `last_seen`.
    """
    rules = _parsed(_text_of(robots))
    counts = chosen(sessions, where).filter(~pl.col("purpose").is_in(_DEAF)).drop_nulls("page")
    if sessions.account.sites:
        own = pl.col("page").cast(pl.String).str.strip_prefix(sessions.account.sites[0])
        counts = counts.with_columns(page=own).filter(pl.col("page").str.starts_with("/"))
    asked = counts.select("bot", "page", "has_query").unique().with_columns(AS_TEXT)

    def is_refused(bot: str, page: str, has_query: bool) -> bool:
        # A page's name has lost its last slash and part of its query, so every spelling must be refused.
        path, _, query = page.partition("?")
        tail = f"?{quote(query, safe='=&')}" if query or has_query else ""
        spellings = [path] if "." in path.rpartition("/")[2] else [path, path.rstrip("/") + "/"]
        return path != "/robots.txt" and not any(rules.can_fetch(quote(each) + tail, bot) for each in spellings)

    refused = asked.filter(pl.Series([is_refused(*row) for row in asked.iter_rows()], dtype=pl.Boolean))
    rows = counts.with_columns(AS_TEXT).join(refused, on=refused.columns, how="semi", nulls_equal=True)
    rows = rows.sort(-REQUESTS.sum().over("bot", "page"), "page")
    table = rows.group_by("bot", "purpose").agg(
        REQUESTS.sum(), pages=pl.n_unique("page"), page=pl.first("page"), last_seen=pl.max("day")
    )
    return table.sort(-REQUESTS, "bot")


class Proposal(NamedTuple):
    """`bots` has those in the log that `text` refuses. `requests` and `bytes` are what they took, and are saved as far
    as they obey.
    """

    text: str
    bots: pl.DataFrame
    requests: int
    bytes: int
    visits_at_risk: int
    notes: list[str]

    def write(self, path: str | Path) -> None:
        """Write the file, in place of an earlier proposal and of nothing else."""
        if (path := Path(path)).exists() and not path.read_bytes().startswith(_MARK.encode()):
            raise FileError(path, "exists and is not an earlier proposal, so it is left alone. Choose another name.")
        with drafting(path) as draft:
            draft.write_text(self.text, encoding="utf-8", newline="\n")


def propose_robots_txt(sessions: Bucketed, refuse: str | Sequence[str], robots: str | Path | None = None) -> Proposal:
    """A robots.txt that refuses the bots of some purposes, followed by the site's present one. `ai` is all three.

    It names the well-known bots of those purposes and the listed ones in the log, never mere text from the log.

    >>> print(propose_robots_txt(trodden.read("access.log"), "ai_training").text)
    """
    purposes, present = _purposes(refuse), _text_of(robots) if robots else ""
    groups = chosen(sessions, [f"purpose={each}" for each in purposes]).group_by(
        pl.col("bot", "purpose").cast(pl.String)
    )
    seen = groups.agg(REQUESTS.sum(), total(pl.col("bytes"))).sort(-REQUESTS, "bot")
    everyone = [*well_known_bots().values(), *map(known_bot, sessions.bots["bot"].unique().drop_nulls().sort())]
    spared = {each.name for each in everyone if each.purpose == "search" and "search" not in purposes}
    tokens = dict.fromkeys(
        each.name
        for each in everyone
        if each.purpose in purposes
        and each.is_listed
        and re.fullmatch(_TOKEN, each.name)
        # Some crawlers obey a group whose name is part of their own.
        and not any(each.name.lower() in engine.lower() for engine in spared)
    )
    group = "".join(f"User-agent: {token}\n" for token in tokens) + "Disallow: /\n" * bool(tokens)
    present = re.sub(rf"(?s)^{re.escape(_MARK)}.*?\n\n", "", present)
    text = f"{_MARK}, to refuse: {', '.join(purposes)}\n{group}\n{present}".rstrip() + "\n"
    rules = _parsed(text)
    refused = [token for token in tokens if not rules.can_fetch("/", token)]
    table = seen.filter(pl.col("bot").is_in(refused))
    notes = ["Fetchers that act for a person often do not read robots.txt."] * ("ai_user" in purposes)
    if missed := [bot for bot in seen["bot"] if bot not in refused][:5]:
        notes.append(f"It cannot refuse {', '.join(missed)}: the name is not a known one, or your own rules allow it.")
    figures = int(table["requests"].sum()), int(table["bytes"].sum()), visits_at_risk(sessions, purposes)
    return Proposal(text, table, *figures, notes)


def _purposes(refuse: str | Sequence[str]) -> list[str]:
    typed = [
        part.strip().lower() for each in ([refuse] if isinstance(refuse, str) else refuse) for part in each.split(",")
    ]
    purposes = [purpose for each in typed for purpose in (AI_PURPOSES if each == "ai" else [each.replace("-", "_")])]
    choices = [each for each in PURPOSES if each not in _DEAF]
    for purpose in purposes or [""]:
        if purpose in _DEAF:
            raise TroddenError(
                f"{purpose.title()} bots give no name that robots.txt could refuse. Block them at the server."
            )
        if purpose not in choices:
            raise TroddenError(
                f"There is no purpose '{purpose}'. {nearest(purpose, choices)}Choose from ai, {', '.join(choices)}."
            )
    return list(dict.fromkeys(purposes))
