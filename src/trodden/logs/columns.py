"""Which column of a table is which."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache

from trodden.errors import TroddenError
from trodden.logs.exports.vendors import EXPORTS, OTHER, SIDE_TABLES, Export, listed

# The usual names of each role, best first, without case, spaces or punctuation.
USUAL_NAMES = {
    "user": "userid user distinctid customerid memberid panelistid uid personid username customer person email",
    "anonymous": "anonymousid anonid userpseudoid visitorid idvisitor visitor clientid fullvisitorid deviceid cookieid"
    " cookie",
    "session": "sessionid session visitid idvisit visit gasessionid usersession sid caseid",
    "time": "timestamp eventtimestamp eventtime datetime eventdatetime time ts timeutc timestamputc timestampms"
    " unixtime epoch createdat occurredat visitedat viewedat usedat visittime servertime timelocal timeiso8601"
    " edgestarttimestamp eventdate date when",
    "page": "pageurl url pagelocation currenturl pagepath page path uri requesturi requesturl clientrequesturi pathname"
    " urlpath location href request csuristem pagename",
    "screen": "screen screenname pageid",
    "event": "eventname event eventaction action activity behaviortype behaviourtype behavior interaction",
    "type": "eventtype actiontype interactiontype hittype type name",
    "product": "productid itemid sku product item productname itemname asin aid",
    "value": "revenue purchaserevenue eventvalue value amount total price",
    "title": "pagetitle title",
    "host": "hostname host clientrequesthost domain",
    "query": "urlquery querystring csuriquery query",
    "referrer": "referrer referer pagereferrer httpreferer httpreferrer referrerurl clientrequestreferer",
    "referrer_path": "",
    "client": "clientip ip ipaddress remoteaddr remoteaddress remoteip sourceip srcip userip cip client",
    "forwarded_for": "xforwardedfor httpxforwardedfor forwardedfor",
    "agent": "useragent httpuseragent csuseragent clientrequestuseragent agent ua",
    "country": "countrycode country geocountry clientcountry countryname",
    "device": "devicecategory devicetype device",
    "browser": "browser browsername",
    "os": "os operatingsystem osname",
    "source": "utmsource source trafficsource",
    "medium": "utmmedium medium",
    "campaign": "utmcampaign campaign campaignname",
    "status": "statuscode httpstatus httpstatuscode scstatus elbstatuscode edgeresponsestatus responsecode"
    " responsestatus status response",
    "bytes": "bytes scbytes bodybytessent bytessent sentbytes edgeresponsebytes responsesize pagesize",
    "method": "httpmethod requestmethod csmethod requestverb clientrequestmethod method verb",
    "seconds": "requesttime",
    "milliseconds": "",
    "content_type": "",
    "protocol": "serverprotocol httpversion",
    "sequence": "",
    "date": "date eventdate day",
}
ALSO = {"visitor": "user", "url": "page", "timestamp": "time", "referer": "referrer", "ip": "client", "site": "host"}
NO_COLUMN = "none"
IDS = ("user", "anonymous", "session")
STEPS = ("page", "screen", "event", "type", "product", "host")
"""The roles that can say what was seen or done."""
# A vendor's nested properties are its users' own, so few of their names are taken at their word.
_ALSO_NESTED = ("page", "country", "device", "browser", "os", "source", "medium", "campaign")
ACTION = re.compile(r"(?i)(?P<key>\w+) \(actionDetails (?P<number>\d+)\)|actionDetails[_.](?P<n>\d+)[_.](?P<k>\w+)")
"""Matomo's numbered columns, as its interface and its API name them."""

Roles = dict[str, list[int]]
"""The places of each role's columns. A row takes the first that it fills."""


@lru_cache(4096)
def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def parse_columns(given: str | None) -> dict[str, str]:
    """`user=uid,time=ts,page=url`, or just `uid,ts,url` in that order. `own=NAME` gives the role `own.NAME`."""
    items = listed(given or "")
    if len(items) == 3 and "=" not in "".join(items):
        return dict(zip(("user", "time", "page"), items, strict=True))
    chosen = {}
    for item in items:
        role, _, name = (part.strip() for part in item.partition("="))
        role = ALSO.get(role.lower(), role.lower())
        if role not in (*USUAL_NAMES, "own") or not name:
            raise TroddenError(
                f"--columns has '{item}'. Write ROLE=NAME pairs such as user=uid,time=ts,page=url, or ROLE=none."
                f" The roles are {', '.join(USUAL_NAMES)} and own."
            )
        chosen[f"own.{name}" if role == "own" and name != NO_COLUMN else role] = name
    return chosen


