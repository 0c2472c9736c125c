"""Amounts of bytes as people type them."""

import re
from typing import NamedTuple

from trodden.errors import TroddenError

_AMOUNT = re.compile(r"(\d{1,15}(?:\.\d+)?) *(?:(%)|([kmgt]?)(i?)b?)")


class Amount(NamedTuple):
    """A share of some whole, or a number of bytes."""

    value: float
    is_share: bool

    @classmethod
    def parse(cls, name: str, text: str | float, has_sizes: bool = True) -> "Amount":
        found = _AMOUNT.fullmatch(str(text).strip().lower())
        if not found or (found[0] == found[1] and float(found[1])):
            raise TroddenError(f"{name} takes a share such as 50%, or a size with its unit such as 20kB, not {text!r}.")
        if found[2]:
            return cls(float(found[1]) / 100, True)
        if not has_sizes:
            raise TroddenError(f"This input has no sizes, so give {name} as a share such as 50%, not {text!r}.")
        return cls(float(found[1]) * (1024 if found[4] else 1000) ** " kmgt".index(found[3] or " "), False)

    def of(self, whole: float, times: int = 1) -> float:
        """That share of `whole`, or `times` that many bytes."""
        return self.value * (whole if self.is_share else times)
