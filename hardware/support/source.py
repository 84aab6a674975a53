"""Tells this copy of the source code from any other, even one with the same version number."""

import hashlib
from importlib import import_module
from pathlib import Path

PACKAGES = ("foveal", "foveal.hardware", "foveal.networks")


def _digest() -> str:
    # In a wheel the first folder holds the other two, and in a checkout they lie beside it.
    folders = [Path(import_module(name).__path__[0]) for name in PACKAGES]
    files = {path for folder in folders for path in folder.rglob("[!.]*.py")}
    # Git on Windows changes the ends of lines.
    texts = sorted(path.read_bytes().replace(b"\r\n", b"\n") for path in files)
    return hashlib.blake2b(b"\0".join(texts), digest_size=6).hexdigest()


SOURCE_DIGEST = _digest()