def _spelled(names: Sequence[str], *spellings: Callable[[str], str]) -> dict[str, int]:
    places: dict[str, int] = {}
    for spelling in spellings:
        for place, name in enumerate(names):
            places.setdefault(plain(spelling(name)), place)
    places.pop("", None)
    return places


def finder(names: Sequence[str], container: str = "") -> Callable[[str], int | None]:
    """A function that gives a name's place, whether or not either side spells out the container."""
    exact = {name.lower(): place for place, name in reversed(list(enumerate(names)))}
    places = _spelled(names, str)

    def find(name: str) -> int | None:
        choices = (name, name.removeprefix(container), container + name)
        found = (known.get(spell(each)) for each in choices for known, spell in ((exact, str.lower), (places, plain)))
        return next((place for place in found if place is not None), None)

    return find


def export_of(names: Sequence[str]) -> Export:
    parents = [re.split("[>.]", name)[0] for name in names]
    actions = [f"actionDetails.{found['key'] or found['k']}" for found in map(ACTION.fullmatch, names) if found]
    known = {plain(name) for name in (*names, *parents, *actions)}
    for export in EXPORTS:
        for mark in export.marks:
            if all(_fits(name, export.container, known) for name in listed(mark)):
                return export
    return OTHER


def side_table(names: Sequence[str]) -> str | None:
    known = {*map(plain, names)}
    return next(
        (what for what, mark in SIDE_TABLES.items() if all(_fits(name, "", known) for name in listed(mark))), None
    )


def _fits(mark: str, container: str, known: Collection[str]) -> bool:
    return (plain(mark) in known or plain(container + mark) in known) != mark.startswith("!")


def assign(names: Sequence[str], chosen: Mapping[str, str], export: Export = OTHER) -> Roles:
    """Give the roles their columns: the `chosen` ones, then the export's, then those with a usual name.

    A chosen name may be a column's number, counted from 1.
    """
    places = _spelled(names, str, lambda name: re.sub(r"\(.*\)|\[.*\]", "", name), lambda n: re.split("[>.]", n)[-1])
    numbered = {str(place + 1): place for place in range(len(names))} | places
    find = finder(names, export.container)
    roles = {
        role: [place]
        for role, name in chosen.items()
        if name != NO_COLUMN and (place := numbered.get(plain(name)) if find(name) is None else find(name)) is not None
    }
    if {"page", "querydropped"} <= places.keys():  # saved sessions, after a spreadsheet: `page` has the final names
        roles.setdefault("page", [places["page"]])
    given = {place for role, (place,) in roles.items() if not role.startswith("own.")}
    for role in export.roles:
        found = [place for place in map(find, export.names(role)) if place is not None and place not in given]
        if found and role not in chosen:
            roles[role] = list(dict.fromkeys(found))
    taken = {place for own in roles.values() for place in own}
    for role, usual in USUAL_NAMES.items():
        free = (places[name] for name in usual.split() if name in places and places[name] not in taken)
        place = next((each for each in free if export is OTHER or _is_open(names[each], role, export)), None)
        if place is not None and role not in chosen and role not in roles:
            roles[role] = [place]
            taken.add(place)
    return roles


def _is_open(name: str, role: str, export: Export) -> bool:
    if "." in name and not (role in _ALSO_NESTED and export.container and export.container in name.lower()):
        return False
    return role == "time" or not re.search(export.internal, name, re.IGNORECASE)


def lacking(roles: Collection[str], chosen: Mapping[str, str]) -> str | None:
    """What keeps these columns from being an event table, if anything does."""
    if absent := [name for role, name in chosen.items() if role not in roles and name != NO_COLUMN]:
        return f"column '{absent[0]}'"
    if not {*roles} & {*STEPS}:
        return "column for the page or the event"
    if not {*roles} & {*IDS, "client"}:
        return "column for the user or session"
    return None if {*roles} & {"time", "session"} else "column for the time"


def names_events(names: Sequence[str], chosen: Mapping[str, str]) -> bool:
    """Whether these are a table's names. Those of an export may hide more, in nested cells."""
    if len(names) < 2:
        return False
    is_export = export_of(names) is not OTHER or {"event", "properties"} <= {*map(plain, names)}
    return is_export or bool(side_table(names)) or not lacking(assign(names, chosen), chosen)


def complaint(names: Sequence[str], lack: str) -> str:
    shown = ", ".join(name[:30] for name in names[:20] if name)
    return f"this table has no {lack} (it has: {shown}). Name them, as in --columns user=uid,time=ts,page=url."
