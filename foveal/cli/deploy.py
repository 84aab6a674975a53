"""``foveal deploy``."""

from argparse import Namespace
from typing import Any

import numpy as np

from foveal.classifiers.base import Classifier
from foveal.classifiers.model_file import load
from foveal.cli.output import Result, Unreadable, table
from foveal.cli.score import test_images
from foveal.data.patches import photo_patches
from foveal.data.sources import load_dataset
from foveal.experiments import deployment
from foveal.hardware import get_backend
from foveal.hardware.loihi.inspection import LayerFit
from foveal.hardware.support.errors import FovealError
from foveal.hardware.support.progress import log

HEADINGS = (
    "layer", "neurons", "block", "cores", "headroom", "fullest", "rounding", "weights lost",
    "overflows", "mean Hz", "peak Hz",
)  # fmt: skip


def deploy(options: Namespace) -> Result:
    backend = get_backend(options.backend)
    if not backend.loihi_only:
        raise FovealError(f"deploy runs on loihi-fast, loihi or loihi-chip, not {options.backend}")
    backend.require()
    model = load(options.model)
    unreadable = Unreadable()
    images, labels = _trial_images(model, options, unreadable)
    fit = deployment.deploy(model, images)

    expected, answers = model.classify(images), model.classify(images, backend=options.backend)
    agreement = float(np.mean(answers.labels == expected.labels))
    trial: dict[str, Any] = {"backend": options.backend, "n_images": len(images)}
    trial["agreement"] = agreement
    summary = f"trial of {len(images)} images on {options.backend}: {agreement:.1%} as on fast"
    if labels is not None:
        trial["accuracy"] = float(answers.correct(labels).mean())
        summary += f", {trial['accuracy']:.1%} right"
    lines = [
        f"{options.model} takes {fit.cores} core{'s' * (fit.cores > 1)} "
        f"on {fit.chips} chip{'s' * (fit.chips > 1)}",
        "",
        *table([HEADINGS, *map(_row, fit.layers)]),
        "",
        summary,
    ]
    return Result(fit.as_dict() | {"trial": trial}, lines, unreadable.status)


def _trial_images(
    model: Classifier, options: Namespace, unreadable: Unreadable
) -> tuple[np.ndarray, np.ndarray | None]:
    if options.data is not None:
        test = test_images(model, options, unreadable)
        return test.images, test.labels
    if model.preparation_ == "digit":
        return load_dataset("sample")[1].limit(options.limit).images, None
    log.info("trying patches of photographs; give --data to try images of the model's classes")
    return photo_patches(options.limit, model.size_), None


def _row(layer: LayerFit) -> tuple[object, ...]:
    fullest = min(layer.headroom, key=layer.headroom.__getitem__)
    return (
        layer.name,
        f"{layer.neurons:,}",
        "x".join(map(str, layer.block)),
        layer.cores,
        f"{layer.headroom[fullest]:.0%}",
        fullest.replace("_", " "),
        f"{layer.rounding_error:.1%}",
        f"{layer.weights_lost:.1%}",
        f"{layer.overflows:.3g}",
        f"{layer.mean_rate:.1f}",
        f"{layer.peak_rate:.0f}",
    )
