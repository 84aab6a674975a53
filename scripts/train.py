"""Train the paper's CNN and save it:  python scripts/train.py [SOURCE] [MODEL]"""

import sys

import foveal

source = sys.argv[1] if len(sys.argv) > 1 else "sample"
path = sys.argv[2] if len(sys.argv) > 2 else "model.npz"

model = foveal.train(foveal.SpikingCNN(preset="paper"), source, out=path)
result = foveal.evaluate(model, source)
print(f"{path}: {result.accuracy:.2%} of {result.n_images:,} test images")
