"""Turn what nginx logged and what the driver noted into a Combined log and its truth.

Clients were run one after another, from 127.0.0.1 and without stopping to read. Three things are changed, and no line
is added or removed: each client gets an address and a starting time of its own, the pauses in its diary are added to
its clock (with up to 2.5 seconds between a hover and its press), and the two loopback origins in referrers get public
names. Gaps within a page load stay as they were.
"""

import csv
import gzip
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

from benchmarks.accuracy.recorder.diary import HOVER_SECONDS, Diary

_SITE = "https://www.example.com"
_ORIGINS = {r"http://localhost:\d+": _SITE, r"http://127\.0\.0\.1:\d+": "https://www.google.com"}
_LINE = re.compile(r'(\S+) (\S+) ("\S+ (\S+)[^"]*" \d+ \d+) "([^"]*)" (.*)')
_DAY = 86_400


class Client(NamedTuple):
    name: str
    log: str
    diary: Diary


class _Line(NamedTuple):
    time: float
    user: str
    exchange: str
    target: str
    referrer: str
    agent: str


def write_recording(clients: list[Client], log: Path, truth: Path) -> None:
    random = Random(log.name)
    pages = {view.page for client in clients for view in client.diary.views}
    entries, views = [], []
    # 198.18.0.0/15 is set aside for benchmarks (RFC 2544), and has a /24 for everyone.
    for client, network in zip(clients, random.sample(range(512), len(clients)), strict=True):
        address = f"198.{18 + network // 256}.{network % 256}.{random.randint(2, 254)}"
        lines = [_parse(text) for text in client.log.splitlines()]
        began = lines[0].time if lines else 0  # A cache may have answered all that a crawler asked.
        shift = random.uniform(7, 22) * 3600 - began % _DAY - _DAY
        hovered = [view for view in client.diary.views if view.pressed - view.approached >= HOVER_SECONDS]
        pauses = [*client.diary.pauses, *((view.pressed, random.uniform(0, 2.5)) for view in hovered)]
        paced = partial(_paced, shift=shift, pauses=pauses)
        entries += [(paced(line.time), address, line) for line in lines]
        who = address, client.name
        for view, trace in zip(client.diary.views, _traces(client.diary, lines, pages), strict=True):
            views.append((*who, view.visit, f"{paced(view.pressed):%FT%TZ}", view.page, view.how, trace))
        if not client.diary.views:
            views.append((*who, *[None] * 5))

    text = "".join(
        f'{address} - {line.user} [{time:%d/%b/%Y:%T %z}] {line.exchange} "{line.referrer}" {line.agent}\n'
        for time, address, line in sorted(entries, key=lambda entry: entry[0])
    )
    log.write_bytes(gzip.compress(text.encode(), mtime=0))
    with truth.open("w", newline="") as file:
        header = "address", "client", "visit", "time", "page", "how", "trace"
        csv.writer(file, lineterminator="\n").writerows([header, *views])


def _paced(time: float, shift: float, pauses: list[tuple[float, float]]) -> datetime:
    return datetime.fromtimestamp(time + shift + sum(seconds for began, seconds in pauses if began <= time), UTC)


def _parse(text: str) -> _Line:
    time, user, exchange, target, referrer, agent = _LINE.fullmatch(text).groups()
    for pattern, origin in _ORIGINS.items():
        referrer = re.sub(pattern, origin, referrer)
    return _Line(float(time), user, exchange, target, referrer, agent)


def _traces(diary: Diary, lines: list[_Line], pages: set[str]) -> Iterator[str]:
    """What shows each view in the log: a `request` made by the press, a later `referrer`, or `none`.

    A prefetch alone shows nothing, since a hover without a click leaves the same line. A return to a page of the same
    visit must fetch the page or a part of it, since a tab that was left open gives the same referrers later on.
    """
    views = diary.views
    for number, view in enumerate(views):
        later = views[number + 1 :]
        left = later[0].approached if later else float("inf")
        seen_again = next((each.approached for each in later if each.page == view.page), float("inf"))
        fetches = [line for line in lines if view.approached <= line.time < left and _page(line.target) == view.page]
        loaded = next((began for began, _ in diary.pauses if began > view.pressed), view.pressed)
        namings = [
            line for line in lines if view.pressed <= line.time < seen_again and _page(line.referrer) == view.page
        ]
        has_parts = any(line.time < loaded and _page(line.target) not in pages for line in namings)
        is_first = all((each.visit, each.page) != (view.visit, view.page) for each in views[:number])
        if any(line.time >= view.pressed for line in fetches):
            yield "request"
        else:
            yield "referrer" if namings and (is_first or fetches or has_parts) else "none"


def _page(url: str) -> str:
    return url.removeprefix(_SITE).partition("?")[0].removesuffix("/__data.json").rstrip("/") or "/"
