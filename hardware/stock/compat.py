"""Imports TensorFlow, NengoDL and numba-cuda, with the fixes that they need today."""

import functools
import importlib.util
import logging
import os
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import SimpleNamespace
from typing import Any

import numpy as np
from foveal.hardware.portable.compat import modules_replaced
from foveal.hardware.support.errors import MissingDependencyError

ADD_NENGO_DL = (
    "NengoDL is not installed; add it with: pip install 'setuptools<81' wheel && "
    "pip install --no-build-isolation nengo-dl==3.6.0"
)


def nengo_dl_missing() -> str | None:
    if importlib.util.find_spec("nengo_dl"):
        return None
    if sys.platform == "win32":
        return "NengoDL cannot be installed on Windows beside this TensorFlow; use WSL 2"
    return ADD_NENGO_DL


@functools.cache
def import_tensorflow() -> Any:
    """Import TensorFlow quietly, and in such a way that NengoDL can follow it."""
    os.environ["TF_USE_LEGACY_KERAS"] = "1"
    # TensorFlow turns oneDNN on only for some CPUs, but it trains half as fast again on others.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    with _importing_quietly():
        import tensorflow as tf
        import tf_keras  # noqa: F401 - it would otherwise warn of itself when it is first used

        _set_up_gpus(tf)
    tf.get_logger().setLevel(logging.ERROR)
    return tf


@functools.cache
def import_nengo_dl() -> Any:
    """Import NengoDL on Keras 2, quietly."""
    if missing := nengo_dl_missing():
        raise MissingDependencyError(missing)
    from unittest import mock

    tf = import_tensorflow()
    log_level = os.environ.get("TF_CPP_MIN_LOG_LEVEL", "3")
    with _importing_quietly():
        if not tf.keras.Model.__module__.startswith("tf_keras"):
            raise MissingDependencyError(
                "TensorFlow was already started with Keras 3, and NengoDL needs Keras 2; "
                "set TF_USE_LEGACY_KERAS=1 before importing tensorflow"
            )
        from tf_keras.src.engine import functional
        from tf_keras.src.layers.normalization import batch_normalization, batch_normalization_v1

        layers = SimpleNamespace(
            BatchNormalizationV1=batch_normalization_v1.BatchNormalization,
            BatchNormalizationV2=batch_normalization.BatchNormalization,
        )
        # NengoDL starts a second TensorFlow in a subprocess, only to ask whether it sees a GPU.
        no_gpu = not tf.config.list_physical_devices("GPU")
        with (
            modules_replaced({"keras.engine.functional": functional, "keras.layers": layers}),
            mock.patch("subprocess.call", return_value=no_gpu),
        ):
            import nengo_dl
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = log_level  # NengoDL overwrites it
    tf.get_logger().setLevel(logging.ERROR)
    return nengo_dl


def _set_up_gpus(tf: Any) -> None:
    # TF32 keeps 10 bits of a float's 23, which moves spikes away from the reference's.
    tf.config.experimental.enable_tensor_float_32_execution(False)
    for gpu in tf.config.list_physical_devices("GPU"):
        # Otherwise the first process takes the whole card. It is an error to ask if the user's
        # program has already started the GPU or divided it up, and then its choice stands.
        with suppress(RuntimeError, ValueError):
            tf.config.experimental.set_memory_growth(gpu, True)


@functools.cache
def import_numba_cuda() -> Any:
    """Import numba-cuda, which looks for a function that NumPy 2.5 removed."""
    vars(np).setdefault("row_stack", lambda arrays: np.vstack(arrays))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        from numba import cuda
    return cuda


@contextmanager
def _importing_quietly() -> Iterator[None]:
    """TensorFlow's C++ writes to standard error before it reads its own log level."""
    sys.stderr.flush()
    original = os.dup(2)
    with tempfile.TemporaryFile() as sink, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        os.dup2(sink.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original, 2)
            os.close(original)
