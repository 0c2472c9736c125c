"""Amounts of bytes as people type them."""

import re
from typing import NamedTuple

from trodden.errors import TroddenError
from trodden.quantities import parse_bytes


class Amount(NamedTuple):
    """A share of some whole, or a number of bytes."""

    value: float
    is_share: bool

    @classmethod
    def parse(cls, name: str, text: str | float, has_sizes: bool = True) -> "Amount":
        text = str(text).strip()
        if share := re.fullmatch(r"(\d{1,15}(?:\.\d+)?) *%", text):
            return cls(float(share[1]) / 100, True)
        if (size := 0 if re.fullmatch(r"0(\.0*)?", text) else parse_bytes(text)) is None:
            raise TroddenError(f"{name} takes a share such as 50%, or a size with its unit such as 20kB, not {text!r}.")
        if not has_sizes:
            raise TroddenError(f"This input has no sizes, so give {name} as a share such as 50%, not {text!r}.")
        return cls(size, False)

    def of(self, whole: float, times: int = 1) -> float:
        """That share of `whole`, or `times` that many bytes."""
        return self.value * (whole if self.is_share else times)
