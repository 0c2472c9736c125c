"""Faults as things to do: one for each cause that is still at work, weighed by the people whom it met of late."""

from datetime import UTC, datetime
from typing import Any

import polars as pl

from trodden.quantities import DAY
from trodden.report import words
from trodden.report.advice import FEWEST_PEOPLE, MOST_ACTIONS
from trodden.report.blocks import Action
from trodden.sessions import Bucketed

TABLES = {
    "form": ("broken-forms", "Failing forms"),
    "server error": ("server-errors", "Server errors"),
    "page": ("broken-pages", "Broken pages"),
    "asset": ("missing-files", "Missing files"),
}
KEY = ("request", "status")
_RECENT = 7 * DAY
_MISSING = (404, 410)
_SITE_WIDE_PAGES, _MANY_IN_ALL = 5, 20
_DEAD_SHARE = 0.25
"""A form is dead when this share of its posts fails."""
_URGENT_SHARE = 0.01
"""A page's fault is urgent when it meets as many people as this share of recent visits."""
_CODE = (".css", ".js", ".mjs")

Fault = dict[str, Any]


def needed(faults: pl.DataFrame, sessions: Bucketed) -> list[Action]:
    live = faults.filter(pl.col("state") != "mended", ~pl.col("unprompted"), pl.col("recent_people") > 0)
    live = live.sort("recent_people", descending=True, maintain_order=True).unique(
        "request", keep="first", maintain_order=True
    )
    if live.is_empty():
        return []
    since = live.select(pl.max("last_seen")).item() - _RECENT
    many = max(_URGENT_SHARE * sessions.total(lambda bucket: int((bucket.local_starts >= since).sum())), FEWEST_PEOPLE)
    crashes = live.filter(pl.col("status") >= 500, ~pl.col("post"))
    actions: list[Action | None] = []
    if crashes["page"].n_unique() >= _SITE_WIDE_PAGES:
        actions.append(_outage(crashes, sessions, since, many))
        live = live.filter((pl.col("status") < 500) | pl.col("post"))
    # On a quiet site, a week may bring only one of the many who meet a fault.
    live = live.filter((pl.col("recent_people") >= FEWEST_PEOPLE) | (pl.col("people") >= _MANY_IN_ALL))
    is_file = pl.col("kind") == "asset"
    alike = "kind", "status", "on_site", pl.col("linked_from").is_null().alias("unlinked")
    for fault in live.filter(~is_file, pl.int_range(pl.len()).over(alike) < MOST_ACTIONS).to_dicts():
        actions.append(_form(fault, sessions) if fault["post"] else _page(fault, many))
    return [*filter(None, actions), *_files(live.filter(is_file))]


def _is_since(moment: datetime) -> pl.Expr:
    return pl.col("time") >= moment.astimezone(UTC)


def _count_others(sessions: Bucketed, *tests: pl.Expr, **values: str) -> tuple[int, int]:
    """The requests that pass, and their people."""
    figures = pl.len(), pl.n_unique("visitor")
    return sessions.total(lambda bucket: bucket.others.lazy().filter(*tests, **values).select(figures).collect().row(0))


def _action(fault: Fault, title: str, evidence: str, weight: float, is_urgent: bool, *explains: str) -> Action:
    return Action(
        title,
        evidence,
        fault["people"],
        "errors",
        urgency="urgent" if is_urgent else "fault",
        table=TABLES[fault["kind"]][0],
        row=tuple(fault[name] for name in KEY),
        stake=weight * fault["recent_people"],
        explains=(fault["page"], *explains),
    )


def _failed(fault: Fault) -> str:
    since = f" since {words.day(fault['first_seen'])}" if fault["state"] == "new" else ""
    return f"It failed {words.counted(fault['hits'], 'time')}{since}, with status {fault['status']}."


