"""The addresses that operators publish for their bots. Trodden fetches none of these files."""

import json
import re
from collections.abc import Iterator, Sequence
from ipaddress import ip_network
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from trodden.errors import FileError, LimitError
from trodden.ingest.bots.bot_names import known_bot
from trodden.logs import open_text
from trodden.sessions.distinct import describe_each

MOST_FILES = 64
# A file does not say whose it is, but its published name does. The first row that fits is taken.
_BOTS_OF_FILE = {
    "special.?crawlers": "AdsBot-Google|Mediapartners-Google|APIs-Google",
    "user.?triggered": "Feedfetcher-Google|Google-NotebookLM|Google-Agent|Google-Read-Aloud|Google-Site-Verification",
    "google|common.?crawlers": "Googlebot.*|Storebot-Google|GoogleOther|Google-InspectionTool|Google-CloudVertexBot",
    "bing": "bingbot|msnbot|BingPreview",
    "chatgpt": "ChatGPT-User",
    "gptbot": "GPTBot",
    "^(?:oai.?)?searchbot": "OAI-SearchBot",
    "perplexity.?user": "Perplexity-User",
    "perplexity": "PerplexityBot",
    "apple": "Applebot",
    "duckassist": "DuckAssistBot",
    "duckduck": "DuckDuckBot",
    "ccbot": "CCBot",
}


class BotRanges(NamedTuple):
    """Each file's networks, and a pattern for the names of the bots that it speaks for."""

    networks: tuple[tuple[str, ...], ...] = ()
    bots: tuple[str, ...] = ()

    @classmethod
    def read(cls, given: Sequence[str]) -> "BotRanges":
        """Each is a file under its published name, a folder of them, or `BOT=FILE`."""
        files = [each for text in given for each in _files(text)]
        if len(files) > MOST_FILES:
            raise LimitError(f"--bot-ranges takes at most {MOST_FILES} files.")
        return cls(tuple(_networks_in(path) for path, _ in files), tuple(bots for _, bots in files))

    def verified(self, bots: pl.Series, in_files: pl.Series) -> pl.Series:
        """Whether each request is from its bot's addresses, or null where no file speaks for that bot.

        Bit `n` of `in_files` says that file `n` holds the request's address.
        """

        def files_of(names: pl.Series) -> pl.DataFrame:
            usual = [known_bot(name or "").name for name in names]
            bits = [sum(1 << n for n, each in enumerate(self.bots) if re.fullmatch(each, name, re.I)) for name in usual]
            return pl.Series(bits, dtype=pl.UInt64).to_frame()

        wanted = describe_each(bots, files_of).to_series()
        return pl.select(verified=pl.when(wanted > 0).then((wanted & in_files) > 0)).to_series()


def _files(text: str) -> Iterator[tuple[Path, str]]:
    bot, _, name = ("", "", text) if Path(text).exists() or "=" not in text else text.partition("=")
    for path in sorted(Path(name).glob("*.json")) or [Path(name)] if Path(name).is_dir() else [Path(name)]:
        known = (bots for sign, bots in _BOTS_OF_FILE.items() if re.search(sign, path.name, re.I))
        own = re.escape(known_bot(path.stem).name) if known_bot(path.stem).is_listed else None
        if not (bots := re.escape(bot).replace(r"\*", ".*") or next(known, own)):
            raise FileError(path, f"its name does not say which bot it is for. Give it as GPTBot={path}.")
        yield path, bots


def _networks_in(path: Path) -> tuple[str, ...]:
    """Google's layout, which most have taken up, has `prefixes` with `ipv4Prefix`. Others list one a line."""
    with open_text(path) as file:
        text = file.read()
    try:
        given = (
            _strings(json.loads(text)) if text.lstrip()[:1] in "{[" else re.split(r"[\s,;]+", re.sub("#.*", "", text))
        )
        found = [
            each
            for each in given
            if re.fullmatch(r"(?:[0-9.]{7,}|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*)(?:/\d+)?", each)
        ]
        networks = tuple(str(ip_network(each, strict=False)) for each in found)
    except ValueError as error:
        raise FileError(path, f"is cut off, or is no list of addresses: {error}") from error
    if not networks:
        raise FileError(path, "holds no addresses. Give the JSON that the operator publishes, or a network a line.")
    return networks


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)
