"""Limits on how far a small input may expand in memory or on disk."""

from dataclasses import dataclass
from pathlib import Path

from curate.errors import CurateError

MAX_EXPANSION_RATIO = 100
EXPANSION_SLACK_BYTES = 100_000_000
MAX_IN_MEMORY_BYTES = 2_000_000_000  # For data that must be decoded at once to reach one image.
ROW_COST_BYTES = 1000  # Approximate memory of one listed file or table row, without its labels.


@dataclass
class ExpansionBudget:
    """A running total of the bytes decoded from the file or directory at `path`."""

    path: Path | str
    stored_bytes: int
    used_bytes: int = 0

    @property
    def max_bytes(self) -> int:
        return MAX_EXPANSION_RATIO * self.stored_bytes + EXPANSION_SLACK_BYTES

    def charge_bytes(self, byte_count: int) -> None:
        """Add `byte_count` to the total, and raise `CurateError` if that exceeds `max_bytes`."""
        self.used_bytes += byte_count
        if self.used_bytes > self.max_bytes:
            raise CurateError(
                f"{self.path} expands to more than {self.max_bytes:,} bytes, which is over the limit "
                f"of {MAX_EXPANSION_RATIO} times its size. If it is valid, store it uncompressed."
            )
