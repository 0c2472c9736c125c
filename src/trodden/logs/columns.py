"""Which column of an event table is which."""

import re
from collections.abc import Sequence

from trodden.errors import TroddenError

# The usual names of each role, best first, without case, spaces or punctuation.
USUAL_NAMES = {
    "user": "userid user visitorid visitor userpseudoid distinctid anonymousid clientid customerid panelistid uid"
    " fullvisitorid personid deviceid cookieid username customer person cookie",
    "session": "sessionid session visitid visit gasessionid sid caseid",
    "time": "timestamp eventtimestamp eventtime datetime time ts timeutc timestamputc timestampms unixtime epoch"
    " createdat occurredat visitedat viewedat visittime eventdate date when",
    "page": "pageurl url pagelocation pagepath page path uri requesturi pathname urlpath location href request"
    " csuristem pagename screen screenname pageid event eventname itemid item action",
    "client": "clientip ip ipaddress remoteaddr remoteip cip client",
    "agent": "useragent httpuseragent csuseragent agent",
    "referrer": "referrer referer pagereferrer httpreferer referrerurl",
    "device": "device devicecategory devicetype",
    "host": "hostname host domain",
    "status": "statuscode httpstatus scstatus status",
    "bytes": "bytes scbytes bodybytessent responsesize pagesize",
    "method": "httpmethod requestmethod csmethod method",
    "date": "date eventdate day",
}
ALSO = {"visitor": "user", "url": "page", "timestamp": "time", "referer": "referrer"}


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def parse_columns(given: str | None) -> dict[str, str]:
    """`user=uid,time=ts,page=url`, or just `uid,ts,url` in that order."""
    items = [item.strip() for item in (given or "").split(",") if item.strip()]
    if len(items) == 3 and "=" not in "".join(items):
        return dict(zip(("user", "time", "page"), items, strict=True))
    chosen = {}
    for item in items:
        role, _, name = (part.strip() for part in item.partition("="))
        role = ALSO.get(role.lower(), role.lower())
        if role not in USUAL_NAMES or not name:
            raise TroddenError(
                f"--columns has '{item}'. Write ROLE=NAME pairs such as user=uid,time=ts,page=url."
                f" The roles are {', '.join(USUAL_NAMES)}."
            )
        chosen[role] = name
    return chosen


def assign(names: Sequence[str], chosen: dict[str, str]) -> dict[str, int]:
    """The place of each role's column. A `chosen` name may be a column's number, counted from 1."""
    places: dict[str, int] = {}
    for spelling in (str, lambda name: re.sub(r"\(.*\)|\[.*\]", "", name), lambda name: re.split("[>.]", name)[-1]):
        for place, name in enumerate(names):
            places.setdefault(plain(spelling(name)), place)
    places = {str(place + 1): place for place in range(len(names))} | places
    roles = {role: places[plain(name)] for role, name in chosen.items() if plain(name) in places}
    if {"page", "querydropped"} <= places.keys():  # saved sessions, after a spreadsheet: `page` has the final names
        roles.setdefault("page", places["page"])
    for role, usual in USUAL_NAMES.items():
        free = [places[name] for name in usual.split() if name in places and places[name] not in roles.values()]
        if free and role not in chosen and role not in roles:
            roles[role] = free[0]
    return roles


def lacking(roles: dict[str, int], chosen: dict[str, str]) -> str | None:
    """What keeps these columns from being an event table, if anything does."""
    if absent := [name for role, name in chosen.items() if role not in roles]:
        return f"column '{absent[0]}'"
    if "page" not in roles:
        return "column for the page"
    if not roles.keys() & {"user", "session", "client"}:
        return "column for the user or session"
    return None if roles.keys() & {"time", "session"} else "column for the time"


def names_events(names: Sequence[str], chosen: dict[str, str]) -> bool:
    return len(names) > 1 and not lacking(assign(names, chosen), chosen)


def complaint(names: Sequence[str], lack: str) -> str:
    listed = ", ".join(name[:30] for name in names[:20] if name)
    return f"this table has no {lack} (it has: {listed}). Name them, as in --columns user=uid,time=ts,page=url."
