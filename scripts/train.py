"""Train the paper's CNN and save it:  python scripts/train.py [SOURCE] [MODEL]"""

import sys

import foveal

source = sys.argv[1] if len(sys.argv) > 1 else "sample"
path = sys.argv[2] if len(sys.argv) > 2 else "model.npz"

train, test = foveal.load_dataset(source)
model = foveal.SpikingCNN(preset="paper").fit(train.images, train.labels)
model.save(path)
print(f"{path}: {model.score(test.images, test.labels):.2%} of {len(test):,} test images")
