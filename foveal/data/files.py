"""Reads archives of arrays without trusting them."""

import math
import os
import zipfile
import zlib
from pathlib import Path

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
