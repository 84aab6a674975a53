"""Time every feature, on one thread unless a line says otherwise, with ratios from the same run.

    python scripts/benchmark.py [SECTION ...] [--data SOURCE] [--pictures FOLDER]
                                [--peers FOLDER --peers-python PYTHON]

Run nothing else meanwhile. docs/benchmarks.md explains the sections and the peers.
"""

import argparse
import tempfile
import warnings
from pathlib import Path

from benchmarks import commands, inference, low_latency, outside, retina, training
from benchmarks.harness import Bench

import foveal

SECTIONS = {
    "encoders": retina.encoders,
    "focal": retina.focal,
    "cnn": inference.cnn,
    "sizes": inference.sizes,
    "scaling": inference.scaling,
    "gpu": inference.gpu,
    "stdp": training.stdp,
    "stdp-simulators": training.stdp_simulators,
    "descent": training.descent,
    "low-latency": low_latency.inference,
    "low-latency-training": low_latency.training,
    "events": low_latency.events,
    "nengo": outside.nengo_networks,
    "nir": outside.nir_file,
    "board-readout": outside.board_readout,
    "files": commands.files,
    "photos": commands.photos,
    "commands": commands.commands,
}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
parser.add_argument("--data", default="sample", help="digits; the peers need a folder of IDX files")
parser.add_argument("--pictures", type=Path, help="photographs; default: parts of scikit-learn's")
parser.add_argument("--peers", type=Path, help="holds the programs that docs/benchmarks.md names")
parser.add_argument("--peers-python", default="python", help="a Python that can run those")
options = parser.parse_args()
if unknown := set(options.sections) - SECTIONS.keys():
    parser.error(f"there is no section {', '.join(unknown)}")

warnings.simplefilter("ignore")
foveal.set_threads(1)
with tempfile.TemporaryDirectory() as scratch:
    bench = Bench(
        options.data, options.pictures, options.peers, options.peers_python, Path(scratch)
    )
    for name in options.sections or SECTIONS:
        print(f"\n{name}", flush=True)
        SECTIONS[name](bench)
