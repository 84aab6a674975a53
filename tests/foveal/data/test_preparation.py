import io

import numpy as np
import pytest
from PIL import Image, ImageDraw

import foveal
from foveal.data.pictures import resize
from foveal.data.preparation import choose_preparation, is_prepared, prepare_digit
from tests.photos import PAPERS, photograph


def test_photographs_of_digits(digits):
    test, model = digits[1].limit(30), foveal.load("digits")
    photos = [photograph(image, seed, PAPERS[seed % 3]) for seed, image in enumerate(test.images)]
    images = model.prepare(foveal.read_picture(io.BytesIO(photo)) for photo in photos)
    answers = model.classify(images)
    assert np.sum(answers.correct(test.labels) & ~answers.rejected) >= 27
    assert np.mean([is_prepared(image) for image in images]) > 0.9


def test_blank_pages_are_rejected():
    model = foveal.load("digits")
    pages = [foveal.read_picture(io.BytesIO(photograph(None, k, PAPERS[k % 3]))) for k in range(12)]
    pages += [np.full(shape, level, np.uint8) for shape, level in (((1, 1), 0), ((3, 900), 255))]
    assert model.classify(model.prepare(pages)).rejected.all()


@pytest.mark.parametrize("side", [28, 40, 300])
@pytest.mark.parametrize("invert", [False, True])
def test_scans_of_any_size_and_contrast(digits, side, invert):
    for image in digits[1].images[:6]:
        scan = resize(255 - image if invert else image, (side, side))
        assert np.corrcoef(prepare_digit(scan).ravel(), image.ravel())[0, 1] > 0.65


def test_a_straight_one_is_not_taken_for_ruling():
    page = Image.new("L", (300, 400), 240)
    for y in range(10, 400, 40):
        ImageDraw.Draw(page).line([(0, y), (300, y + 9)], 190, 2)
    ImageDraw.Draw(page).line([(150, 50), (150, 350)], 30, 4)
    rows, columns = np.nonzero(prepare_digit(np.asarray(page)) > 100)
    assert (np.ptp(rows), np.ptp(columns) < 4) == (19, True)


def test_only_models_of_centred_figures_prepare_digits(digits):
    images = digits[0].images
    assert choose_preparation(images) == "digit"
    assert choose_preparation(np.roll(images, 4, axis=2)) == "resize"
    assert choose_preparation(255 - images) == "resize"
