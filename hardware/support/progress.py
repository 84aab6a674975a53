"""Progress bars and the log, both on standard error."""

import logging
import sys

from tqdm import tqdm

log = logging.getLogger("foveal")


def shows_progress() -> bool:
    """Bars show in a terminal, or wherever the log is on."""
    return sys.stderr.isatty() or log.isEnabledFor(logging.INFO)


def progress(description: str, total: int, done: int = 0, unit: str = "image") -> tqdm:
    """A bar for work that outlasts a second."""
    terminal = sys.stderr.isatty()
    return tqdm(
        desc=description,
        total=total,
        initial=done,
        unit=unit,
        disable=not shows_progress(),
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
