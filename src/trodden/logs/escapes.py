"""Undoing the escapes that servers write."""

import json
from collections.abc import Callable

import polars as pl

BACKSLASH_ESCAPE = (
    r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|\\[\\/\"bfnrt]"
)
# What CloudFront encodes in any value. A URL's own escapes have their % encoded once more.
CLOUDFRONT_ESCAPE = r"%(?:2[02357]|3[CE]|5[B-E]|60|7[B-E])"


def without_backslashes(text: pl.Series) -> pl.Series:
    """Apache's, nginx's and JSON's escapes. Raw bytes and control characters but tab become `%XX`, as in a URL."""
    return _replaced(text, "\\", BACKSLASH_ESCAPE, _backslash_meaning)


def without_cloudfront_escapes(text: pl.Series) -> pl.Series:
    """A URL as it was asked for: only the second encoding of `%` is undone."""
    return text.str.replace_all("%25([0-9A-Fa-f]{2})", "%$1")


def spaced_agent(text: pl.Series) -> pl.Series:
    """An agent as IIS (`+`) or CloudFront (`%20`, once `%2520`) writes it. Agents are few, so each is done once."""
    agents = text.unique().drop_nulls()
    plain = without_cloudfront_escapes(agents)
    encoded = plain.str.contains("%20", literal=True) | plain.str.contains(" ", literal=True)
    plain = _replaced(plain, "%", CLOUDFRONT_ESCAPE, lambda escape: chr(int(escape[1:], 16))).zip_with(
        encoded, agents.str.replace_all("+", " ", literal=True)
    )
    return text.replace(agents, plain)


def _backslash_meaning(escape: str) -> str:
    if escape[1] == "x":
        byte = int(escape[2:], 16)
        return chr(byte) if 32 <= byte < 127 else f"%{byte:02X}"
    letter = json.loads(f'"{escape}"')
    if (letter < " " and letter != "\t") or "\ud800" <= letter <= "\udfff":
        return "".join(f"%{byte:02X}" for byte in letter.encode(errors="surrogatepass"))
    return letter


def _replaced(text: pl.Series, mark: str, pattern: str, meaning: Callable[[str], str]) -> pl.Series:
    if not (marked := text.str.contains(mark, literal=True)).any():
        return text
    places = marked.arg_true()
    values = text.gather(places)
    escapes = sorted(values.str.extract_all(pattern).explode().drop_nulls().unique(), key=len, reverse=True)
    return (
        text.clone().scatter(places, values.str.replace_many(escapes, list(map(meaning, escapes)), leftmost=True))
        if escapes
        else text
    )
