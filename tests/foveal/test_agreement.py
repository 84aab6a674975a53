"""The backends' promise, with trained models and enough images for 99.5% to be missed."""

import numpy as np
import pytest

import foveal


@pytest.mark.parametrize(("kind", "n_images"), [("cnn", 1000), ("stdp", 400)])
def test_fast_and_tensorflow_match_the_reference(kind, n_images, digits, request):
    model, backends = request.getfixturevalue(kind), ["reference", "fast", "tensorflow"]
    truth, *others = foveal.compare(model, digits[1], backends=backends, limit=n_images)
    assert (truth.n_images, truth.accuracy > 0.75) == (n_images, True)
    for result in others:
        assert np.mean(result.answers.labels == truth.answers.labels) >= 0.995
        assert result.spikes_by_layer == pytest.approx(truth.spikes_by_layer, rel=0.01)


def test_loihi_fast_equals_the_emulator(cnn, digits):
    stock, ours = foveal.compare(cnn, digits[1], backends=["loihi", "loihi-fast"], limit=200)
    np.testing.assert_array_equal(ours.answers.labels, stock.answers.labels)
    np.testing.assert_equal(ours.totals, stock.totals)
