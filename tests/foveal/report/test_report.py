import re

import numpy as np
from sklearn.metrics import confusion_matrix

import foveal
from foveal import figures


def test_the_page_stands_alone(run, refused, stdp, tmp_path):
    model, page = tmp_path / "m.npz", tmp_path / "page.html"
    stdp.save(model)
    assert run("compare", model, "--backends", "fast,loihi-fast", "--report", page)[0] == 0
    html = page.read_text(encoding="utf-8")
    assert {link[:22] for link in re.findall(r'(?:src|href)="([^"]*)', html)} == {
        "data:image/png;base64,"
    }
    assert all(text in html for text in ("Weight maps", "Confusion matrix", "loihi-fast</th>"))
    assert "also uses it" in refused("evaluate", model, "--report", model)


def test_figures_show_the_data(stdp, digits):
    test = digits[1].limit(200)
    result = foveal.evaluate(stdp, test.images, test.labels)
    given = np.where(result.answers.rejected, 10, result.answers.labels)
    shown = np.zeros((11, 11), int)
    for text in figures.confusion_matrix(result).axes[0].texts:
        shown[text.get_position()[::-1]] = int(text.get_text())
    np.testing.assert_array_equal(shown, confusion_matrix(test.labels, given, labels=range(11)))

    assert len(figures.weight_maps(stdp).axes[0].patches) == 10
    dots = figures.spike_rasters(stdp, test.images[0]).axes[1].collections[0].get_offsets()
    assert len(dots) == stdp.spikes(test.images[0])["excitatory"].sum()
    wrong = ~result.answers.correct(test.labels)
    worst = test.images[np.argmax(wrong * result.answers.confidence)]
    first = figures.worst_mistakes(stdp, test.images, result).axes[0].images[0]
    np.testing.assert_array_equal(first.get_array(), worst)
