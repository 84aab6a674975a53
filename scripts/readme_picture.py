"""Draw docs/pipeline.png, one digit's way through `digits-small`."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import foveal

model, (_, test) = foveal.load("digits-small"), foveal.load_dataset("sample")
image = test.images[test.labels == 5][1:2]

figure = Figure((11, 2.4), layout="constrained")
given, encoded, raster, output = figure.subplots(1, 4, width_ratios=(1, 1, 1.7, 1.7))
for axes, picture, title, colours in (
    (given, image[0], "image", "gray"),
    (encoded, model.encoder_(image)[0], "retina's rank code", "magma"),
):
    axes.imshow(picture, cmap=colours)
    axes.set(title=title, xticks=[], yticks=[])
raster.scatter(*np.nonzero(model.spikes(image)["conv3"][0]), s=5, marker="|", color="black")
raster.set(title="spikes of the last layer", xlabel="ms", xlim=(0, 60), yticks=[])
traces = model.traces(image)[0]
output.plot(traces, color="0.75", linewidth=1)
output.plot(traces[:, model.predict(image)[0]], color="#d1495b", label=str(model.predict(image)[0]))
output.set(title="output for each class", xlabel="ms", xlim=(0, 60), yticks=[])
output.legend(loc="upper left")
figure.savefig(Path(__file__).parents[1] / "docs" / "pipeline.png", dpi=90)
