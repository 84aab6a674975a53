"""Run a model on the Loihi emulator:  python scripts/deploy.py [MODEL] [SOURCE]"""

import sys

import foveal

model = foveal.load(sys.argv[1] if len(sys.argv) > 1 else "model.npz")
few = foveal.load_test_set(model, sys.argv[2] if len(sys.argv) > 2 else "sample", limit=20)

for label, answer in zip(few.labels, model.classify(few.images, backend="loihi"), strict=True):
    print(f"{label} is seen as {answer.label}, with confidence {answer.confidence:.2f}")
