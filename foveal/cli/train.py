"""``foveal train``."""

from argparse import Namespace

from foveal.classifiers.base import Classifier
from foveal.classifiers.encoders import Encoder, make_encoder
from foveal.classifiers.scnn import SpikingCNN
from foveal.classifiers.stdp import DiehlCook
from foveal.cli.output import Result, table
from foveal.data.files import check_writable
from foveal.data.sources import load_dataset
from hardware.progress import log

FIGURES = {
    "validation_accuracy_as_rates": ("validation accuracy, as rates", "{:.2%}"),
    "validation_accuracy": ("validation accuracy, as spikes", "{:.2%}"),
    "silent": ("training images without a spike", "{:.2%}"),
    "n_images": ("images presented", "{:,}"),
    "images_per_second": ("images per second", "{:,.0f}"),
    "presentations_per_second": ("presentations per second", "{:,.0f}"),
}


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
    return _train(model, options)


def stdp(options: Namespace) -> Result:
    model = DiehlCook(
        _encoder(options),
        preset=options.preset,
        n_neurons=options.neurons,
        epochs=options.epochs,
        learning_rate=options.learning_rate,
        reset=options.reset,
        readout=options.readout,
        backend=options.backend,
        seed=options.seed,
    )
    return _train(model, options)


def _encoder(options: Namespace) -> Encoder | None:
    if options.encoder is None and options.cells is None:
        return None
    return make_encoder(options.encoder or "rank-order", options.cells)


def _train(model: Classifier, options: Namespace) -> Result:
    model.check_settings()
    out = check_writable(options.out)
    train, _ = load_dataset(options.data, size=options.size)
    train = train.limit(options.limit)
    log.info("training on %s images of %dx%d", f"{len(train):,}", *train.images.shape[1:])
    model.fit(train.images, train.labels, source=options.data)
    model.save(out)
    measured = model.training_
    rows = [
        (title, form.format(measured[key]))
        for key, (title, form) in FIGURES.items()
        if key in measured
    ]
    return Result({"model": options.out, **measured}, [*table(rows), f"saved {options.out}"])
