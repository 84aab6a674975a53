"""``foveal train``."""

from argparse import Namespace

from foveal.classifiers.base import Classifier
from foveal.classifiers.encoders import Encoder, make_encoder
from foveal.classifiers.scnn import SpikingCNN
from foveal.cli.output import Result, table
from foveal.data.files import check_writable
from foveal.data.sources import load_dataset
from hardware.progress import log


def scnn(options: Namespace) -> Result:
    model = SpikingCNN(
        _encoder(options),
        preset=options.preset,
        filters=options.filters,
        neuron=options.neuron,
        epochs=options.epochs,
        augment=options.augment,
        steps=options.steps,
        seed=options.seed,
    )
    _train(model, options)
    measured = model.training_
    rows = [
        ("validation accuracy, as rates", f"{measured['validation_accuracy_as_rates']:.2%}"),
        ("validation accuracy, as spikes", f"{measured['validation_accuracy']:.2%}"),
        ("images presented", f"{measured['n_images']:,}"),
        ("images per second", f"{measured['images_per_second']:,.0f}"),
    ]
    return Result({"model": options.out, **measured}, [*table(rows), f"saved {options.out}"])


def _encoder(options: Namespace) -> Encoder | None:
    if options.encoder is None and options.cells is None:
        return None
    return make_encoder(options.encoder or "rank-order", options.cells)


def _train(model: Classifier, options: Namespace) -> None:
    model.check_settings()
    out = check_writable(options.out)
    train, _ = load_dataset(options.data, size=options.size)
    train = train.limit(options.limit)
    log.info("training on %s images of %dx%d", f"{len(train):,}", *train.images.shape[1:])
    model.fit(train.images, train.labels, source=options.data)
    model.save(out)
