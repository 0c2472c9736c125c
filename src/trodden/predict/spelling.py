"""Pages as people type them and browsers send them, matched to a model's page names."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from trodden.ingest.lines.page_names import plain_url


class Speller:
    """Overlooks the scheme, a final slash or `index.html`, escapes, letter case, and queries that name no content.

    `main_site` is the host that a bare path is on, where page names have hosts.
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
        host, path, query = plain_url(typed)
        kept = sorted(pair for pair in query.split("&") if pair.partition("=")[0].lower() in self._parameters)
        site = host if host and self._main_site else self._main_site
        return f"{site}{path}?{unquote('&'.join(kept))}".removesuffix("?")
