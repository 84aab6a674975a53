"""Run a model on every installed simulator:  python scripts/compare.py [MODEL] [SOURCE]"""

import sys

import foveal

model = sys.argv[1] if len(sys.argv) > 1 else "model.npz"
source = sys.argv[2] if len(sys.argv) > 2 else "sample"

for result in foveal.compare(model, source, limit=20):
    print(
        f"{result.backend:12} accuracy {result.accuracy:.0%}, agreement {result.agreement:.0%}, "
        f"{result.images_per_second:,.0f} images per second"
    )
