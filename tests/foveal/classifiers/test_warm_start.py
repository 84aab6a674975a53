import json

import numpy as np
import pytest
from PIL import Image
from sklearn.base import clone

import foveal
from foveal import FovealError, SpikingCNN
from foveal.data.arrays import fingerprints


def on_paper(images):
    """Twice the size, dark on white, and slanted, which the first model has not met."""
    slant = (1, 0.7, -20, 0, 1, 0)
    large = (Image.fromarray(image).resize((56, 56)) for image in images)
    return 255 - np.array([each.transform((56, 56), Image.AFFINE, slant) for each in large])


@pytest.fixture(scope="module")
def unseen(cnn, digits):
    return digits[0][~cnn.has_seen(digits[0].images)]


def test_fine_tuning_learns_another_hand_and_keeps_the_first(cnn, unseen, digits):
    own, test = unseen.limit(400), digits[1]
    tuned = SpikingCNN(warm_start=cnn).fit(on_paper(own.images), own.labels)
    slanted = cnn.prepare(on_paper(test.images))
    assert tuned.score(slanted, test.labels) > cnn.score(slanted, test.labels) + 0.05
    assert tuned.score(test.images, test.labels) > cnn.score(test.images, test.labels) - 0.03
    assert tuned.classify(slanted).rejected.mean() < 0.05
    assert (tuned.size_, tuned.preparation_) == ((28, 28), "digit")
    assert tuned.has_seen(digits[0].limit(2000).images).all()
    assert tuned.has_seen(tuned.prepare(on_paper(own.images))).all()


def test_new_classes_learn_faster_from_trained_layers(cnn, unseen, digits):
    def named(data):
        data = data[np.isin(data.labels, (2, 3, 5, 8))]
        return data.images, np.where(
            data.labels == 2, "2", np.char.add("x", data.labels.astype(str))
        )

    images, labels = (each[:60] for each in named(unseen.limit(200)))
    settings = {"preset": "paper", "epochs": 10}
    warm = SpikingCNN(warm_start=cnn, **settings).fit(images, labels)
    cold = SpikingCNN(**settings).fit(images, labels)
    assert warm.classes_.tolist() == ["2", "x3", "x5", "x8"]
    assert warm.score(*named(digits[1])) > max(cold.score(*named(digits[1])), 0.8)


def test_validation_avoids_what_the_first_model_learned_from(cnn, cnn_file, digits, caplog):
    seen = digits[0][cnn.has_seen(digits[0].images)]
    learned = seen[~np.isin(fingerprints(seen.images), cnn.validated_)]
    assert len(learned) == 1800
    more = digits[0].limit(2500)
    tuned = SpikingCNN(warm_start=cnn_file, epochs=1, seed=1).fit(more.images, more.labels)
    assert tuned.training_["measured"]["n_images"] == len(tuned.validated_) == 250
    assert not np.isin(fingerprints(learned.images), tuned.validated_).any()
    assert "may be too high" not in caplog.text

    few = learned.limit(100)
    assert not len(SpikingCNN(warm_start=cnn, epochs=1).fit(few.images, few.labels).validated_)
    assert "may be too high" in caplog.text


def test_true_goes_on_from_the_model_itself(cnn, cnn_file, unseen, digits):
    few, test = (data[data.labels > 6] for data in (unseen.limit(100), digits[1]))
    model = foveal.load(cnn_file).set_params(warm_start=True, epochs=1).fit(few.images, few.labels)
    assert model.classes_.tolist() == [7, 8, 9]
    assert model.score(test.images, test.labels) > 0.93
    np.testing.assert_allclose(model.parameters_.readout, cnn.parameters_.readout[7:], atol=0.01)


def test_the_command_prepares_pictures_and_keeps_no_path(cnn_file, unseen, tmp_path, run, refused):
    few, folder, out = unseen.limit(80), tmp_path / "pages", tmp_path / "tuned.npz"
    for k, (page, label) in enumerate(zip(on_paper(few.images), few.labels, strict=True)):
        (folder / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(page).save(folder / str(label) / f"{k}.png")
    command = ("train", "scnn", "--data", folder, "--from", cnn_file, "--epochs", 1)
    status, _, errors = run(*command, "--out", out)
    assert (status, "fine-tuning 8c3-p2-16c3-p2-32c3-p2" in errors) == (0, True)
    assert json.loads(run("evaluate", out, "--data", folder, "--json")[1])["n_images"] == 10
    with np.load(out) as archive:
        assert cnn_file.parent.name.encode() not in archive["header"].tobytes()
    assert "also uses it" in refused(*command, "--out", cnn_file)
    assert "takes 28x28 images, not 32x32" in refused(*command, "--size", 32, "--out", out)


def test_what_the_weights_fix_cannot_be_changed(cnn, unseen, tmp_path):
    few = unseen.limit(40)
    for model, message in [
        (
            SpikingCNN(warm_start=cnn, layers="8c3"),
            "has the layers 8c3-p2-16c3-p2-32c3-p2, not 8c3",
        ),
        (SpikingCNN("dog", warm_start=cnn), "has the encoder rank-order, not dog"),
        (SpikingCNN(warm_start=cnn, tau_rc=0.05), "has the tau_rc 0.02, not 0.05"),
        (SpikingCNN(warm_start="digits-stdp"), "not from a DiehlCook"),
        (SpikingCNN(warm_start="digts"), "did you mean 'digits'"),
        (clone(SpikingCNN(warm_start=cnn)), "give them its file"),
    ]:
        with pytest.raises(FovealError, match=message):
            model.fit(few.images, few.labels)
    itself = foveal.load("digits").set_params(warm_start=True)
    with pytest.raises(FovealError, match="give warm_start one"):
        foveal.sweep(itself, {"epochs": [1]}, out=tmp_path / "runs.csv")


def test_a_checkpoint_belongs_to_the_weights_that_it_started_from(cnn, unseen, tmp_path):
    few, stem = unseen.limit(40), tmp_path / "model"
    SpikingCNN(warm_start=cnn, epochs=1).fit(few.images, few.labels, checkpoint=stem)
    other = cnn.with_parameters(readout=2 * cnn.parameters_.readout)
    with pytest.raises(FovealError, match="other settings or data"):
        SpikingCNN(warm_start=other, epochs=1).fit(
            few.images, few.labels, checkpoint=stem, resume=True
        )
