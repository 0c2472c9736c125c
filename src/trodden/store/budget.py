"""How many requests a memory budget allows at each step."""

from dataclasses import dataclass

from trodden.errors import TroddenError
from trodden.quantities import parse_bytes

DEFAULT_MEMORY = "2GB"
FIXED_BYTES = 375 * 10**6  # Python, its libraries, and the chunks being parsed
FEWEST_BOT_ROWS = 1_000_000
FEWEST_ROWS = 80_000  # smaller steps would cost much time and save little memory


@dataclass(frozen=True)
class Budget:
    block_rows: int
    """Raw requests that are cleaned together."""
    resident_rows: int
    """Clean requests that may stay in memory. Past this, all of them go to disk."""
    bucket_rows: int

    @property
    def slice_rows(self) -> int:
        """The most of a bucket to load at once. Only a bucket well over its share, as with a huge visitor, is cut."""
        return self.bucket_rows * 5 // 4

    @property
    def narrow_rows(self) -> int:
        """The rows to load at once where only a few columns of numbers are wanted."""
        return self.bucket_rows * 8

    @property
    def resident_views(self) -> int:
        """Page views that may be worked on all at once."""
        return self.resident_rows

    @property
    def bot_rows(self) -> int:
        """The rows that may count bots' requests for each page on each day."""
        return max(self.resident_rows, FEWEST_BOT_ROWS)

    @classmethod
    def of(cls, memory: str | None) -> "Budget":
        if (total := parse_bytes(memory or DEFAULT_MEMORY)) is None:
            raise TroddenError(f"--memory takes a size such as 800MB or 4GB, not {memory!r}.")
        spare = max(total - FIXED_BYTES, total // 8)
        block_rows, bucket_rows = (min(max(spare // 1500, FEWEST_ROWS), 1_000_000), max(spare // 1600, FEWEST_ROWS))
        return cls(block_rows, resident_rows=spare // 450, bucket_rows=bucket_rows)
