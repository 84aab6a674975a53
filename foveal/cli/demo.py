"""``foveal demo``."""

from argparse import Namespace

from foveal.classifiers.scnn import SpikingCNN
from foveal.cli.output import Result
from foveal.cli.score import side_by_side
from foveal.data.sources import load_dataset
from foveal.experiments.evaluation import compare, evaluate
from hardware.progress import log

COMPARED_IMAGES = 50


def demo(_: Namespace) -> Result:
    train, test = load_dataset("sample")
    log.info("training the spiking CNN on %s digits under NengoDL", f"{len(train):,}")
    model = SpikingCNN(preset="paper").fit(train.images, train.labels, source="sample")
    score = evaluate(model, test.images, test.labels)
    log.info("running %d digits on each backend", COMPARED_IMAGES)
    few = test.limit(COMPARED_IMAGES)
    results = compare(model, few.images, few.labels)
    lines = [
        f"Spiking CNN: {score.accuracy:.1%} of {len(test):,} held-out digits, as spikes",
        "",
        *side_by_side(results),
    ]
    return Result({"scnn": score.as_dict(), "backends": [r.as_dict() for r in results]}, lines)
