"""Pages as people type them and browsers send them, matched to a model's page names."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

_HOST = re.compile(r"(?i)^(?:https?://|(?=[\w-]+(?:\.[\w-]+)+(?::\d+)?/))(?:www\.)?([^/?#:]*)(?::\d+)?")


class Speller:
    """Overlooks the scheme, a final slash or `index.html`, escapes, letter case, and queries that name no content.

    `main_site` is the host that a bare path is on, where page names have hosts. The server asks once for each page
    of a request, so this is plain Python, and not the tables of `visits.names`.
    """

    def __init__(self, pages: Sequence[str], main_site: str) -> None:
        self._known, self._main_site = set(pages), main_site
        self._parameters = {name.lower() for page in pages if "?" in page for name in re.findall("[?&]([^=]*)=", page)}
        self._pages = {self._plain(page).lower(): page for page in pages}

    def page(self, typed: str) -> str:
        """The known page that is meant, or else the plain form of a new one."""
        if typed in self._known:
            return typed
        plain = self._plain(typed)
        return plain if plain in self._known else self._pages.get(plain.lower(), plain)

    def _plain(self, typed: str) -> str:
        host = _HOST.match(typed := typed.strip())
        path, _, query = typed[host.end() if host else 0 :].partition("#")[0].partition("?")
        path = re.sub(r"(^|/)index\.html?$", "", unquote(path)).strip("/")
        kept = sorted(pair for pair in query.split("&") if pair.partition("=")[0].lower() in self._parameters)
        site = host[1] if host and self._main_site else self._main_site
        return f"{site}/{path}?{unquote('&'.join(kept))}".removesuffix("?")
