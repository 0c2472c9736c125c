"""What crawlers take, what they cost, and what they send back."""

from collections.abc import Callable

import polars as pl

from trodden.errors import TooLittleDataError
from trodden.patterns import bots
from trodden.patterns.coverage import coverage
from trodden.patterns.selection import count_visits
from trodden.report import trends, words
from trodden.report.blocks import Action, Block, Column, Figure, Figures, Findings, Table, Text, Trends, beside, folded
from trodden.report.study import Study

_PURPOSES = {
    "search": "Search engine",
    "ai_training": "AI training",
    "ai_search": "AI search",
    "ai_user": "AI, for a person",
    "seo": "SEO tool",
    "preview": "Link preview",
    "feed": "Feed reader",
    "monitor": "Monitor",
    "scanner": "Scanner",
    "disguised": "Disguised",
    "other": "Other",
}
_BOT, _PAGE = Column("bot", "Bot", "text", "bot"), Column("page", "Page", "url", "page")
_REQUESTS, _SENT = Column("requests", "Requests"), Column("bytes", "Sent", "size")
_ERRORS = Column("error_rate", "Errors", "share")
_FOR_AI = Column("ai_training", "Training"), Column("ai_search", "Search"), Column("ai_user", "For a person")
_MAIN_ENGINE = 0.2


def _command(study: Study, *words: str, goals: bool = False) -> str:
    return study.command("bots", *words, where=study.where_bots, goals=goals)


def _shown(study: Study, show: str, title: str, *columns: Column, note: str = "", bar: str = "requests") -> Table:
    goal = (study.goals or None) if show == "ai" else None
    rows = bots.bots(study.dated, show=show, where=study.where_bots, goal=goal)
    command = _command(study, "--show", show, goals=bool(goal))
    shown = [column for column in columns if column.name in rows]
    return Table(f"bots-{show}", title, rows, shown, note, bar, command, key=("bot",))


def _by(study: Study, by: str, title: str, *columns: Column, wide: bool = False) -> Table:
    rows, command = bots.bots(study.dated, by, where=study.where_bots), _command(study, "--by", by)
    lines = _trends(study, by) if wide else None
    return Table(f"bots-by-{by}", title, rows, columns, bar="requests", command=command, key=(by,), trends=lines)


def _trends(study: Study, by: str) -> Callable[[pl.DataFrame], Trends] | None:
    covered = coverage(study.sessions)
    if not covered or not study.period or not trends.reach(study) or (study.period.end - study.period.start).days < 2:
        return None

    def count(rows: pl.DataFrame) -> Trends:
        days, counts = bots.bot_trends(study.sessions, rows[by], by, study.where_bots)
        for number in rows[by].is_duplicated().arg_true():  # an impostor has a bot's name, and another purpose
            where = [*study.where_bots, f"purpose={rows['purpose'][number]}"]
            counts[number] = bots.bot_trends(study.sessions, [rows[by][number]], by, where)[1][0]
        return trends.from_counts(study, days.to_list(), counts, ~covered.missing, are_wanted=False)

    return count


def glimpse(study: Study) -> Table | None:
    if study.question.where or study.dated.bots.is_empty():
        return None
    rows = bots.bots(study.dated, "purpose")
    columns = Column("purpose", "Purpose", "text", names=_PURPOSES), _REQUESTS, Column("share", "Of all", "share")
    note = f"{words.share(float(rows['share'].sum()))} of all requests. None is counted among the people."
    return Table("top-bots", "Bots", rows, columns, note, "requests", screen="bots", rows=6)