def _outage(crashes: pl.DataFrame, sessions: Bucketed, since: datetime, many: float) -> Action:
    worst, (failed, people) = (
        crashes.row(0, named=True),
        _count_others(sessions, pl.col("status") >= 500, _is_since(since)),
    )
    statuses = words.listed(map(str, crashes["status"].unique().sort().head(3)))
    evidence = (
        f"{words.counted(failed, 'request')} for {words.counted(crashes['page'].n_unique(), 'page')} failed "
        f"with status {statuses}, most often {words.name(worst['url'])}. "
        f"The last was on {words.moment(crashes['last_seen'].sort()[-1])}."
    )
    whole = worst | {"people": people, "recent_people": people}
    is_grave = people >= many
    explained = ("visits a day", "bounce rate", "conversions", "outage") if people >= 10 * many else ()
    return _action(whole, "Fix the server errors across the site", evidence, 4, is_grave, *explained)


def _form(fault: Fault, sessions: Bucketed) -> Action:
    accepted = _count_others(sessions, _is_since(fault["first_seen"]), type="post", page=fault["page"])[0]
    share = fault["hits"] / (fault["hits"] + accepted)
    is_dead = share >= _DEAD_SHARE and (fault["status"] >= 500 or fault["status"] in (*_MISSING, 405) or not accepted)
    evidence = _failed(fault) + (f" That is {words.share(share)} of its posts." if accepted else " None got through.")
    explained = ("conversions", "leak") if is_dead else ()
    weight = 20 if is_dead else 4 if fault["status"] >= 500 else 0.2
    action = _action(
        fault, f"Fix the form that posts to {words.name(fault['url'])}", evidence, weight, is_dead, *explained
    )
    if fault["status"] < 500 and not is_dead:  # a form may refuse what was typed, and be sound
        return action._replace(title=f"Find out why posts to {words.name(fault['url'])} are refused", urgency="idea")
    return action._replace(subject="outage" if fault["status"] >= 500 else "")


def _page(fault: Fault, many: float) -> Action | None:
    page, origin, is_grave = words.name(fault["url"]), fault["linked_from"], fault["recent_people"] >= many
    others = f" and {words.counted(fault['links'] - 1, 'other page')}" if fault["links"] > 1 else ""
    linked = (
        f" It is linked from {words.name(origin) if fault['on_site'] else words.text(origin, 70)}{others}."
        if origin
        else ""
    )
    evidence = _failed(fault) + linked
    if fault["status"] >= 500:
        return _action(fault, f"Fix the server error on {page}", evidence, 4, is_grave)
    if fault["status"] not in _MISSING:
        action = _action(fault, f"Find out why people are refused {page}", evidence, 0.5, False)
        # Unless the site's own link leads there, or many are refused, it is most likely meant.
        return action if fault["on_site"] or fault["recent_people"] >= 10 * many else None
    if fault["on_site"] and fault["links"] == 1:
        return _action(fault, f"Mend the link from {words.name(origin)} to {page}", _failed(fault), 1, False)
    if fault["on_site"]:
        return _action(fault, f"Mend the links to {page}", evidence, 1, False)
    if origin:
        return _action(fault, f"Redirect {page}, which {_host(origin)} links to", evidence, 2, is_grave)
    return _action(fault, f"Restore or redirect {page}", evidence, 0.5, False)


def _host(url: str) -> str:
    return words.text(url.partition("://")[2].partition("/")[0] or url, 50)


def _files(missing: pl.DataFrame) -> list[Action]:
    """Files that one page asks for, or that lie in one folder, went missing together."""
    groups: list[list[Fault]] = []
    for fault in missing.head(200).to_dicts():
        folder = fault["url"].rpartition("/")[0]
        alike = (
            each
            for each in groups
            if each[0]["url"].rpartition("/")[0] == folder or each[0]["linked_from"] == (fault["linked_from"] or "")
        )
        if group := next(alike, None):
            group.append(fault)
        else:
            groups.append([fault])
    return [_file(group) for group in groups[:2]]


def _file(group: list[Fault]) -> Action:
    fault = group[0]
    is_code = fault["url"].partition("?")[0].endswith(_CODE)
    more = f" and {words.counted(len(group) - 1, 'other')}" if group[1:] else ""
    linked = f" It is asked for by {words.name(fault['linked_from'])}." if fault["linked_from"] else ""
    verb = "Restore the missing file" if fault["status"] in _MISSING else "Let people load the file"
    action = _action(
        fault, f"{verb} {words.name(fault['url'])}{more}", _failed(fault) + linked, 0.5 if is_code else 0.1, False
    )
    return action if is_code else action._replace(urgency="idea")
