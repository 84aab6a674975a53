"""Every encoder on both networks, as Markdown:  python scripts/encoder_table.py DIGITS OUTLIERS"""

import sys

import numpy as np

import foveal

TRAINING_IMAGES = 12_000
ENCODERS = (
    foveal.Pixels(),
    foveal.Pixels(deskew=True),
    foveal.Pixels(stride=2),
    foveal.Prewitt(),
    foveal.Prewitt(stride=2),
    foveal.Prewitt(stride=2, orientations=4),
    foveal.DoG(),
    foveal.RankOrder(),
    foveal.FoCal(),
    foveal.FoCal(cells=foveal.retina.CELLS),
)

train, test = foveal.load_dataset(sys.argv[1])
train = train.limit(TRAINING_IMAGES)
outliers = foveal.load_outliers(sys.argv[2], size=(28, 28), limit=2000)
noise = np.random.default_rng(0).normal(0, 20, test.images.shape)
noisy, faint = np.clip(np.rint(test.images + noise), 0, 255).astype(np.uint8), test.images // 4

for model in (foveal.SpikingCNN(preset="paper", epochs=5), foveal.DiehlCook(epochs=3)):
    print(f"\n{model}\n")
    print("| Encoder | Accuracy | Spikes | Outliers rejected | AUROC | Noise | Low contrast |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for encoder in ENCODERS:
        model.set_params(encoder=encoder).fit(train.images, train.labels)
        clean = foveal.evaluate(model, test.images, test.labels, outliers=outliers)
        print(
            f"| {encoder} | {clean.accuracy:.1%} | {clean.costs.spikes:,.0f} "
            f"| {clean.outliers_rejected:.1%} | {clean.auroc:.3f} "
            f"| {model.score(noisy, test.labels):.1%} | {model.score(faint, test.labels):.1%} |",
            flush=True,
        )
