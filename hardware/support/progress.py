"""Progress bars and the log, both on standard error."""

import logging
import sys

from tqdm import tqdm

log = logging.getLogger("foveal")


def progress(description: str, total: int, done: int = 0, unit: str = "image") -> tqdm:
    """A bar for work that outlasts a second: in a terminal, or wherever the log is on."""
    terminal = sys.stderr.isatty()
    return tqdm(
        desc=description,
        total=total,
        initial=done,
        unit=unit,
        disable=not (terminal or log.isEnabledFor(logging.INFO)),
        delay=1 if terminal else 10,
        mininterval=0.1 if terminal else 10,
        leave=False,
    )


def announce(message: str) -> None:
    """Log something that is worth seeing even in a program that has not set up logging."""
    if log.level == logging.NOTSET and not log.isEnabledFor(logging.INFO):
        tqdm.write(message, file=sys.stderr)
    else:
        log.info("%s", message)
