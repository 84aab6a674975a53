"""How a model fits on Loihi."""

from dataclasses import asdict, dataclass
from typing import Any

from numpy.typing import ArrayLike

from foveal.classifiers.base import Classifier
from foveal.hardware.circuit import Record
from foveal.hardware.loihi.deployment import Deployment
from foveal.hardware.loihi.inspection import LayerFit, inspect_layers
from foveal.hardware.support.errors import UnsupportedError


@dataclass(frozen=True)
class LoihiFit:
    cores: int
    chips: int
    layers: list[LayerFit]

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def deploy(model: Classifier, images: ArrayLike) -> LoihiFit:
    """Map a model onto Loihi, and watch its layers there on some images, in the emulator."""
    images = model.checked(images)
    circuit, steps, _ = model.form("loihi")
    try:
        deployment = Deployment(circuit, Record())
    except UnsupportedError as error:
        error.backend = "loihi"
        raise
    with deployment.simulator:
        layers = inspect_layers(deployment, model.inputs(images, circuit, steps), steps)
    return LoihiFit(deployment.cores, deployment.chips, layers)