def find(study: Study) -> Findings:
    if study.dated.bots.is_empty():
        raise TooLittleDataError("There are no requests by bots here.")
    purpose = Column("purpose", "Purpose", "text", "purpose", _PURPOSES)
    time = Column("seconds", "Server time", "duration")
    named = _by(study, "bot", "Bots", _BOT, purpose, _REQUESTS, _SENT, time, _ERRORS, wide=True)
    if named.frame.is_empty():
        raise TooLittleDataError("No bot's request matches.")
    purposes = _by(study, "purpose", "Purposes", purpose, _REQUESTS, _SENT)
    pages = _by(study, "page", "What they fetch", _PAGE, _REQUESTS, _ERRORS)
    whole = purposes.frame.select(pl.sum("requests", "share", "bytes", "errors")).row(0, named=True)
    for_ai = int(purposes.frame.filter(pl.col("purpose").str.starts_with("ai_"))["requests"].sum())
    figures = [
        Figure("Requests by bots", whole["requests"], note=f"{words.share(whole['share'])} of all lines"),
        Figure("Sent to them", whole["bytes"] or None, "size"),
        Figure("By AI crawlers", for_ai, note=f"{words.share(for_ai / whole['requests'])} of the bots'"),
        Figure("Failed", whole["errors"] / whole["requests"], "share"),
    ]
    ignored = [each for each in study.where if each not in study.where_bots]
    said = Text(f"Bots make no visits, so {words.listed(ignored)} does not apply here." if ignored else "")
    return Findings([said, Figures(figures), named, beside(purposes, pages), *_details(study)], {"bots": named.frame})


def _details(study: Study) -> list[Block]:
    engines = _shown(
        study,
        "search",
        "Search engines",
        _BOT,
        Column("per_day", "Requests a day", "number"),
        Column("pages", "Pages"),
        Column("days_between", "Days until it returns", "number"),
        _ERRORS,
        Column("redirect_share", "Redirects", "share"),
        Column("parameter_share", "Parameter variants", "share"),
        Column("last_seen", "Last seen", "moment"),
        note="How each spends its crawl budget.",
    )
    sent = Column("visits", "Visits sent"), Column("conversions", "Conversions")
    operators = _shown(
        study,
        "ai",
        "What AI takes, and what it sends",
        Column("operator", "Operator", "text", "operator"),
        *_FOR_AI,
        *sent,
        Column("crawls_per_visit", "Requests a visit", "number"),
        note="Each operator's requests by purpose, beside the people whom its assistant sent.",
        bar="ai_training",
    )
    status, last = Column("status", "Status", "tag"), Column("last_seen", "Last seen", "moment")
    more = folded(
        "Crawl errors, redirects, missed pages, pages that AI takes, and disguised bots",
        _shown(study, "errors", "Where search engines fail", _PAGE, _BOT, status, _REQUESTS, last),
        _shown(study, "redirects", "Redirect chains", _PAGE, Column("then", "Redirected again at", "url"), _REQUESTS),
        _shown(study, "uncrawled", "Read, but not crawled", _PAGE, _BOT, Column("people", "People"), bar="people"),
        _shown(study, "ai-pages", "Pages that AI takes", _PAGE, *_FOR_AI, bar="ai_user"),
        _shown(study, "swarms", "Disguised as browsers", _BOT, _REQUESTS, Column("evidence", "Evidence", "text")),
    )
    return [engines, operators, more]


def advise(study: Study) -> Findings:
    """Its rows are on the screen already. A main engine that is shut out puts all the visits from search at stake."""
    actions = []
    for found in bots.findings(study.dated):
        is_heavy, from_search = found.topic == "heavy", count_visits(study.sessions, "channel=search")
        is_urgent = not is_heavy and (found.share >= _MAIN_ENGINE or found.bot == "Googlebot")
        action = Action(
            words.text(found.title),
            words.text(found.evidence, 400),
            0,
            "bots",
            urgency="idea" if is_heavy else "urgent" if is_urgent else "fault",
            table="bots-by-bot" if is_heavy else "bots-search",
            row=(found.bot,),
            stake=found.share * (10 if is_heavy else max(from_search * study.recent_share, 10)),
            subject="outage" if found.topic == "failing" else "",
            explains=("search",) if is_urgent else (),
        )
        actions.append(action)
    return Findings([], actions=actions)
