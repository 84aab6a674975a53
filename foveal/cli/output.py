"""What commands print."""

import logging
from collections.abc import Sequence
from typing import Any, NamedTuple


class Result(NamedTuple):
    """A command's outcome: as data for ``--json``, and as lines for people."""

    data: Any
    lines: Sequence[str]
    status: int = 0


class LogFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        return level + plain(record.getMessage())


def table(rows: Sequence[Sequence[object]], *, left: int = 1) -> list[str]:
    """Aligned columns: the first `left` of them to the left, and the rest to the right."""
    cells = [[plain(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if k < left else cell.rjust(width)
            for k, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in cells
    ]


def plain(text: str) -> str:
    """The text with its control characters spelt out, so that a name cannot steer a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
