"""``foveal demo``."""

from argparse import Namespace

from foveal.classifiers.scnn import SpikingCNN
from foveal.classifiers.stdp import DiehlCook
from foveal.cli.output import Result
from foveal.cli.score import side_by_side
from foveal.data.patches import photo_patches
from foveal.data.sources import load_dataset
from foveal.experiments.evaluation import compare, evaluate
from foveal.hardware.support.progress import log

COMPARED_IMAGES = 50


def demo(_: Namespace) -> Result:
    train, test = load_dataset("sample")
    log.info("the spiking CNN, under NengoDL")
    model = SpikingCNN(preset="paper").fit(train.images, train.labels, source="sample")
    score = evaluate(model, test.images, test.labels)
    log.info("running %d digits on each backend", COMPARED_IMAGES)
    few = test.limit(COMPARED_IMAGES)
    results = compare(model, few.images, few.labels)

    log.info("the Diehl-Cook network, by STDP")
    stdp = DiehlCook(preset="paper").fit(train.images, train.labels, source="sample")
    patches = photo_patches(len(test), stdp.size_)
    stdp_score = evaluate(stdp, test.images, test.labels, outliers=patches)
    lines = [
        f"Spiking CNN: {score.accuracy:.1%} of {len(test):,} held-out digits, as spikes",
        "",
        *side_by_side(results),
        "",
        f"Diehl-Cook, 100 neurons: {stdp_score.accuracy:.1%} of the same digits; it rejects "
        f"{stdp_score.rejected:.1%} of them, and {stdp_score.outliers_rejected:.1%} of "
        f"{len(patches):,} patches of photographs",
    ]
    figures = {"scnn": score.as_dict(), "stdp": stdp_score.as_dict()}
    return Result(figures | {"backends": [result.as_dict() for result in results]}, lines)
