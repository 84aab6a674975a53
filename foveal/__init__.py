"""Neuromorphic vision: a foveal-pit retina, and spiking networks that run on many backends."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from foveal import retina as retina
    from foveal.classifiers.answers import Answer as Answer
    from foveal.classifiers.answers import Answers as Answers
    from foveal.classifiers.encoders import DoG as DoG
    from foveal.classifiers.encoders import FoCal as FoCal
    from foveal.classifiers.encoders import Pixels as Pixels
    from foveal.classifiers.encoders import Prewitt as Prewitt
    from foveal.classifiers.encoders import RankOrder as RankOrder
    from foveal.classifiers.model_file import load as load
    from foveal.classifiers.scnn import SpikingCNN as SpikingCNN
    from foveal.classifiers.stdp import DiehlCook as DiehlCook
    from foveal.data.dataset import Dataset as Dataset
    from foveal.data.pictures import read_picture as read_picture
    from foveal.data.sources import load_dataset as load_dataset
    from foveal.data.sources import load_outliers as load_outliers
    from foveal.experiments.deployment import deploy as deploy
    from foveal.experiments.evaluation import compare as compare
    from foveal.experiments.evaluation import evaluate as evaluate
    from foveal.experiments.sweeps import sweep as sweep
    from foveal.report import figures as figures
    from foveal.report.page import write_report as write_report
    from foveal.report.sheet import encoding_sheet as encoding_sheet
    from foveal.spike_input import RankSpikes as RankSpikes
    from hardware import backends as backends
    from hardware.neurons import QuantizedLIF as QuantizedLIF
    from hardware.stock.dl import import_nengo_dl as import_nengo_dl
    from hardware.support.errors import FovealError as FovealError
    from hardware.support.threads import set_threads as set_threads
    from networks.diehl_cook.network import DiehlCookNetwork as DiehlCookNetwork
    from networks.diehl_cook.neurons import ConductanceLIF as ConductanceLIF
    from networks.diehl_cook.neurons import InhibitoryConnection as InhibitoryConnection
    from networks.diehl_cook.stdp import TripletSTDP as TripletSTDP

__version__ = "0.1.0"

# Each name is imported when it is first used, so that the command line starts at once.
_HOMES = {
    "foveal.classifiers.answers": ("Answer", "Answers"),
    "foveal.classifiers.encoders": ("DoG", "FoCal", "Pixels", "Prewitt", "RankOrder"),
    "foveal.classifiers.model_file": ("load",),
    "foveal.classifiers.scnn": ("SpikingCNN",),
    "foveal.classifiers.stdp": ("DiehlCook",),
    "foveal.data.dataset": ("Dataset",),
    "foveal.data.sources": ("load_dataset", "load_outliers"),
    "foveal.experiments.deployment": ("deploy",),
    "foveal.experiments.evaluation": ("compare", "evaluate"),
    "foveal.data.pictures": ("read_picture",),
    "foveal.experiments.sweeps": ("sweep",),
    "foveal.report.page": ("write_report",),
    "foveal.report.sheet": ("encoding_sheet",),
    "foveal.spike_input": ("RankSpikes",),
    "hardware": ("backends",),
    "hardware.stock.dl": ("import_nengo_dl",),
    "hardware.support.errors": ("FovealError",),
    "hardware.neurons": ("QuantizedLIF",),
    "hardware.support.threads": ("set_threads",),
    "networks.diehl_cook.network": ("DiehlCookNetwork",),
    "networks.diehl_cook.neurons": ("ConductanceLIF", "InhibitoryConnection"),
    "networks.diehl_cook.stdp": ("TripletSTDP",),
}
_MODULES = {name: module for module, names in _HOMES.items() for name in names}
_PACKAGES = {"figures": "foveal.report.figures", "retina": "foveal.retina"}
__all__ = [*_MODULES, *_PACKAGES]


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(_PACKAGES[name])
    if name in _MODULES:
        return getattr(import_module(_MODULES[name]), name)
    raise AttributeError(f"module 'foveal' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
