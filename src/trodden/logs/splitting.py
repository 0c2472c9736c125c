"""Many lines taken apart at their delimiters, which is quicker than matching them.

Each distinct value is then held to its field's pattern, so a line that fits would also match the layout's.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
import polars as pl

from trodden.logs import scanning
from trodden.logs.chunks import Chunk
from trodden.logs.coded import Coded
from trodden.logs.fields import PADDING, Field
from trodden.logs.layout import Token, field_patterns
from trodden.logs.scanning import Bytes, Places, Step


class Split:
    """`texts` has each role's values, which are right for the lines that `fits` marks."""

    def __init__(self, data: bytes, tokens: tuple[Token, ...], backslashes: bool) -> None:
        steps, literals, fields = _program(tokens)
        scan = scanning.scanned(np.frombuffer(data, np.uint8), steps, literals, len(fields))
        self._data, self._bounds, self.fits = data, scan.bounds, scan.fits
        self.texts: dict[str, Coded] = {}
        texts = Chunk(scan.texts.tobytes()).lines()["text"]
        for number, (field, pattern) in enumerate(fields):
            values = texts.filter(pl.Series(scan.owners == number))
            values = values if len(values) else pl.Series([""])  # no line got so far
            is_sound = values.str.contains(f"^(?:{pattern})$")
            if field.check:
                is_sound &= values.str.contains(f"^(?:{field.check})$")
            if backslashes and field.role:
                is_sound &= ~values.str.contains("\\", literal=True)
            if not is_sound.all():
                self.fits &= is_sound.to_numpy().take(scan.codes[number])
                values = values.set(~is_sound, None)
            if field.role:
                self.texts[field.role] = Coded(values, pl.Series(scan.codes[number]))

    def lines(self, places: pl.Series) -> pl.DataFrame:
        """The columns `line` and `text` of some lines, in order."""
        chosen = places.to_numpy().astype(np.intp)
        firsts, lasts = chosen[np.diff(chosen, prepend=-2) > 1], chosen[np.diff(chosen, append=len(self.fits) + 1) > 1]
        runs = zip(self._bounds[firsts].tolist(), self._bounds[lasts + 1].tolist(), strict=True)
        return Chunk(b"".join(self._data[start:stop] for start, stop in runs)).lines().with_columns(line=places)


@cache
def _program(tokens: tuple[Token, ...]) -> tuple[Places, Bytes, Sequence[tuple[Field, str]]]:
    """The steps through a line, their literals, and the fields whose values are wanted, each with its pattern."""
    steps: list[Step] = []
    fields: list[tuple[Field, str]] = []
    literals, is_taken = b"", False
    for token, pattern, after in zip(tokens, field_patterns(tokens), [*tokens[1:], None], strict=True):
        if isinstance(token, str):
            if not is_taken:
                steps.append(Step(scanning.LITERAL, len(literals), len(token.encode())))
            literals, is_taken = literals + token.encode(), False
            continue
        if token.width:
            step = Step(scanning.FIXED, size=token.width)
        elif isinstance(after, str):
            ends_at_once = after[0].isascii() and pattern == f"[^{pl.escape_regex(after[0])}]*"
            reach = scanning.UP_TO_BYTE if ends_at_once else scanning.UP_TO_TEXT
            step, is_taken = Step(reach, len(literals), len(after.encode())), True
        elif token is PADDING:
            step = Step(scanning.SPACES)
        else:
            step = Step(scanning.UP_TO_END if " " in token.holds else scanning.UP_TO_BLANK)
        if token.role or token.check or step.reach not in (scanning.UP_TO_BYTE, scanning.SPACES):
            step = step._replace(field=len(fields))
            fields.append((token, pattern))
        steps.append(step)
    return np.array(steps, np.int32), np.frombuffer(literals, np.uint8), fields
