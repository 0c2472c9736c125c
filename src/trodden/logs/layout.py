"""A line's layout, as literal text and fields, and its regular expression."""

from collections.abc import Sequence
from itertools import pairwise

import polars as pl

from trodden.logs.fields import PADDING, Field

Token = str | Field
# Old servers do not escape a quote. One after a space is where half a line meets the next.
QUOTED = r'(?:[^"\\]|\\.)*'
QUOTED_LOOSELY = r'(?:[^"\\]|\\.|[^ "\\]"(?:[^ "\\]| HTTP/))*'


def field_patterns(tokens: Sequence[Token]) -> list[str]:
    """A regular expression for each token."""
    pieces = []
    for token, before, after in zip(tokens, ["", *tokens], [*tokens[1:], ""], strict=False):
        if isinstance(token, str):
            pieces.append(pl.escape_regex(token))
            continue
        if token.pattern is not None:
            pattern = token.pattern
        elif isinstance(after, str) and after.startswith('"') and isinstance(before, str) and '"' in before:
            pattern = QUOTED_LOOSELY if token.role == "request" else QUOTED
        elif isinstance(after, Field) and after.role != "rest":
            pattern = "[^ \t/]*" if after.role in ("target", "path") else "[^ \t?]*"
        elif not after or isinstance(after, Field):
            pattern = ".*" if " " in token.holds else "[^ \t]*"
        elif after[0] in token.holds or token.role in ("target", "path"):
            pattern = '[^"]*?'
        else:
            pattern = f"[^{pl.escape_regex(after[0])}]*"
        pieces.append(pattern)
    return pieces


def pattern_of(tokens: Sequence[Token]) -> str:
    """The regular expression of a whole layout. Fields with a role are named groups."""
    pieces = zip(tokens, field_patterns(tokens), strict=True)
    return "".join(
        pattern if isinstance(token, str) else f"(?P<{token.role}>{pattern})" if token.role else f"(?:{pattern})"
        for token, pattern in pieces
    )


def is_splittable(tokens: Sequence[Token]) -> bool:
    """Whether something other than a pattern tells where each field ends."""
    return all(
        isinstance(token, str) or isinstance(after, str) or token.width or token is PADDING
        for token, after in pairwise(tokens)
    )
