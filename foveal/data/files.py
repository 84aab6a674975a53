"""Reading archives without trusting them, and writing files without losing the earlier ones."""

import math
import os
import secrets
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from foveal.hardware.support.errors import FovealError
from foveal.hardware.support.memory import check_memory

PathLike = str | os.PathLike[str]


def read_npz(path: Path) -> dict[str, np.ndarray]:
    """Every array of an ``.npz`` file. Nothing is unpickled."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [m for m in archive.infolist() if m.filename.endswith(".npy")]
            return {m.filename.removesuffix(".npy"): _read_member(archive, m) for m in members}
    except FovealError as error:
        raise FovealError(f"cannot read {path}: {error}") from None
    except OSError as error:
        raise FovealError(f"cannot read {path}: {error.strerror or error}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, SyntaxError):
        raise FovealError(f"{path} is truncated, damaged or not an .npz file") from None


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> np.ndarray:
    with archive.open(member) as stream:
        if np.lib.format.read_magic(stream) == (1, 0):
            shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
        else:
            shape, _, dtype = np.lib.format.read_array_header_2_0(stream)
        if dtype.hasobject:
            raise FovealError(f"{member.filename} holds Python objects; save numbers or strings")
        # Deflate packs at most 1,032 bytes into one, whatever size the directory states.
        if math.prod(shape) * dtype.itemsize > min(member.file_size, 1032 * member.compress_size):
            raise FovealError(f"{member.filename} claims the shape {shape}, but holds less")
        check_memory(member.filename, math.prod(shape) * dtype.itemsize, "save a part of it")
        stream.seek(0)
        return np.lib.format.read_array(stream, allow_pickle=False)


def check_writable(path: PathLike) -> Path:
    """Fail now, and not after the work, if `path` cannot be written."""
    path = Path(path).expanduser()
    with _draft_for(path):
        return path


def check_output(path: PathLike, inputs: Iterable[PathLike | None]) -> Path:
    """As `check_writable`, for a command that must not write over what it reads."""
    path = check_writable(path)
    if any(Path(given).expanduser().resolve() == path.resolve() for given in inputs if given):
        raise FovealError(f"cannot write {path}: this command also uses it for something else")
    return path


def make_folder(path: PathLike) -> Path:
    path = Path(path).expanduser()
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FovealError(f"cannot make the folder {path}: {error.strerror}") from None
    return path


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """A stream whose content takes the place of `path` only once it is complete."""
    path = Path(path).expanduser()
    with _draft_for(path) as (draft, stream):
        yield stream
        stream.flush()
        os.fsync(stream.fileno())
        stream.close()
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path.resolve())


@contextmanager
def _draft_for(path: Path) -> Iterator[tuple[Path, BinaryIO]]:
    try:
        if path.exists() and not path.is_file():
            kind = "a folder" if path.is_dir() else "not an ordinary file"
            raise FovealError(f"cannot write {path}: it is {kind}")
        if path.exists() and not os.access(path, os.W_OK):
            raise FovealError(f"cannot write {path}: it is read-only")
        if not path.parent.is_dir():
            raise FovealError(f"cannot write {path}: there is no folder {path.parent}")
        draft = path.resolve().with_name(f".foveal-{secrets.token_hex(4)}.part")
        try:
            with draft.open("xb") as stream:
                yield draft, stream
        finally:
            if draft.exists():
                draft.unlink()
    except OSError as error:
        raise FovealError(f"cannot write {path}: {error.strerror or error}") from None
