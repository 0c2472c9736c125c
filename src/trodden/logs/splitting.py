"""Many lines taken apart at their delimiters, which is quicker than matching them.

Each distinct value is then held to its field's pattern, so a line that fits would also match the layout's.
"""

from collections.abc import Sequence
from functools import cache, reduce
from operator import and_

import numpy as np
import polars as pl

from trodden.logs import scanning
from trodden.logs.chunks import Chunk
from trodden.logs.coded import Coded
from trodden.logs.fields import PADDING, Field
from trodden.logs.layout import QUOTED, QUOTED_LOOSELY, Token, field_patterns
from trodden.logs.scanning import Bytes, Places, Step


class Split:
    """`texts` has each role's values, which are right for the lines that `fits` marks."""

    def __init__(self, data: bytes, tokens: tuple[Token, ...], backslashes: bool) -> None:
        steps, literals, fields = _program(tokens, backslashes)
        scan = scanning.scanned(
            np.frombuffer(data, np.uint8), steps, literals, len(fields), ord("\\" if backslashes else "\n")
        )
        self._data, self._bounds, self.fits = data, scan.bounds, scan.fits
        self.texts: dict[str, Coded] = {}
        texts = Chunk(scan.texts.tobytes()).lines()["text"]
        for number, (field, patterns) in enumerate(fields):
            values = texts.filter(pl.Series(scan.owners == number))
            values = values if len(values) else pl.Series([""])  # no line got so far
            is_sound = reduce(and_, (values.str.contains(f"^(?:{each})$") for each in patterns), values.is_not_null())
            if not is_sound.all():
                self.fits &= is_sound.to_numpy().take(scan.codes[number])
                values = values.set(~is_sound, None)
            if field.role:
                self.texts[field.role] = Coded(values, pl.Series(scan.codes[number]))

    def lines(self, places: pl.Series) -> pl.DataFrame:
        """The columns `line` and `text` of some lines, in order."""
        if places.is_empty():
            return pl.DataFrame(schema={"line": places.dtype, "text": pl.String})
        chosen = places.to_numpy().astype(np.intp)
        firsts, lasts = chosen[np.diff(chosen, prepend=-2) > 1], chosen[np.diff(chosen, append=len(self.fits) + 1) > 1]
        runs = zip(self._bounds[firsts].tolist(), self._bounds[lasts + 1].tolist(), strict=True)
        return Chunk(b"".join(self._data[start:stop] for start, stop in runs)).lines().with_columns(line=places)


@cache
def _program(tokens: tuple[Token, ...], backslashes: bool) -> tuple[Places, Bytes, Sequence[tuple[Field, list[str]]]]:
    """The steps through a line, their literals, and the fields whose values are wanted, each with its tests."""
    steps: list[Step] = []
    fields: list[tuple[Field, list[str]]] = []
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
            ends_at_once |= backslashes and after[0] == '"' and pattern in (QUOTED, QUOTED_LOOSELY) and bool(token.role)
            reach = scanning.UP_TO_BYTE if ends_at_once else scanning.UP_TO_TEXT
            step, is_taken = Step(reach, len(literals), len(after.encode())), True
        elif token is PADDING:
            step = Step(scanning.SPACES)
        else:
            step = Step(scanning.UP_TO_END if " " in token.holds else scanning.UP_TO_BLANK)
        is_sure = step.reach in (scanning.UP_TO_BYTE, scanning.SPACES)
        tests = [each for each in (not is_sure and pattern, token.check) if each]
        if token.role or tests:
            step = step._replace(field=len(fields))
            fields.append((token, tests))
        steps.append(step)
    return np.array(steps, np.int32), np.frombuffer(literals, np.uint8), fields
