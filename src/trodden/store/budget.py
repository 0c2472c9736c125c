"""How many requests a memory budget allows at each step."""

import re
from dataclasses import dataclass

from trodden.errors import TroddenError

DEFAULT_MEMORY = "2GB"
LEAST_BYTES = 500 * 10**6


@dataclass(frozen=True)
class Budget:
    block_rows: int
    """Raw requests that are cleaned together."""
    resident_rows: int
    """Clean requests that may stay in memory. Past this, all of them go to disk."""
    bucket_rows: int

    @classmethod
    def of(cls, memory: str | None) -> "Budget":
        size = re.fullmatch(r"(\d+(?:\.\d+)?) *([MGT])(i?)B?", (memory or DEFAULT_MEMORY).strip(), re.IGNORECASE)
        if not size:
            raise TroddenError(f"--memory takes a size such as 800MB or 4GB, not {memory!r}.")
        total = int(float(size[1]) * (1024 if size[3] else 1000) ** ("MGT".index(size[2].upper()) + 2))
        if total < LEAST_BYTES:
            raise TroddenError("--memory must be at least 500MB: Python and its libraries take half of that.")
        spare = total - LEAST_BYTES * 3 // 4
        return cls(block_rows=min(spare // 1500, 1_000_000), resident_rows=spare // 450, bucket_rows=spare // 1600)
