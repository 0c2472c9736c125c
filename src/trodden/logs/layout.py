"""A line's layout, as literal text and fields, and the two ways to take it apart: splitting and matching."""

import operator
from collections.abc import Sequence
from functools import reduce

import polars as pl

from trodden.logs.fields import PADDING, Field, Texts

Token = str | Field
REST = Field("rest", holds=" ")
"""Whatever follows the last field."""
# Old servers do not escape a quote. One after a space is where half a line meets the next.
QUOTED = r'(?:[^"\\]|\\.)*'
QUOTED_LOOSELY = r'(?:[^"\\]|\\.|[^ "\\]"(?:[^ "\\]| HTTP/))*'


def patterns(tokens: Sequence[Token]) -> list[str]:
    """A regular expression for each token. Fields with a role are named groups."""
    pieces = []
    for token, before, after in zip(tokens, ["", *tokens], [*tokens[1:], ""], strict=False):
        if isinstance(token, str):
            pieces.append(pl.escape_regex(token))
            continue
        if token.pattern is not None:
            pattern = token.pattern
        elif isinstance(after, str) and after.startswith('"') and isinstance(before, str) and '"' in before:
            pattern = QUOTED_LOOSELY if token.role == "request" else QUOTED
        elif isinstance(after, Field):
            pattern = "[^ \t/]*" if after.role in ("target", "path") else "[^ \t?]*"
        elif not after:
            pattern = ".*" if " " in token.holds else "[^ \t]*"
        elif after[0] in token.holds or token.role in ("target", "path"):
            pattern = '[^"]*?'
        else:
            pattern = f"[^{pl.escape_regex(after[0])}]*"
        pieces.append(f"(?P<{token.role}>{pattern})" if token.role else f"(?:{pattern})")
    return pieces


class UnsplittableError(Exception):
    """A layout that only a regular expression can take apart."""


class Split:
    """Lines taken apart at their delimiters. `fits` marks those for which that was right."""

    def __init__(self, text: pl.Series, tokens: Sequence[Token]) -> None:
        self.texts: Texts = {}
        self._checks: list[pl.Series] = []
        if any(isinstance(token, str) and '"' in token for token in tokens):
            self._cut(text, list(tokens), '"')
        else:
            self._take(text, list(tokens))
        self.fits = reduce(operator.and_, self._checks, text.is_not_null()).fill_null(False)

    def _take(self, text: pl.Series, tokens: list[Token]) -> None:
        """Peel off what has a known width at either end, then cut what is left at its first delimiter."""
        if not tokens:
            self._checks.append(text == "")
            return
        first, last = tokens[0], tokens[-1]
        if len(tokens) == 1:
            self._keep(text, first)
        elif first is PADDING:
            self._take(text.str.strip_chars_start(" "), tokens[1:])
        elif isinstance(first, str):
            self._checks.append(text.str.starts_with(first))
            self._take(text.str.slice(len(first)), tokens[1:])
        elif isinstance(last, str):
            self._checks.append(text.str.ends_with(last))
            self._take(text.str.head(-len(last)), tokens[:-1])
        elif first.width:
            self._keep(text.str.head(first.width), first)
            self._take(text.str.slice(first.width), tokens[1:])
        elif last.width:
            self._keep(text.str.tail(last.width), last)
            self._take(text.str.head(-last.width), tokens[:-1])
        elif (usual := _usual_ending(tokens)) and text.head(1000).str.ends_with(usual[0]).sum() >= 0.95 * min(
            len(text), 1000
        ):
            self._take(text, [*usual[1], usual[0]])
        elif isinstance(tokens[1], str) and tokens[1][0] not in first.holds:
            self._cut(text, tokens, tokens[1][0])
        elif tokens[1] is REST and " " not in first.holds:
            self._cut(text, tokens, " ")
        else:
            raise UnsplittableError

    def _cut(self, text: pl.Series, tokens: list[Token], separator: str) -> None:
        groups = _groups(tokens, separator)
        open_ended = separator != '"' and groups[-1][1:] == [REST] and isinstance(groups[-1][0], Field)
        open_ended = open_ended and separator not in groups[-1][0].holds  # type: ignore[union-attr]
        pieces = text.str.splitn(separator, len(groups) + open_ended).struct.unnest().get_columns()
        if open_ended:
            rest = pieces.pop()
            self.texts["rest"] = (separator + rest if rest.count() else rest).fill_null("")
            groups[-1].pop()
        self._checks.append(pieces[-1].is_not_null())
        for piece, group in zip(pieces, groups, strict=True):
            self._take(piece, group)

    def _keep(self, text: pl.Series, token: Token) -> None:
        if isinstance(token, str):
            self._checks.append(text == token)
            return
        if token.role:
            self.texts[token.role] = text
        if token.check:
            self._checks.append(text.str.contains(f"^(?:{token.check})$"))
        elif token.role in ("status", "bytes"):
            self._checks.append(text.cast(pl.UInt64, strict=False).is_not_null() | (text == "-"))


def _usual_ending(tokens: list[Token]) -> tuple[str, list[Token]] | None:
    """The text that the last tokens usually are, such as ` - -`, and the tokens before it."""
    ending, tokens = "", list(tokens)
    while tokens and (text := tokens[-1] if isinstance(tokens[-1], str) else tokens[-1].usual):
        ending = text + ending
        tokens.pop()
    return (ending, tokens) if ending else None


def _groups(tokens: list[Token], separator: str) -> list[list[Token]]:
    """The tokens between separators. From a field that holds the separator on, they stay one group."""
    groups: list[list[Token]] = [[]]
    for place, token in enumerate(tokens):
        if isinstance(token, Field) and separator in token.holds:
            groups[-1] += tokens[place:]
            break
        first, *others = token.split(separator) if isinstance(token, str) else [token]
        groups[-1] += [first] if first else []
        groups += [[other] if other else [] for other in others]
    return groups
