"""``foveal train``."""

from argparse import Namespace

from foveal.classifiers.base import Classifier
from foveal.classifiers.checkup import Checkup
from foveal.classifiers.scnn import SpikingCNN
from foveal.classifiers.stdp import DiehlCook
from foveal.cli.output import Result, Unreadable, table
from foveal.cli.score import report
from foveal.data.arrays import check_size
from foveal.data.outputs import (
    MODEL,
    REPORT,
    check_output,
)
from foveal.data.sources import load_dataset
from foveal.experiments.evaluation import evaluate
from foveal.hardware.support.errors import FovealError

FIGURES = {
    "validation_accuracy_as_rates": ("validation accuracy, as rates", "{:.2%}"),
    "silent": ("training images without a spike", "{:.2%}"),
    "n_images": ("images presented", "{:,}"),
    "images_per_second": ("images per second", "{:,.0f}"),
    "presentations_per_second": ("presentations per second", "{:,.0f}"),
}


def scnn(options: Namespace) -> Result:
    model = SpikingCNN(
        options.encoder,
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
        options.encoder,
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


def _train(model: Classifier, options: Namespace) -> Result:
    given = {name: getattr(options, name) for name in ("cells", "orientations", "deskew")}
    model.set_params(**{f"encoder__{k}": value for k, value in given.items() if value is not None})
    model.check_settings()
    if options.size is not None:
        model.check_size(check_size(options.size))
    out, unreadable = check_output(options.out, MODEL, inputs=[options.data]), Unreadable()
    if options.report is not None:
        check_output(options.report, REPORT, inputs=[options.data, out])
    train, test = load_dataset(options.data, size=options.size, on_unreadable=unreadable)
    train = train.limit(options.limit)
    model.fit(
        train.images, train.labels, source=options.data, checkpoint=out, resume=options.resume
    )
    model.save(out)
    if options.report is not None:
        if not len(test) or not len(test := test[~model.has_seen(test.images)]):
            raise FovealError(f"saved {out}, but there are no held-out images to report on")
        results = [evaluate(model, test.images, test.labels)]
        report(options.report, model, test, results, f"{out.name} on held-out images")
    measured = model.training_
    rows = [
        (title, form.format(measured[key]))
        for key, (title, form) in FIGURES.items()
        if key in measured
    ]
    checkup = Checkup(**measured["measured"])
    rows.insert(0, (f"accuracy as spikes, on {checkup.images}", f"{checkup.accuracy:.2%}"))
    lines = [*table(rows), f"saved {options.out}"]
    return Result({"model": options.out, **measured}, lines, unreadable.status)
